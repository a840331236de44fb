// Layer, RMS and group norms.
#include <fmt/format.h>

#include "ops/groups.h"
#include "ops/moments.h"

namespace lanework::ops {
namespace {

using namespace tile;

template <typename Layout>
auto moments_for(const Rows<Layout>& rows, const RowPlan& plan, bool is_centred) {
  return plan.is_split ? stored_moments(rows.numbers(), is_centred) : moments_of(rows, is_centred);
}

template <typename Layout>
void last_axis_kernel(const RowPlan& plan, const Affine& affine, bool is_rms) {
  using Part = typename Rows<Layout>::Part;
  const Rows<Layout> rows(plan);
  const auto weight = input_if("weight", affine.weight);
  const auto bias = input_if("bias", affine.bias);
  const auto offset = is_rms ? parameter<float>("weight_offset") : Tile<float>(0);
  const auto normalise = moments_for(rows, plan, /*is_centred=*/!is_rms);
  rows.write([&](const Part& x, const Index& part) {
    const auto read = [&](const auto& vector) { return load<1, Layout::kLength>(*vector, {0, part}); };
    const Part scaled =
        weight ? normalise(x) * (is_rms ? read(weight) + offset : read(weight)) : normalise(x);
    return bias ? scaled + read(bias) : scaled;
  });
}

/// A row is one group of one sample. Each run of `kRun` consecutive elements lies in one channel.
template <typename Layout, uint32_t kRun>
void group_kernel(const RowPlan& plan, const Affine& affine, bool goes_by_channels) {
  using Part = typename Rows<Layout>::Part;
  constexpr uint32_t kRows = Layout::kHeight;
  constexpr uint32_t kWidth = Layout::kLength;
  const Rows<Layout> rows(plan);
  const auto weight = input_if("weight", affine.weight);
  const auto bias = input_if("bias", affine.bias);
  const Index area = parameter<int32_t>("area");
  const auto first_channel = rows.numbers() % parameter<int32_t>("groups") * (rows.length() / area);
  const auto standardise = moments_for(rows, plan, /*is_centred=*/true);

  const auto finish = [&](const auto& x, const auto& read) {
    const auto scaled = weight ? standardise(x) * read(*weight) : standardise(x);
    return bias ? scaled + read(*bias) : scaled;
  };
  // Floats divide quicker, and exactly while a position is under 2^21, as it is in a row that is held.
  const auto channel_of = [&](const auto& position) {
    if (plan.held_parts == 0) return position / area;
    return astype<int32_t>((astype<float>(position) + 0.5F) * (1 / astype<float>(area)));
  };
  const auto in_any_channels = [&](const Part& x, const Index& part) {
    const auto position = minimum(part * kWidth + iota<1, kWidth / kRun, 1>() * kRun, rows.length() - 1);
    const auto channel = reshape<kRows, 1, 1>(first_channel) + channel_of(position);
    return finish(x, [&](const auto& vector) {
      return reshape<kRows, kWidth>(broadcast<kRows, kWidth / kRun, kRun>(gather(vector, channel)));
    });
  };
  if (plan.held_parts != 0 || (!weight && !bias)) return rows.write(in_any_channels);
  if constexpr (kRows == 1) {
    const auto in_channel = [&](const auto& x, const Index& channel) {
      return finish(x, [&](const auto& vector) { return gather(vector, first_channel + channel); });
    };
    if (goes_by_channels && !plan.is_split) return rows.write_by_runs(area, in_channel);
  }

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

template <PartShape kShape>
void channels_last_kernel(const RowPlan& plan, const Affine& affine) {
  const auto y = output<float, 3>("y", plan.storage);
  const auto x = plan.is_in_place ? std::nullopt : std::optional(input<float, 3>("x", plan.storage));
  const Index groups = parameter<int32_t>("groups");
  const Index channels = parameter<int32_t>("channels");
  const auto channel = (bid(0) * kShape.channels + iota<1, 1, kShape.channels>()) % channels;
  const auto standardise =
      stored_moments(bid(2) * groups + channel / (channels / groups), /*is_centred=*/true);
  const auto of_channel = [&](std::string_view name, const std::optional<ops::Tensor>& vector) {
    return vector ? std::optional(gather(*input_if(name, vector), channel)) : std::nullopt;
  };
  const auto weight = of_channel("weight", affine.weight);
  const auto bias = of_channel("bias", affine.bias);
  const auto normalise = [&](const Index& step) {
    const auto standard = standardise(x ? load_step<kShape>(*x, step) : load_step<kShape>(y, step));
    const auto scaled = weight ? standard * *weight : standard;
    store(y, {bid(2), step, bid(0)}, bias ? scaled + *bias : scaled);
  };
  if (kShape.steps == 1) return normalise(bid(1));
  loop(bid(1) * kShape.steps, end_of_steps<kShape>(y), normalise);
}

/// For groups that are too small to be measured in parts.
template <uint32_t kRows, uint32_t kWidth>
void gathering_kernel(const RowPlan& plan, const Affine& affine) {
  const auto y = output<float, 3>("y", plan.storage);
  const auto weight = input_if("weight", affine.weight);
  const auto bias = input_if("bias", affine.bias);
  const Index count = parameter<int32_t>("groups");
  const auto normalise = [&]<typename Source>(const Source& x) {
    const GroupsOf<kRows, kWidth, Source> groups(x, count, plan.held_parts != 0);
    const auto standardise = moments_of(groups, /*is_centred=*/true);
    const auto write = [&](const Index& step) {
      const auto some = groups.at(step);
      const auto standard = standardise(groups.read(some, 0));
      const auto scaled = weight ? standard * gather(*weight, some.channel, some.mask) : standard;
      scatter(y, some.offset, bias ? scaled + gather(*bias, some.channel, some.mask) : scaled,
              some.mask & (bid(0) * kRows + iota<kRows, 1>() < y.extent<0>() * count));
    };
    plan.held_parts != 0 ? write(0) : loop(0, groups.steps(), write);
  };
  plan.is_in_place ? normalise(y) : normalise(input<float, 3>("x", plan.storage));
}

void check_affine(const Call& call, const Affine& affine, float eps, uint64_t length,
                  const ops::Tensor& out) {
  call.check_vector("weight", affine.weight, length, out);
  call.check_vector("bias", affine.bias, length, out);
  call.check_eps(eps);
}

/// One call of a norm.
struct Norm {
  const Call& call;
  const ops::Tensor& x;
  const ops::Tensor& out;
  const Affine& affine;
  float eps;
  bool is_centred;
  bool is_in_place;

  std::vector<Given> given(const RowPlan& plan, Extents shape) const {
    std::vector<Given> all = plan.given(x, out, std::move(shape));
    give_if(all, "weight", affine.weight);
    give_if(all, "bias", affine.bias);
    return all;
  }

  /// Launches `kernel(layout, plan)` on consecutive rows, with its own further arguments.
  void on_rows(std::string_view name, uint64_t length, uint32_t variant, std::initializer_list<Given> own,
               const auto& kernel) const {
    const uint64_t rows = product_of(x.shape) / length;
    const auto run = [&]<typename Layout>(Layout layout, uint32_t held_parts, bool is_split = false) {
      const RowPlan plan{x.storage, is_in_place, held_parts, is_split};
      const auto body = [&] { kernel(layout, plan); };
      const Compiled& compiled = tile_kernel(
          call.device(), name,
          {Layout::kHeight, Layout::kLength, plan.key(), key_of(affine.weight), key_of(affine.bias), variant},
          std::cref(body));
      std::vector<Given> all = given(plan, {rows, length});
      all.push_back(is_split ? measure_in_parts(call, x, {rows, length}, is_centred, eps)
                             : Given("eps", eps));
      all.insert(all.end(), own);
      call.launch(compiled,
                  {ceil_div(rows, Layout::kHeight), is_split ? ceil_div(length, RowPlan::kSplitLength) : 1},
                  arguments(compiled.module, all));
    };
    // Splitting costs two more kernels and a second pass, and then uses every core. On a CPU it also saves
    // one of three passes over a row that outgrows the cache.
    const uint64_t cores = call.device().cores();
    if (call.is_on_cpu() && length >= (2 * rows <= cores ? 1 << 17 : 1 << 19))
      return run(Along<1, 128>(), 0, true);
    if (!call.is_on_cpu() && rows <= cores && length > kLongestHeldRow) return run(Along<1, 2048>(), 0, true);
    with_layout(call, rows, length, run);
  }

  template <uint32_t kRows, uint32_t kWidth>
  void on_small_groups(const Grouping& grouping, uint64_t length) const {
    const RowPlan plan{x.storage, is_in_place, length <= kWidth ? 1U : 0U};
    const Compiled& compiled = tile_kernel(call.device(), "group_norm_gathered",
                                           {kWidth, plan.key(), key_of(affine.weight), key_of(affine.bias)},
                                           [&] { gathering_kernel<kRows, kWidth>(plan, affine); });
    std::vector<Given> all = given(plan, grouping.shape());
    all.emplace_back("groups", grouping.groups);
    all.emplace_back("eps", eps);
    call.launch(compiled, {ceil_div(grouping.samples * grouping.groups, kRows)},
                arguments(compiled.module, all));
  }

  void on_channels_last(const Grouping& grouping) const {
    const uint64_t length = grouping.positions * grouping.channels / grouping.groups;
    if (length <= 4) return on_small_groups<64, 4>(grouping, length);
    if (length <= 16) return on_small_groups<16, 16>(grouping, length);
    if (length <= 64) return on_small_groups<4, 64>(grouping, length);
    if (length <= 128) return on_small_groups<2, 128>(grouping, length);
    // With few positions, the parts' statistics would be nearly as large as the tensor.
    if (length <= 256 || grouping.folded().positions < 16) return on_small_groups<1, 256>(grouping, length);

    const Grouping wide = grouping.folded();
    const RowPlan plan{x.storage, is_in_place};
    std::vector<Given> all = given(plan, wide.shape());
    all.push_back(measure_in_parts(call, x, grouping, is_centred, eps));
    all.emplace_back("groups", grouping.groups);
    all.emplace_back("channels", grouping.channels);
    with_part_shape(call, wide, [&]<PartShape kShape> {
      const Compiled& compiled =
          tile_kernel(call.device(), "group_norm_channels_last",
                      {kShape.channels, plan.key(), key_of(affine.weight), key_of(affine.bias)},
                      [&] { channels_last_kernel<kShape>(plan, affine); });
      call.launch(compiled,
                  {ceil_div(wide.channels, kShape.channels), ceil_div(wide.positions, kShape.positions()),
                   static_cast<uint32_t>(wide.samples)},
                  arguments(compiled.module, all));
    });
  }
};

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

  const Norm norm{call, x, out, affine, eps, /*is_centred=*/!weight_offset, is_in_place};
  const auto kernel = [&]<typename Layout>(Layout, const RowPlan& plan) {
    last_axis_kernel<Layout>(plan, affine, weight_offset.has_value());
  };
  weight_offset ? norm.on_rows(name, length, 0, {{"weight_offset", *weight_offset}}, kernel)
                : norm.on_rows(name, length, 0, {}, kernel);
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
  const Call call("group_norm", "x", x, Call::Takes::ChannelsLastToo, options);
  const uint64_t channels = call.channels_of(x);
  if (groups == 0 || channels % groups != 0)
    call.refuse(
        fmt::format("'groups' is {}, which does not divide the {} channels of 'x'", groups, channels));
  const bool is_in_place = call.check_output_like(x, out);
  check_affine(call, affine, eps, channels, out);
  if (product_of(x.shape) == 0) return;

  const uint64_t area = product_of(std::span(x.shape).subspan(2));
  const Norm norm{call, x, out, affine, eps, /*is_centred=*/true, is_in_place};
  if (is_channels_last(x)) return norm.on_channels_last({x.shape[0], area, channels, groups});
  const bool has_runs = !call.is_on_cpu() && area % 4 == 0;
  // On a CPU, a part that crosses channels needs divisions and gathers.
  const bool goes_by_channels = call.is_on_cpu() && area >= 8 && area < 1024 && area % 128 != 0;
  norm.on_rows("group_norm", channels / groups * area,
               has_runs           ? 1
               : goes_by_channels ? 2
                                  : 0,
               {{"area", static_cast<double>(area)}, {"groups", static_cast<double>(groups)}},
               [&]<typename Layout>(Layout, const RowPlan& plan) {
                 has_runs ? group_kernel<Layout, 4>(plan, affine, false)
                          : group_kernel<Layout, 1>(plan, affine, goes_by_channels);
               });
}

}  // namespace lanework::ops
