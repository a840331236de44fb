// A layer norm on whole tiles. Run it as `build/example_tile_layer_norm [DEVICE]`.
#include <lanework/tile.h>

#include <cstdio>
#include <numeric>
#include <vector>

namespace {

using namespace lanework;
using namespace lanework::tile;

/// A block for each row, of any length.
void layer_norm() {
  const auto x = input<float, 2>("x");
  const auto y = output<float, 2>("y");
  const Index row = bid(0), parts = cdiv(x.extent<1>(), 256);
  const auto length = astype<float>(x.extent<1>());
  const auto mean_of = [&](const auto& term) {
    Variable total = Tile<float, 1, 256>(0);
    loop(0, parts, [&](const Index& part) { total += term(part); });
    return sum(total) / length;
  };
  const auto mean = mean_of([&](const Index& part) { return load<1, 256>(x, {row, part}); });
  const auto centred = [&](const Index& part) { return load<1, 256>(x, {row, part}, mean) - mean; };
  const auto variance = mean_of([&](const Index& part) { return centred(part) * centred(part); });
  const auto scale = rsqrt(variance + parameter<float>("eps"));
  loop(0, parts, [&](const Index& part) { store(y, {row, part}, centred(part) * scale); });
}

}  // namespace

int main(int count, char** words) try {
  const Device device(count > 1 ? words[1] : "cpu");
  const Module module = Module::from_tiles("layer_norm", layer_norm);
  const Kernel kernel(device, module);

  constexpr uint32_t kRows = 3, kLength = 1001;
  std::vector<float> numbers(kRows * kLength);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  const auto x = Buffer::from(device, numbers);
  const Buffer y(device, x.size());
  const auto given =
      arguments(module, {{"x", x, {kRows, kLength}}, {"y", y, {kRows, kLength}}, {"eps", 1e-5}});
  kernel.dispatch({kRows}, given);

  const std::vector<float> result = y.to_vector<float>();
  std::printf("y = %.3f, %.3f, ..., %.3f\n", result[0], result[1], result.back());
  std::printf("findings: %zu\n", kernel.check({kRows}, given).findings.size());
  return 0;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
