#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace lanework::cpu {

/// An object file from LLVM, linked into this process for the lifetime of this instance. Linking it here lets
/// a cached kernel run without LLVM, which takes a hundred times as long to load.
class LoadedCode {
 public:
  /// The object must be position-independent and have no writable data. It may call this process's libraries.
  LoadedCode(std::string_view object, const char* entry);

  void* entry() const { return entry_; }
  /// The code from the entry point on, with the helpers that follow it.
  std::span<const std::byte> from_entry() const { return {entry_, pages_.get() + pages_.get_deleter().size}; }

 private:
  struct Unmap {
    size_t size;
    void operator()(std::byte* pages) const;
  };

  std::unique_ptr<std::byte, Unmap> pages_;
  std::byte* entry_ = nullptr;
};

}  // namespace lanework::cpu
