// Each row becomes max(z - tau, 0), where z is the row minus its maximum, and tau makes the sum 1. That sum
// is convex and piecewise linear in tau, so Newton's method from below (Michelot's algorithm) reaches the
// exact root in a few iterations.
#include <fmt/format.h>

#include <limits>

#include "ops/rows.h"

namespace lanework::ops {
namespace {

using namespace tile;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <typename Layout>
void kernel(const RowPlan& plan) {
  using Part = typename Rows<Layout>::Part;
  using PerRow = typename Rows<Layout>::PerRow;
  const Rows<Layout> rows(plan);

  Variable peaks = Part(-kInfinity);
  rows.each(-kInfinity, [&](const Part& x, const Index&) { peaks = maximum(peaks, x); });
  const Part highest = peaks;
  // The clamp gives a row of all -inf an empty support, and so all zeros. Elements of +inf share the row's
  // mass equally.
  const PerRow top = maximum(max<1>(highest), std::numeric_limits<float>::lowest());
  const auto shifted = [&](const Part& x) { return where(x == top, 0, x - top); };

  Variable tau = PerRow(-1);
  Variable support = PerRow(kInfinity);
  // Returns each element's excess over tau, and 1 where it exceeds tau. A NaN counts as exceeding, so that it
  // propagates to tau.
  const auto terms = [&](const Part& x) {
    const Part excess = shifted(x) - tau;
    return std::array<Part, 2>{where(excess <= 0, 0, excess), where(excess <= 0, 0.0F, 1.0F)};
  };
  const auto solve = [&](const auto& sums_of_terms) {
    Variable is_done = typename Layout::template PerRow<bool>(false);
    loop(0, INT32_MAX, [&](const Index&) {
      const std::vector<PerRow> sums = sums_of_terms();
      const PerRow step = (sums[0] - 1) / sums[1];
      // If the support is unchanged, the step only corrects rounding error, in either direction. If it has
      // shrunk, a negative step would undo that, so it is skipped.
      const auto is_settled = sums[1] == support;
      const auto has_overshot = (step < 0) & !is_settled;
      tau = where(is_done | has_overshot | (sums[1] == 0), tau, tau + step);
      is_done = is_done | is_settled | !(step > 0);
      support = where(has_overshot, kInfinity, sums[1]);
      leave_if(min(astype<int32_t>(is_done)) == 1);
    });
  };
  // Warm start: the peaks are a subset of the row, so their tau is a lower bound. It is usually the answer,
  // which one pass over the row then confirms.
  if (plan.held_parts != 1 && Layout::kLength > 1) {
    solve([&] {
      const std::array<Part, 2> parts = terms(highest);
      return std::vector<PerRow>{sum<1>(parts[0]), sum<1>(parts[1])};
    });
  }
  solve([&] { return rows.template sums<2>(-kInfinity, terms); });

  const PerRow threshold = tau;
  rows.write(-kInfinity, [&](const Part& x, const Index&) {
    const Part excess = shifted(x) - threshold;
    return where(excess <= 0, 0, excess);
  });
}

}  // namespace

void sparsemax(const Tensor& x, const Tensor& out, int axis, const Options& options) {
  const Call call("sparsemax", "x", x, Call::Takes::COrder, options);
  const auto rank = std::ssize(x.shape);
  if (axis < -rank || axis >= rank)
    call.refuse(fmt::format("'axis' is {}, but 'x' has the shape {}", axis, to_string(x.shape)));
  const bool is_in_place = call.check_output_like(x, out);
  if (product_of(x.shape) == 0) return;

  const std::span<const uint64_t> shape = x.shape;
  const size_t own = axis < 0 ? rank + axis : axis;
  const uint64_t before = product_of(shape.first(own));
  const uint64_t after = product_of(shape.subspan(own + 1));
  const auto run = [&]<typename Layout>(Layout, uint32_t held_parts) {
    const RowPlan plan{x.storage, is_in_place, held_parts};
    const auto body = [&] { kernel<Layout>(plan); };
    const Compiled& compiled =
        tile_kernel(call.device(), "sparsemax", {Layout::kRank, Layout::kHeight, Layout::kLength, plan.key()},
                    std::cref(body));
    const bool is_last = Layout::kRank == 2;
    const Extents extents = is_last ? Extents{before, shape[own]} : Extents{before, shape[own], after};
    const Workgroups blocks{ceil_div(is_last ? before : after, Layout::kHeight),
                            is_last ? 1 : static_cast<uint32_t>(before)};
    call.launch(compiled, blocks, arguments(compiled.module, plan.given(x, out, extents)));
  };
  if (after == 1) return with_layout(call, before, shape[own], run);
  call.is_on_cpu() ? run(Down<32, 1>(), 0) : run(Down<32, 16>(), 0);
}

}  // namespace lanework::ops
