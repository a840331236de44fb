#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

namespace lanework::cpu {

/// An object file from LLVM, linked into this process for the lifetime of this instance. Linking it here lets
/// a cached kernel run without LLVM, which takes a hundred times as long to load.
class LoadedCode {
 public:
  /// The object must be position-independent and have no writable data. It may call this process's libraries,
  /// and the entry point of `callee`, which must outlive it.
  LoadedCode(std::string_view object, const char* entry, const LoadedCode* callee = nullptr);

  void* entry() const { return entry_; }

 private:
  struct Unmap {
    size_t size;
    void operator()(std::byte* pages) const;
  };

  std::unique_ptr<std::byte, Unmap> pages_;
  const char* entry_name_;
  void* entry_ = nullptr;
};

}  // namespace lanework::cpu
