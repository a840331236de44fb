#pragma once

#include <filesystem>
#include <string>

namespace lanework::cuda {

/// A library that is loaded at run time. It stays loaded, since NVIDIA's own threads and exit handlers need
/// it.
class SharedLibrary {
 public:
  /// Takes a path, or a name for the loader to search for.
  explicit SharedLibrary(std::string name);

  bool loaded() const { return handle_ != nullptr; }
  /// The loader's reason, if it is not loaded.
  const std::string& failure() const { return failure_; }
  /// Where it was found.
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
