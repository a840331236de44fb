// Moves data in and out of a buffer through a small window, so that the host never holds a second copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <vector>

#include "host/layout.h"
#include "lanework/lanework.h"

namespace lanework::cli {

/// Fills a new buffer. Sequential writes are fastest, and skipped bytes stay zero.
class BufferWriter {
 public:
  BufferWriter(const Device& device, uint64_t size);

  /// Returns a pointer for writing `size` bytes at `offset`. They must fit in the window.
  std::byte* at(uint64_t offset, uint32_t size) {
    if (offset < begin_ || offset + size > begin_ + window_.size()) move_to(offset);
    return &window_[offset - begin_];
  }
  void put(uint64_t offset, ScalarType scalar, Bits bits) {
    std::memcpy(at(offset, size_of(scalar)), &bits, size_of(scalar));
  }
  /// Calls `fill` to produce the buffer's first `size` bytes in chunks. No scalar is split between chunks.
  void put_all(uint64_t size, const std::function<void(std::span<std::byte>)>& fill);

  Buffer finish();

 private:
  void move_to(uint64_t offset);

  Buffer buffer_;
  std::vector<std::byte> window_;
  uint64_t begin_ = 0;
  uint64_t written_ = 0;  ///< The end of the bytes already flushed to the buffer.
};

class BufferReader {
 public:
  explicit BufferReader(Buffer buffer) : buffer_(std::move(buffer)) {}

  std::span<const std::byte> at(uint64_t offset, uint32_t size) {
    if (offset < begin_ || offset + size > begin_ + window_.size()) move_to(offset);
    return {&window_[offset - begin_], size};
  }
  Bits get(uint64_t offset, ScalarType scalar) {
    Bits bits = 0;
    std::memcpy(&bits, at(offset, size_of(scalar)).data(), size_of(scalar));
    return bits;
  }
  /// Passes the buffer's first `size` bytes to `take` in chunks.
  void get_all(uint64_t size, const std::function<void(std::span<const std::byte>)>& take);

 private:
  void move_to(uint64_t offset);

  Buffer buffer_;
  std::vector<std::byte> window_;
  uint64_t begin_ = 0;
};

}  // namespace lanework::cli
