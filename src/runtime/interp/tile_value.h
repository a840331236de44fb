#pragma once

#include <memory>
#include <vector>

#include "ir/type.h"

namespace lanework::interp {

/// The elements of a tile or a vector, a scalar, or a token's number. Copies share their elements, so only
/// the code that makes one may set them.
class TileValue {
 public:
  TileValue() = default;
  /// All zeros.
  TileValue(Scalar scalar, uint32_t count)
      : scalar_(scalar),
        count_(count),
        words_(std::make_shared<uint32_t[]>(size_of(scalar) == 8 ? 2 * size_t{count} : count)) {}
  explicit TileValue(const ir::Type* type) : TileValue(type->scalar, type->scalars) {}

  static TileValue of(Scalar scalar, Bits bits) {
    TileValue one(scalar, 1);
    one.set(0, bits);
    return one;
  }

  Scalar scalar() const { return scalar_; }
  uint32_t count() const { return count_; }
  /// In the layout of an ir::ColumnFunction, with a pitch of `count`.
  uint32_t* words() const { return words_.get(); }

  /// A scalar gives itself for any index.
  Bits operator[](uint32_t index) const {
    const uint32_t* low = &words_[count_ == 1 ? 0 : index];
    return size_of(scalar_) == 8 ? Bits{low[count_]} << 32 | *low : *low;
  }
  void set(uint32_t index, Bits bits) {
    words_[index] = static_cast<uint32_t>(bits);
    if (size_of(scalar_) == 8) words_[count_ + index] = bits >> 32;
  }

  /// Makes `count` elements, of which number `i` is this one's number `source(i)`.
  template <typename Source>
  TileValue gather(uint32_t count, Source source) const {
    TileValue made(scalar_, count);
    for (uint32_t i = 0; i < count; ++i) made.set(i, (*this)[source(i)]);
    return made;
  }

 private:
  Scalar scalar_ = Scalar::Bool;
  uint32_t count_ = 0;
  std::shared_ptr<uint32_t[]> words_;
};

}  // namespace lanework::interp
