#pragma once

#include <filesystem>
#include <string>

namespace lanework::cuda {

/// A library that is loaded at run time. It is never unloaded, since NVIDIA's threads and exit handlers need
/// it.
class SharedLibrary {
 public:
  /// Takes a path, or a name for the loader to search for.
  explicit SharedLibrary(std::string name);

  bool loaded() const { return handle_ != nullptr; }
  /// The loader's error message, if loading failed.
  const std::string& failure() const { return failure_; }
  /// The folder that the library was loaded from.
  std::filesystem::path folder() const;

  /// Throws an Unavailable error if the library lacks the function.
  template <typename Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(find(symbol));
  }

 private:
  void* find(const char* symbol) const;

  std::string name_;
  std::string failure_;
  void* handle_;
};

}  // namespace lanework::cuda
