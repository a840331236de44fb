#pragma once

#include <array>
#include <cstddef>
#include <cstdlib>

#include "back/llvm/abi.h"

namespace lanework::cpu {

/// Uninitialised bytes that start at a cache line. They are inside this object if they fit, and else on the
/// heap.
template <size_t kInlineBytes>
class SmallBuffer {
 public:
  explicit SmallBuffer(size_t bytes) {
    data_ = inline_.data();
    if (bytes <= kInlineBytes) return;
    heap_ = std::malloc(bytes + llvm::kCacheLine);  // aligned_alloc is several times slower.
    const auto address = reinterpret_cast<uintptr_t>(heap_);
    data_ = static_cast<std::byte*>(heap_) + (llvm::round_up(address, llvm::kCacheLine) - address);
  }
  SmallBuffer(const SmallBuffer&) = delete;
  ~SmallBuffer() { std::free(heap_); }

  /// Null if there was no memory.
  template <typename T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(data_);
  }

 private:
  alignas(llvm::kCacheLine) std::array<std::byte, kInlineBytes> inline_;
  std::byte* data_;
  void* heap_ = nullptr;
};

}  // namespace lanework::cpu
