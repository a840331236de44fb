#include <limits>

#include "ops/rows.h"

namespace lanework::ops {
namespace {

using namespace tile;

/// A row is one channel of one sample, so its statistics are computed once. Each block processes `parts`
/// tiles of a row.
template <typename Layout>
void kernel(const RowPlan& plan, const Statistics& statistics, const Affine& affine, uint32_t parts) {
  using PerRow = typename Layout::template PerRow<float>;
  const Index blocks_a_row = parameter<int32_t>("blocks_a_row");
  const Rows<Layout> rows(plan, bid(0) / blocks_a_row);
  const auto channel = rows.numbers() % parameter<int32_t>("channels");
  const auto of_channel = [&](std::string_view name, const std::optional<ops::Tensor>& vector,
                              float otherwise) {
    return vector ? gather(*input_if(name, vector), channel) : PerRow(otherwise);
  };
  const auto mean = of_channel("running_mean", statistics.running_mean, 0);
  const auto variance = of_channel("running_var", statistics.running_var, 1);
  const auto weight = of_channel("weight", affine.weight, 1);
  const auto bias = of_channel("bias", affine.bias, 0);

  // No intermediate may overflow or underflow unless the result does. So x and a huge mean are halved before
  // subtracting, and a scale outside f32's normal range is applied as two factors.
  const auto zoom = where(abs(mean) > 0x1p100F, PerRow(0.5F), 1);
  const auto zoomed_mean = mean * zoom;
  const auto inverse = 1 / (zoom * sqrt(variance + parameter<float>("eps")));
  const auto scale = weight * inverse;
  const auto fits = ((abs(scale) >= std::numeric_limits<float>::min()) | (inverse == 0)) &
                    (abs(scale) <= std::numeric_limits<float>::max());
  const auto first_step = where(fits, PerRow(1), weight);
  const auto second_step = where(fits, scale, inverse);

  const auto normalise = [&](const Index& part) {
    rows.write_part(part, (rows.read(part, 0) * zoom - zoomed_mean) * first_step * second_step + bias);
  };
  const Index first = bid(0) % blocks_a_row * parts;
  if (parts == 1) return normalise(first);
  loop(first, minimum(first + parts, cdiv(rows.length(), Layout::kLength)), normalise);
}

}  // namespace

void batch_norm(const Tensor& x, const Tensor& out, const Statistics& statistics, const Affine& affine,
                float eps, const Options& options) {
  const Call call("batch_norm", "x", x, Call::Takes::COrder, options);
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

  const uint64_t rows = x.shape[0] * channels;
  const uint64_t area = product_of(x.shape) / rows;
  const auto run = [&]<typename Layout>(Layout, uint32_t parts) {
    const auto body = [&] { kernel<Layout>(plan, statistics, affine, parts); };
    const Compiled& compiled =
        tile_kernel(call.device(), "batch_norm",
                    {Layout::kLength, plan.key(), key_of(statistics.running_mean),
                     key_of(statistics.running_var), key_of(affine.weight), key_of(affine.bias)},
                    std::cref(body));
    std::vector<tile::Given> given = plan.given(x, out, {rows, area});
    for (const auto& [name, vector] : vectors) give_if(given, name, vector);
    const uint32_t blocks_a_row = ceil_div(area, uint64_t{parts} * Layout::kLength);
    given.emplace_back("eps", eps);
    given.emplace_back("channels", channels);
    given.emplace_back("blocks_a_row", blocks_a_row);
    call.launch(compiled, {ceil_div(rows, Layout::kHeight) * blocks_a_row},
                arguments(compiled.module, given));
  };
  if (call.is_on_cpu())
    return area <= 2    ? run(Along<32, 1>(), 1)
           : area < 512 ? run(Along<1, 32>(), 1024)
                        : run(Along<1, 128>(), 256);
  if (area <= 4) return run(Along<256, 1>(), 1);
  return area <= 256 ? run(Along<16, 32>(), 1) : run(Along<1, 512>(), 1);
}

}  // namespace lanework::ops
