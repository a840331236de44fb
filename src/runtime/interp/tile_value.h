#pragma once

#include <algorithm>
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
        is_wide_(size_of(scalar) == 8),
        count_(count),
        words_(std::make_shared<uint32_t[]>(is_wide_ ? 2 * size_t{count} : count)) {}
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
    return is_wide_ ? Bits{low[count_]} << 32 | *low : *low;
  }
  void set(uint32_t index, Bits bits) {
    words_[index] = static_cast<uint32_t>(bits);
    if (is_wide_) words_[count_ + index] = bits >> 32;
  }

  /// Makes `count` elements, of which number `i` is this one's number `source(i)`.
  template <typename Source>
  TileValue gather(uint32_t count, Source source) const {
    TileValue made(scalar_, count);
    for (size_t half = 0; half < (is_wide_ ? 2 : 1); ++half) {
      const uint32_t* from = &words_[half * count_];
      uint32_t* to = &made.words_[half * count];
      if (count_ == 1) std::fill_n(to, count, *from);
      for (uint32_t i = 0, end = count_ == 1 ? 0 : count; i < end; ++i) to[i] = from[source(i)];
    }
    return made;
  }

 private:
  Scalar scalar_ = Scalar::Bool;
  bool is_wide_ = false;  ///< Whether an element takes two words.
  uint32_t count_ = 0;
  std::shared_ptr<uint32_t[]> words_;
};

}  // namespace lanework::interp
