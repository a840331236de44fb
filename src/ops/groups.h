// The groups of a tensor whose channels come last, as rows whose elements are gathered.
#pragma once

#include "ops/sums.h"

namespace lanework::ops {

/// `kRows` rows of a tensor of samples by places by channels. A row is one sample's group of neighbouring
/// channels, and the rows of a block follow from its index along axis 0.
template <uint32_t kRows, uint32_t kWidth>
class Groups {
 public:
  using Part = Tile<float, kRows, kWidth>;
  using PerRow = Tile<float, kRows, 1>;

  /// Where some elements of each row are.
  struct Elements {
    Tile<int32_t, 1, kWidth> place;
    Tile<int32_t, kRows, kWidth> channel;
    Tile<int32_t, kRows, kWidth> offset;
    Tile<bool, 1, kWidth> mask;
  };

  /// Rows past the end repeat the last.
  Groups(const Index& samples, const Index& places, const Index& channels, const Index& groups)
      : row_(minimum(tile::bid(0) * kRows + tile::iota<kRows, 1>(), samples * groups - 1)),
        channels_(channels),
        width_(channels / groups),
        first_channel_(row_ % groups * width_),
        start_(row_ / groups * places * channels),
        length_(places * width_) {}

  Index length() const { return length_; }
  Index steps() const { return cdiv(length_, kWidth); }

  Elements at(const Index& step) const {
    const auto number = step * kWidth + tile::iota<1, kWidth>();
    const auto place = number / width_;
    const auto channel = first_channel_ + (number - place * width_);
    return {place, channel, start_ + place * channels_ + channel, number < length_};
  }

  /// The sums along each row of what `terms(elements)` gives.
  std::vector<PerRow> add(size_t count, const auto& terms) const {
    constexpr uint32_t kChain = 1024;
    return along_rows(
        add_over<Part>(count, 0, steps(), kChain, [&](const Index& step) { return terms(at(step)); }));
  }

  static std::vector<PerRow> along_rows(const auto& parts) {
    std::vector<PerRow> totals;
    totals.reserve(parts.size());
    for (const Part& part : parts) totals.push_back(tile::sum<1>(part));
    return totals;
  }

 private:
  Tile<int32_t, kRows, 1> row_;
  Index channels_;
  Index width_;
  Tile<int32_t, kRows, 1> first_channel_;
  Tile<int32_t, kRows, 1> start_;
  Index length_;
};

/// The Groups of a tensor, with the `sums` of a Rows. With `is_held`, each fits one tile, which is read once.
template <uint32_t kRows, uint32_t kWidth, typename Source>
class GroupsOf : public Groups<kRows, kWidth> {
  using Base = Groups<kRows, kWidth>;

 public:
  GroupsOf(const Source& x, const Index& groups, bool is_held)
      : Base(x.template extent<0>(), x.template extent<1>(), x.template extent<2>(), groups), x_(x) {
    if (is_held) held_.emplace(gather(x, this->at(0).offset, this->at(0).mask));
  }

  typename Base::Part read(const typename Base::Elements& some, const auto& fill) const {
    return held_ ? where(some.mask, *held_, fill) : gather(x_, some.offset, some.mask, fill);
  }

  template <size_t kCount>
  auto sums(const auto& fill, const auto& terms) const {
    const auto of_elements = [&](const auto& some) { return terms(read(some, fill)); };
    return held_ ? Base::along_rows(of_elements(this->at(0))) : this->add(kCount, of_elements);
  }

 private:
  Source x_;
  std::optional<typename Base::Part> held_;
};

}  // namespace lanework::ops
