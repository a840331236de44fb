#include <bit>
#include <limits>

#include "ops/rows.h"

namespace lanework::ops {
namespace {

using namespace tile;

/// The coefficients of a tile of channels. No intermediate may overflow or underflow unless the result does.
/// So x and a huge mean are halved before subtracting, and a scale outside f32's normal range is applied as
/// two factors. `spread` takes each coefficient to the shape in which it is used.
template <typename Spread = std::identity>
auto standardiser(const auto& channel, const Statistics& statistics, const Affine& affine,
                  const Spread& spread = {}) {
  using Floats = decltype(astype<float>(channel));
  const auto of_channel = [&](std::string_view name, const std::optional<ops::Tensor>& vector,
                              float otherwise) {
    return vector ? gather(*input_if(name, vector), channel) : Floats(otherwise);
  };
  const Floats mean = of_channel("running_mean", statistics.running_mean, 0);
  const Floats variance = of_channel("running_var", statistics.running_var, 1);
  const Floats weight = of_channel("weight", affine.weight, 1);
  const Floats bias = of_channel("bias", affine.bias, 0);
  const Floats zoom = where(abs(mean) > 0x1p100F, Floats(0.5F), 1);
  const Floats zoomed_mean = mean * zoom;
  const Floats inverse = 1 / (zoom * sqrt(variance + parameter<float>("eps")));
  const Floats scale = weight * inverse;
  const auto fits = ((abs(scale) >= std::numeric_limits<float>::min()) | (inverse == 0)) &
                    (abs(scale) <= std::numeric_limits<float>::max());
  const Floats first_step = where(fits, Floats(1), weight);
  const Floats second_step = where(fits, scale, inverse);
  return [zoom = spread(zoom), mean = spread(zoomed_mean), first = spread(first_step),
          second = spread(second_step),
          bias = spread(bias)](const auto& x) { return (x * zoom - mean) * first * second + bias; };
}

/// A row is one channel of one sample, so its statistics are computed once. Each block processes `parts`
/// tiles of a row.
template <typename Layout>
void rows_kernel(const RowPlan& plan, const Statistics& statistics, const Affine& affine, uint32_t parts) {
  const Index blocks_a_row = parameter<int32_t>("blocks_a_row");
  const Rows<Layout> rows(plan, bid(0) / blocks_a_row);
  const auto standardise = standardiser(rows.numbers() % parameter<int32_t>("channels"), statistics, affine);
  const auto normalise = [&](const Index& part) { rows.write_part(part, standardise(rows.read(part, 0))); };
  const Index first = bid(0) % blocks_a_row * parts;
  if (parts == 1) return normalise(first);
  loop(first, minimum(first + parts, cdiv(rows.length(), Layout::kLength)), normalise);
}

/// For a small area, or channels that come last. A row is whole samples or positions, so each column has one
/// channel. Each block goes down as many tiles as its parameter says. The area is a multiple of `kRun`.
template <typename Layout, uint32_t kRun>
void columns_kernel(const RowPlan& plan, const Statistics& statistics, const Affine& affine, bool has_area) {
  const auto y = output<float, 2>("y", plan.storage);
  const auto x = plan.is_in_place ? std::nullopt : std::optional(input<float, 2>("x", plan.storage));
  const Index area = parameter<int32_t>("area");
  constexpr uint32_t kRuns = Layout::kLength / kRun;
  const auto column = bid(0) * Layout::kLength + iota<kRuns, 1>() * kRun;
  const auto channel = (has_area ? column / area : column) % parameter<int32_t>("channels");
  const auto standardise = standardiser(channel, statistics, affine, [](const auto& values) {
    return reshape<1, Layout::kLength>(broadcast<kRuns, kRun>(values));
  });
  const Index count = parameter<int32_t>("parts");
  loop(bid(1) * count, minimum((bid(1) + 1) * count, cdiv(y.extent<0>(), Layout::kHeight)),
       [&](const Index& part) {
         Layout::write(y, part, bid(0),
                       standardise(x ? Layout::read(*x, part, bid(0), 0) : Layout::read(y, part, bid(0), 0)));
       });
}

}  // namespace

void batch_norm(const Tensor& x, const Tensor& out, const Statistics& statistics, const Affine& affine,
                float eps, const Options& options) {
  const Call call("batch_norm", "x", x, Call::Takes::ChannelsLastToo, options);
  const uint64_t channels = call.channels_of(x);
  const RowPlan plan{x.storage, call.check_output_like(x, out)};
  const std::array<std::pair<std::string_view, const std::optional<Tensor>&>, 4> vectors{
      {{"running_mean", statistics.running_mean},
       {"running_var", statistics.running_var},
       {"weight", affine.weight},
       {"bias", affine.bias}}};
  for (const auto& [name, vector] : vectors) call.check_vector(name, vector, channels, out);
  call.check_eps(eps);
  if (product_of(x.shape) == 0) return;

  const uint64_t elements = product_of(x.shape);
  const uint64_t area = is_channels_last(x) ? 1 : elements / x.shape[0] / channels;
  const auto launch = [&](std::string_view name, uint32_t length, const auto& body, uint64_t row,
                          Workgroups blocks, std::span<const tile::Given> own) {
    const Compiled& compiled =
        tile_kernel(call.device(), name,
                    {length, plan.key(), key_of(statistics.running_mean), key_of(statistics.running_var),
                     key_of(affine.weight), key_of(affine.bias)},
                    std::cref(body));
    std::vector<tile::Given> given = plan.given(x, out, {elements / row, row});
    for (const auto& [key, vector] : vectors) give_if(given, key, vector);
    given.emplace_back("eps", eps);
    given.emplace_back("channels", channels);
    given.insert(given.end(), own.begin(), own.end());
    call.launch(compiled, blocks, arguments(compiled.module, given));
  };
  const auto by_rows = [&]<typename Layout>(Layout, uint32_t parts) {
    const uint32_t blocks_a_row = ceil_div(area, uint64_t{parts} * Layout::kLength);
    launch(
        "batch_norm", Layout::kLength, [&] { rows_kernel<Layout>(plan, statistics, affine, parts); }, area,
        {ceil_div(elements / area, Layout::kHeight) * blocks_a_row},
        std::array{tile::Given("blocks_a_row", 1.0 * blocks_a_row)});
  };
  const auto by_columns = [&]<typename Layout>(Layout) {
    // Short rows are joined, so that they fill their tiles.
    uint64_t row = channels * area;
    while (row % Layout::kLength != 0 && row < 8 * Layout::kLength && elements / row % 2 == 0) row *= 2;
    // A CPU's cores that shared rows would prefetch each other's results. A GPU's block should have enough
    // work to pay for its coefficients.
    const uint64_t cores = call.device().cores();
    const uint32_t count =
        call.is_on_cpu()
            ? std::clamp(ceil_div(elements / row, cores), 16U, 256U)
            : std::clamp(std::bit_floor(ceil_div(elements, 16 * cores * Layout::kHeight * Layout::kLength)),
                         4U, 16U);
    const bool has_runs = call.is_on_cpu() && area % 16 == 0;
    const std::array own{tile::Given("area", static_cast<double>(area)), tile::Given("parts", 1.0 * count)};
    launch(
        area == 1  ? "batch_norm_channels_last"
        : has_runs ? "batch_norm_runs"
                   : "batch_norm_columns",
        Layout::kLength,
        [&] {
          has_runs ? columns_kernel<Layout, 16>(plan, statistics, affine, true)
                   : columns_kernel<Layout, 1>(plan, statistics, affine, area != 1);
        },
        row, {ceil_div(row, Layout::kLength), ceil_div(elements / row, uint64_t{count} * Layout::kHeight)},
        own);
  };
  if (call.is_on_cpu()) {
    if (area == 1 && channels < 512) return by_columns(Along<1, 128>());
    if (area <= 8 || area == 16 || (x.shape[0] >= 8 && area < std::min<uint64_t>(4 * x.shape[0], 128)))
      return by_columns(Along<1, 512>());
    return area < 512 ? by_rows(Along<1, 32>(), 1024) : by_rows(Along<1, 128>(), 256);
  }
  area < 400 ? by_columns(Along<4, 256>()) : by_rows(Along<1, 512>(), 1);
}

}  // namespace lanework::ops
