// Layer, RMS and group norms.
#include <fmt/format.h>

#include <limits>

#include "ops/rows.h"

namespace lanework::ops {
namespace {

using namespace tile;

/// Scales each row to a mean square of 1, optionally after subtracting its mean.
///
/// The mean is kept as an estimate plus a correction, since one f32 near a large mean has less precision than
/// the deviations from it. In rare cases a row is measured again: rescaled, if its squares overflow or
/// underflow f32, or with a better estimate, if the first was so far off that the variance suffers
/// cancellation.
template <typename Layout>
class Normaliser {
  using Part = typename Rows<Layout>::Part;
  using PerRow = typename Rows<Layout>::PerRow;

 public:
  Normaliser(const Rows<Layout>& rows, bool is_centred) : rows_(rows), is_centred_(is_centred) {
    if (is_centred) {
      const auto mean = rows.template sums<1>(0, [](const Part& x) { return std::array{x}; })[0] / length_;
      mean_estimate_ = where(abs(mean) <= std::numeric_limits<float>::max(), mean, 0);
    }
    measure();
    loop(0, kMostRounds, [&](const Index&) {
      const auto is_huge = (mean_square_ > kLargestSquare) & (prescale_ >= 1);
      const auto is_off_centre = (mean_correction_ * mean_correction_ > 4 * variance_plus_eps_) & !is_huge;
      const auto is_tiny = (variance_plus_eps_ < 1 / kLargestSquare) & (prescale_ <= 1) & !is_off_centre;
      leave_if(max(astype<int32_t>(is_huge | is_off_centre | is_tiny)) == 0);
      if (is_centred)
        mean_estimate_ = where(is_off_centre, mean_estimate_ + mean_correction_ / prescale_, mean_estimate_);
      prescale_ = prescale_ * where(is_huge, 1 / kPrescaleStep, where(is_tiny, kPrescaleStep, 1));
      measure();
    });
    scale_.emplace(1 / sqrt(variance_plus_eps_));
  }

  Part operator()(const Part& x) const {
    return (is_centred_ ? offset(x) - mean_correction_ : offset(x)) * *scale_;
  }

 private:
  using State = Variable<float, PerRow::kShape>;

  static constexpr float kLargestSquare = 0x1p100F;
  static constexpr float kPrescaleStep = 0x1p90F;
  static constexpr int32_t kMostRounds = 8;

  Part offset(const Part& x) const {
    return is_centred_ ? x * prescale_ - mean_estimate_ * prescale_ : x * prescale_;
  }

  void measure() {
    if (is_centred_) {
      const auto sums = rows_.template sums<2>(PerRow(mean_estimate_), [&](const Part& x) {
        const Part difference = offset(x);
        return std::array<Part, 2>{difference, difference * difference};
      });
      mean_correction_ = sums[0] / length_;
      mean_square_ = sums[1] / length_;
    } else {
      const auto square = [&](const Part& x) { return std::array{offset(x) * offset(x)}; };
      mean_square_ = rows_.template sums<1>(0, square)[0] / length_;
    }
    const auto variance = mean_square_ - mean_correction_ * mean_correction_;
    variance_plus_eps_ =
        where(variance < 0, 0, variance) + eps_ * prescale_ * prescale_;  // `maximum` would drop a NaN.
  }

  const Rows<Layout>& rows_;
  bool is_centred_;
  Tile<float> length_ = astype<float>(rows_.length());
  Tile<float> eps_ = parameter<float>("eps");
  State mean_estimate_ = PerRow(0);
  State prescale_ = PerRow(1);  ///< A power of two by which x is scaled for the statistics below.
  State mean_correction_ = PerRow(0);
  State mean_square_ = PerRow(0);
  State variance_plus_eps_ = PerRow(0);  ///< The variance plus eps.
  std::optional<PerRow> scale_;
};

template <typename Layout>
void last_axis_kernel(const RowPlan& plan, const Affine& affine, bool is_rms) {
  using Part = typename Rows<Layout>::Part;
  const Rows<Layout> rows(plan);
  const auto weight = input_if("weight", affine.weight);
  const auto bias = input_if("bias", affine.bias);
  const auto offset = is_rms ? parameter<float>("weight_offset") : Tile<float>(0);
  const Normaliser normalise(rows, /*is_centred=*/!is_rms);
  rows.write([&](const Part& x, const Index& part) {
    const auto read = [&](const auto& vector) { return load<1, Layout::kLength>(*vector, {0, part}); };
    const Part scaled =
        weight ? normalise(x) * (is_rms ? read(weight) + offset : read(weight)) : normalise(x);
    return bias ? scaled + read(bias) : scaled;
  });
}

/// A row is one group of one sample. Each run of `kRun` consecutive elements lies in one channel.
template <typename Layout, uint32_t kRun>
void group_kernel(const RowPlan& plan, const Affine& affine) {
  using Part = typename Rows<Layout>::Part;
  constexpr uint32_t kRows = Layout::kHeight;
  constexpr uint32_t kWidth = Layout::kLength;
  const Rows<Layout> rows(plan);
  const auto weight = input_if("weight", affine.weight);
  const auto bias = input_if("bias", affine.bias);
  const Index area = parameter<int32_t>("area");
  const auto first_channel = rows.numbers() % parameter<int32_t>("groups") * (rows.length() / area);
  const Normaliser standardise(rows, /*is_centred=*/true);

  const auto finish = [&](const Part& x, const auto& read) {
    const Part scaled = weight ? standardise(x) * read(*weight) : standardise(x);
    return bias ? scaled + read(*bias) : scaled;
  };
  const auto in_any_channels = [&](const Part& x, const Index& part) {
    const auto position = minimum(part * kWidth + iota<1, kWidth / kRun, 1>() * kRun, rows.length() - 1);
    const auto channel = reshape<kRows, 1, 1>(first_channel) + position / area;
    return finish(x, [&](const auto& vector) {
      return reshape<kRows, kWidth>(broadcast<kRows, kWidth / kRun, kRun>(gather(vector, channel)));
    });
  };
  if (plan.held_parts != 0 || (!weight && !bias)) return rows.write(in_any_channels);

  rows.write([&](const Part& x, const Index& part) {
    const Index start = part * kWidth;
    const Index channel = start / area;
    Variable result = x;
    when(
        start - channel * area + kWidth <= area,
        [&] {
          result = finish(x, [&](const auto& vector) { return gather(vector, first_channel + channel); });
        },
        [&] { result = in_any_channels(x, part); });
    return Part(result);
  });
}

void check_affine(const Call& call, const Affine& affine, float eps, uint64_t length,
                  const ops::Tensor& out) {
  call.check_vector("weight", affine.weight, length, out);
  call.check_vector("bias", affine.bias, length, out);
  call.check_eps(eps);
}

std::vector<Given> given_to_norm(const RowPlan& plan, const ops::Tensor& x, const ops::Tensor& out,
                                 Extents shape, const Affine& affine, float eps) {
  std::vector<Given> given = plan.given(x, out, std::move(shape));
  give_if(given, "weight", affine.weight);
  give_if(given, "bias", affine.bias);
  given.emplace_back("eps", eps);
  return given;
}

/// Computes an RMS norm if `weight_offset` is set, and otherwise a layer norm.
void norm_last_axis(const ops::Tensor& x, const ops::Tensor& out, const Affine& affine, float eps,
                    std::optional<float> weight_offset, const Options& options) {
  const std::string_view name = weight_offset ? "rms_norm" : "layer_norm";
  const Call call(name, "x", x, Call::Takes::COrder, options);
  if (x.shape.empty()) call.refuse("'x' has no axis");
  const bool is_in_place = call.check_output_like(x, out);
  const uint64_t length = x.shape.back();
  check_affine(call, affine, eps, length, out);
  if (product_of(x.shape) == 0) return;

  const uint64_t rows = product_of(x.shape) / length;
  with_layout(call, length, [&]<typename Layout>(Layout, uint32_t held_parts) {
    const RowPlan plan{x.storage, is_in_place, held_parts};
    const auto body = [&] { last_axis_kernel<Layout>(plan, affine, weight_offset.has_value()); };
    const Compiled& compiled = tile_kernel(
        call.device(), name, {Layout::kLength, plan.key(), key_of(affine.weight), key_of(affine.bias)},
        std::cref(body));
    std::vector<Given> given = given_to_norm(plan, x, out, {rows, length}, affine, eps);
    if (weight_offset) given.emplace_back("weight_offset", *weight_offset);
    call.launch(compiled, {ceil_div(rows, Layout::kHeight)}, arguments(compiled.module, given));
  });
}

}  // namespace

void layer_norm(const Tensor& x, const Tensor& out, const Affine& affine, float eps, const Options& options) {
  norm_last_axis(x, out, affine, eps, std::nullopt, options);
}

void rms_norm(const Tensor& x, const Tensor& out, const Affine& affine, float eps, float weight_offset,
              const Options& options) {
  norm_last_axis(x, out, affine, eps, weight_offset, options);
}

void group_norm(const Tensor& x, uint64_t groups, const Tensor& out, const Affine& affine, float eps,
                const Options& options) {
  const Call call("group_norm", "x", x, Call::Takes::COrder, options);
  const uint64_t channels = call.channels_of(x);
  if (groups == 0 || channels % groups != 0)
    call.refuse(
        fmt::format("'groups' is {}, which does not divide the {} channels of 'x'", groups, channels));
  const bool is_in_place = call.check_output_like(x, out);
  check_affine(call, affine, eps, channels, out);
  if (product_of(x.shape) == 0) return;

  const uint64_t area = product_of(std::span(x.shape).subspan(2));
  const uint64_t rows = x.shape[0] * groups;
  const uint64_t length = channels / groups * area;
  with_layout(call, length, [&]<typename Layout>(Layout, uint32_t held_parts) {
    const RowPlan plan{x.storage, is_in_place, held_parts};
    const bool has_runs = !call.is_on_cpu() && area % 4 == 0;
    const auto body = [&] {
      has_runs ? group_kernel<Layout, 4>(plan, affine) : group_kernel<Layout, 1>(plan, affine);
    };
    const Compiled& compiled = tile_kernel(
        call.device(), "group_norm",
        {Layout::kLength, plan.key(), key_of(affine.weight), key_of(affine.bias), has_runs}, std::cref(body));
    std::vector<Given> given = given_to_norm(plan, x, out, {rows, length}, affine, eps);
    given.emplace_back("area", area);
    given.emplace_back("groups", groups);
    call.launch(compiled, {ceil_div(rows, Layout::kHeight)}, arguments(compiled.module, given));
  });
}

}  // namespace lanework::ops
