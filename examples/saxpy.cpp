// y = a·x + y through the C++ API. Run it as `build/example_saxpy [DEVICE]`.
#include <lanework/lanework.h>

#include <cstdio>
#include <numeric>
#include <vector>

namespace {

constexpr const char* kSource = R"(
override a: f32;
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(64)
fn saxpy(@builtin(global_invocation_id) id: vec3u) {
  if id.x < arrayLength(&y) {
    y[id.x] += a * x[id.x];
  }
}
)";

}  // namespace

int main(int count, char** words) try {
  const lanework::Device device(count > 1 ? words[1] : "cpu");
  const lanework::Module module = lanework::Module::from_wgsl(kSource, "saxpy");
  const lanework::Kernel kernel(device, module, {.overrides = {{"a", 2.0}}});

  constexpr uint32_t kLength = 1000;
  std::vector<float> numbers(kLength);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  const auto x = lanework::Buffer::from(device, numbers);
  const auto y = lanework::Buffer::from(device, std::vector<float>(kLength, 1.0F));

  const uint32_t width = kernel.workgroup_size()[0];
  kernel.dispatch({(kLength + width - 1) / width}, {{"x", x}, {"y", y}});

  const std::vector<float> result = y.to_vector<float>();
  std::printf("y = %g, %g, %g, ..., %g\n", result[0], result[1], result[2], result.back());
  return 0;
} catch (const lanework::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
