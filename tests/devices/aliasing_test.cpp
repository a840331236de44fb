// A read through one binding sees a write through another that shares its memory.
#include <fmt/format.h>

#include <numeric>

#include "support/device_test.h"

namespace lanework::test {
namespace {

using Words = std::vector<uint32_t>;

class Aliasing : public DeviceTest {
 protected:
  static Kernel kernel_of(std::string_view body, uint32_t size = 1,
                          std::string_view x = "<storage> x: array<u32>") {
    return {device(), Module::from_wgsl(fmt::format(R"(
      @group(0) @binding(0) var{};
      @group(0) @binding(1) var<storage, read_write> y: array<u32>;
      @compute @workgroup_size({}) fn main(@builtin(global_invocation_id) id: vec3u) {{ {} }})",
                                                    x, size, body))};
  }

  /// `y` starts so many words into `x`.
  static Words in_place(const Kernel& kernel, const Words& words, uint32_t start = 0,
                        uint32_t workgroups = 1) {
    const Buffer x = Buffer::from(device(), words);
    const uint64_t offset = start * sizeof(uint32_t);
    const Buffer y = Buffer::wrap(device(), static_cast<std::byte*>(x.address()) + offset, x.size() - offset);
    kernel.dispatch({workgroups}, {{"x", x}, {"y", y}});
    return x.to_vector<uint32_t>();
  }
};
ON_EVERY_DEVICE(Aliasing);

TEST_P(Aliasing, OneKernelServesEveryWayOfOverlapping) {
  const Kernel kernel = kernel_of("for (var i = 1u; i < 4; i++) { y[i] = x[i - 1] + x[i + 3]; }");
  const Words words{1, 2, 3, 4, 5, 6, 7, 8};
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(in_place(kernel, words), (Words{1, 6, 12, 19, 5, 6, 7, 8}));
    EXPECT_EQ(in_place(kernel, words, 4), (Words{1, 2, 3, 4, 5, 6, 8, 11}));
    const Buffer y(device(), 16);
    kernel.dispatch({1}, {{"x", Buffer::from(device(), words)}, {"y", y}});
    EXPECT_EQ(y.to_vector<uint32_t>(), (Words{0, 6, 8, 10}));
  }
}

TEST_P(Aliasing, AUniformMayChange) {
  const Kernel kernel =
      kernel_of("y[0] = x.x + 1; y[1] = x.x; while x.z < 9 { y[2] += 2; }", 1, "<uniform> x: vec4u");
  EXPECT_EQ(in_place(kernel, {5, 0, 0, 0}), (Words{6, 6, 10, 0}));
}

TEST_P(Aliasing, AValueFromBeforeABarrierIsNotReadAgain) {
  const Kernel kernel = kernel_of(
      "let old = x[id.x ^ 255]; storageBarrier(); y[id.x] = 0; storageBarrier(); y[id.x] = old;", 256);
  Words words(256);
  std::iota(words.begin(), words.end(), 1);
  EXPECT_EQ(in_place(kernel, words), Words(words.rbegin(), words.rend()));
}

TEST_P(Aliasing, ALargeValueKeepsWhatWasLoaded) {
  const Kernel kernel = kernel_of("let old = x; for (var i = 0u; i < 40; i++) { y[i] = old[39 - i]; }", 1,
                                  "<storage> x: array<u32, 40>");
  Words words(40);
  std::iota(words.begin(), words.end(), 1);
  EXPECT_EQ(in_place(kernel, words), Words(words.rbegin(), words.rend()));
}

TEST_P(Aliasing, ALargeCopyMayOverlapItself) {
  const Kernel kernel(device(), Module::from_wgsl(R"(
      @group(0) @binding(0) var<storage, read_write> x: array<u32, 40>;
      @group(0) @binding(1) var<storage, read_write> y: array<u32, 40>;
      @compute @workgroup_size(1) fn main() { y = x; })"));
  Words words(44);
  std::iota(words.begin(), words.end(), 1);
  Words moved = words;
  std::copy_n(words.begin(), 40, moved.begin() + 4);
  EXPECT_EQ(in_place(kernel, words, 4), moved);
}

TEST_P(Aliasing, ElementWiseKernelsWorkInPlace) {
  const uint32_t count = is("interp") ? 4099 : 3'000'001;
  Words words(count);
  std::iota(words.begin(), words.end(), 0);
  Words tripled = words;
  for (uint32_t& word : tripled) word *= 3;
  const auto result = [&](std::string_view body, uint32_t workgroups) {
    return in_place(kernel_of(body, 64), words, 0, workgroups);
  };
  EXPECT_TRUE(result("y[id.x] = 3 * x[id.x];", count / 64 + 1) == tripled);
  EXPECT_TRUE(result("for (var k = 0u; k < 4; k++) { y[4 * id.x + k] = 3 * x[4 * id.x + k]; }",
                     count / 256 + 1) == tripled);
  EXPECT_TRUE(result("for (var i = id.x; i < arrayLength(&x); i += 128) { y[i] = 3 * x[i]; }", 2) == tripled);
}

}  // namespace
}  // namespace lanework::test
