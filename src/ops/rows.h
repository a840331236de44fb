// Shared code for the kernels that reduce rows. A row of any length is processed one tile ("part") at a time.
#pragma once

#include <optional>
#include <vector>

#include "ops/call.h"
#include "ops/sums.h"

namespace lanework::ops {

using tile::Variable;

/// The layout for reducing the last axis of a matrix. A block handles `kRows` rows.
template <uint32_t kRows, uint32_t kWidth>
struct Along {
  static constexpr uint32_t kRank = 2;
  static constexpr uint32_t kHeight = kRows;
  static constexpr uint32_t kLength = kWidth;
  template <typename T>
  using Part = Tile<T, kRows, kWidth>;
  template <typename T>
  using PerRow = Tile<T, kRows, 1>;

  static auto rows(const Index& block) { return block * kRows + tile::iota<kRows, 1>(); }
  static auto positions(const Index& part) { return part * kWidth + tile::iota<1, kWidth>(); }
  static auto read(const auto& tensor, const Index& block, const Index& part, const auto& fill) {
    return tile::load<kRows, kWidth>(tensor, {block, part}, fill);
  }
  static void write(const auto& tensor, const Index& block, const Index& part, const Part<float>& values) {
    store(tensor, {block, part}, values);
  }
};

/// The layout for reducing the middle axis of three. A block handles `kRows` rows that are adjacent along the
/// last axis.
template <uint32_t kRows, uint32_t kDepth>
struct Down {
  static constexpr uint32_t kRank = 3;
  static constexpr uint32_t kHeight = kRows;
  static constexpr uint32_t kLength = kDepth;
  template <typename T>
  using Part = Tile<T, 1, kDepth, kRows>;
  template <typename T>
  using PerRow = Tile<T, 1, 1, kRows>;

  static auto positions(const Index& part) { return part * kDepth + tile::iota<1, kDepth, 1>(); }
  static auto read(const auto& tensor, const Index& block, const Index& part, const auto& fill) {
    return tile::load<1, kDepth, kRows>(tensor, {tile::bid(1), part, block}, fill);
  }
  static void write(const auto& tensor, const Index& block, const Index& part, const Part<float>& values) {
    store(tensor, {tile::bid(1), part, block}, values);
  }
};

/// The parameters that a row kernel is specialised for.
struct RowPlan {
  Storage storage = Storage::F32;
  bool is_in_place = false;
  /// The number of tiles that hold a row in registers, so that it is read once; or 0 to reread it in each
  /// pass.
  uint32_t held_parts = 0;
  /// Whether a block takes only kSplitLength elements of its row, by its index along axis 1.
  bool is_split = false;

  static constexpr uint32_t kSplitLength = 8192;

  uint32_t key() const {
    return (held_parts * uint32_t{kScalars.size()} + static_cast<uint32_t>(storage)) * 4 +
           (is_split ? 2 : 0) + (is_in_place ? 1 : 0);
  }

  /// The arguments `x` and `y`.
  std::vector<tile::Given> given(const Tensor& x, const Tensor& out, Extents shape) const {
    std::vector<tile::Given> all;
    all.reserve(8);
    if (!is_in_place) all.emplace_back("x", x.buffer, shape);
    all.emplace_back("y", out.buffer, std::move(shape));
    return all;
  }
};

/// Accesses one block's rows of the tensors `x` and `y`. In each part, axis 1 runs along the row.
template <typename Layout>
class Rows {
 public:
  using Part = typename Layout::template Part<float>;
  using PerRow = typename Layout::template PerRow<float>;

  explicit Rows(const RowPlan& plan, const Index& block = tile::bid(0))
      : is_split_(plan.is_split),
        block_(block),
        x_(plan.is_in_place ? std::nullopt
                            : std::optional(tile::input<float, Layout::kRank>("x", plan.storage))),
        y_(tile::output<float, Layout::kRank>("y", plan.storage)) {
    held_.reserve(plan.held_parts);
    for (uint32_t part = 0; part < plan.held_parts; ++part) held_.push_back(read(part, 0));
  }

  auto numbers() const { return Layout::rows(block_); }
  Index length() const { return y_.template extent<1>(); }
  Part read(const Index& part, const auto& fill) const {
    return x_ ? Layout::read(*x_, block_, part, fill) : Layout::read(y_, block_, part, fill);
  }
  void write_part(const Index& part, const Part& values) const { Layout::write(y_, block_, part, values); }

  /// Stores `result(values, run)` to `y`, for a block of one row that is cut into runs of `area` elements.
  void write_by_runs(const Index& area, const auto& result) const {
    constexpr uint32_t kWidth = 32;
    const Index runs = length() / area;
    const auto by_runs = [&](const auto& tensor) {
      return view(tensor, block_ * length(), {runs, area}, {area, 1});
    };
    const auto x = x_ ? std::optional(by_runs(*x_)) : std::nullopt;
    const auto y = by_runs(y_);
    tile::loop(0, runs, [&](const Index& run) {
      tile::loop(0, cdiv(area, kWidth), [&](const Index& part) {
        store(
            y, {run, part},
            result(x ? tile::load<1, kWidth>(*x, {run, part}) : tile::load<1, kWidth>(y, {run, part}), run));
      });
    });
  }

  /// Calls `visit(values, part)` for each part. Elements past the end of a row are set to `fill`.
  void each(const auto& fill, const auto& visit) const {
    constexpr uint32_t kSplitParts = RowPlan::kSplitLength / Layout::kLength;
    const Index first = is_split_ ? tile::bid(1) * kSplitParts : Index(0);
    if (held_.empty())
      return tile::loop(first, is_split_ ? minimum(first + kSplitParts, parts()) : parts(),
                        [&](const Index& part) { visit(read(part, fill), part); });
    const uint32_t last = held_.size() - 1;
    for (uint32_t part = 0; part < last; ++part) visit(held_[part], Index(part));
    visit(Part(where(Layout::positions(last) < length(), held_[last], fill)), Index(last));
  }

  /// The sum along each row of each of the tiles that `terms(values)` gives.
  template <size_t kCount>
  std::vector<PerRow> sums(const auto& fill, const auto& terms) const {
    std::vector<PerRow> totals;
    totals.reserve(kCount);
    for (const Part& part : held_.empty() ? add_in_loop<kCount>(fill, terms) : add_held(fill, terms))
      totals.push_back(tile::sum<1>(part));
    return totals;
  }

  /// Stores `result(values, part)` to each part of `y`.
  void write(const auto& result) const {
    if (held_.empty()) return write(0, result);
    for (uint32_t part = 0; part < held_.size(); ++part) write_part(part, result(held_[part], Index(part)));
  }
  /// Like the overload above. Passing the same `fill` as to the last `sums` lets common subexpressions be
  /// shared.
  void write(const auto& fill, const auto& result) const {
    each(fill, [&](const Part& values, const Index& part) { write_part(part, result(values, part)); });
  }

 private:
  Index parts() const { return cdiv(length(), Layout::kLength); }

  template <size_t kCount>
  std::vector<Part> add_in_loop(const auto& fill, const auto& terms) const {
    const auto of_part = [&](const Index& part) { return terms(read(part, fill)); };
    if (Layout::kLength >= 1024) return add_over<Part>(kCount, 0, parts(), 0, of_part);
    // Narrow tiles mean many additions to each accumulator, so sum in two levels to limit rounding error.
    const Index stretch = maximum(parts() / 2048, 128);
    return add_over<Part>(kCount, 0, cdiv(parts(), stretch), 0, [&](const Index& number) {
      return add_over<Part>(kCount, number * stretch, minimum(number * stretch + stretch, parts()), 0,
                            of_part);
    });
  }

  /// Sums the held parts as expressions, which unlike Variables take no registers until they are reduced.
  std::vector<Part> add_held(const auto& fill, const auto& terms) const {
    std::vector<Part> sums;
    each(fill, [&](const Part& values, const Index&) {
      std::vector<Part> next;
      for (const Part& term : terms(values)) next.push_back(sums.empty() ? term : sums[next.size()] + term);
      sums.swap(next);
    });
    return sums;
  }

  bool is_split_;
  Index block_;
  std::optional<tile::Tensor<float, Layout::kRank, false>> x_;
  tile::Tensor<float, Layout::kRank, true> y_;
  std::vector<Part> held_;
};

constexpr uint32_t kLongestHeldRow = 10 * 4096;

/// Chooses the layout for rows of a given length, and calls `use(layout, held_parts)`. A CPU rereads a row
/// from its cache. A GPU keeps it in registers, if it fits in one multiprocessor's.
template <typename Use>
void with_layout(const Call& call, uint64_t rows, uint64_t length, Use use) {
  if (call.is_on_cpu() && length <= 8) return use(Along<32, 8>(), 1);
  if (call.is_on_cpu() && length <= 16) return use(Along<16, 16>(), 1);
  if (call.is_on_cpu() && length <= 32) return use(Along<8, 32>(), 1);
  if (call.is_on_cpu() && length < 64) return use(Along<4, 64>(), 1);
  if (call.is_on_cpu()) {  // A part takes four vector registers, or eight if the row is long.
    const uint32_t width = call.device().lanes() * (length >= 512 ? 8 : 4);
    return width >= 128  ? use(Along<1, 128>(), 0)
           : width == 64 ? use(Along<1, 64>(), 0)
                         : use(Along<1, 32>(), 0);
  }
  const bool is_small =
      rows <= uint64_t{128} * call.device().cores();  // Then latency matters more than bandwidth.
  if (length <= 64 && is_small) return use(Along<2, 64>(), 1);
  if (length <= 32) return use(Along<32, 32>(), 1);
  if (length <= 64) return use(Along<16, 64>(), 1);
  if (length <= 512 && rows <= uint64_t{32} * call.device().cores())
    return use(Along<1, 128>(), ceil_div(length, 128));
  if (length <= 512) return use(Along<4, 128>(), ceil_div(length, 128));
  if (length <= 2048) return use(Along<1, 1024>(), ceil_div(length, 1024));
  if (length <= kLongestHeldRow) return use(Along<1, 4096>(), ceil_div(length, 4096));
  return use(Along<1, 8192>(), 0);
}

/// Encodes an optional vector's storage type for a kernel's cache key, with 0 for an absent vector.
inline uint32_t key_of(const std::optional<Tensor>& vector) {
  return vector ? 1 + static_cast<uint32_t>(vector->storage) : 0;
}

inline uint32_t key_of(Storage storage) { return static_cast<uint32_t>(storage); }

inline auto input_if(std::string_view name, const std::optional<Tensor>& vector) {
  return vector ? std::optional(tile::input<float, 2>(name, vector->storage)) : std::nullopt;
}

inline void give_if(std::vector<tile::Given>& given, std::string_view name,
                    const std::optional<Tensor>& vector) {
  if (vector) given.emplace_back(name, vector->buffer, Extents{1, vector->shape[0]});
}

}  // namespace lanework::ops
