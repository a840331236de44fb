#pragma once

#include <fmt/format.h>

#include <cstring>
#include <vector>

#include "front/tile_ir/bytecode.h"

namespace lanework::tile_ir {

/// Reads the primitive encodings from a part of a bytecode file. Each failure is a DecodingError that gives
/// the position in the file.
class Cursor {
 public:
  Cursor() = default;
  explicit Cursor(std::string_view file) : file_(file), rest_(file) {}

  bool at_end() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> what, Args&&... args) const {
    throw DecodingError(fmt::format("the bytecode is damaged at byte {}: {}", position(),
                                    fmt::format(what, std::forward<Args>(args)...)));
  }

  /// Takes the next `size` bytes, as a cursor of their own.
  Cursor take(uint64_t size) {
    if (size > rest_.size() && position() + rest_.size() == file_.size())
      throw DecodingError(
          fmt::format("the bytecode is cut off: it ends at byte {}, inside the item at byte {}", file_.size(),
                      position()));
    if (size > rest_.size()) fail("an item of {} bytes passes the end of its section", size);
    Cursor part = *this;
    part.rest_ = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return part;
  }

  /// A little-endian integer.
  template <typename T>
  T fixed() {
    T value;
    const std::string_view bytes = take(sizeof value).rest_;
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }
  uint8_t byte() { return fixed<uint8_t>(); }

  /// LEB128.
  uint64_t varint() {
    uint64_t value = 0;
    for (uint32_t shift = 0; shift < 64; shift += 7) {
      const uint8_t next = byte();
      value |= uint64_t{next & 0x7FU} << shift;
      if (next < 0x80) return value;
    }
    fail("an integer is longer than 64 bits");
  }
  int64_t zigzag() {
    const uint64_t value = varint();
    return static_cast<int64_t>(value >> 1 ^ -(value & 1));
  }

  /// The length of a list whose items follow, each of a byte at least.
  size_t count() {
    const uint64_t count = varint();
    Cursor(*this).take(count);
    return count;
  }

  template <typename T>
  std::vector<int64_t> list() {
    std::vector<int64_t> items(count());
    for (int64_t& item : items) item = fixed<T>();
    return items;
  }

  /// Reads an index, and returns that item of a table.
  template <typename Table>
  const auto& item_of(const Table& table, std::string_view what) {
    const uint64_t index = varint();
    if (index >= table.size()) fail("there is no {} {}", what, index);
    return table[index];
  }

  void align(uint64_t alignment) {
    if (alignment == 0) fail("an alignment of 0");
    take((alignment - position() % alignment) % alignment);
  }

 private:
  size_t position() const { return rest_.data() - file_.data(); }

  std::string_view file_;
  std::string_view rest_;
};

}  // namespace lanework::tile_ir
