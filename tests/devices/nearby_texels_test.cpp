// On cpu, a gang whose texels lie close together loads whole registers. The result must not show it.
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "support/device_test.h"

namespace lanework::test {
namespace {

DEVICE_SUITE(NearbyTexels);

constexpr uint32_t kWidth = 64;
constexpr uint32_t kRows = 24;

/// Row y steps by (y - 4) / 8 texels, from 3 before the texture. Some of the last rows' invocations sit out.
constexpr std::string_view kShader = R"(
  @group(0) @binding(0) var image: texture_2d<u32>;
  @group(0) @binding(1) var<storage, read_write> out: array<vec4u>;
  @compute @workgroup_size({}) fn main(@builtin(global_invocation_id) id: vec3u) {{
    if id.y >= 16 && id.x % 3 == 0 {{ return; }}
    let x = floor(f32(id.x) * (f32(id.y) - 4) / 8) + select(-3.0, 90, id.y < 4);
    out[id.y * 64 + id.x] = textureLoad(image, vec2(i32(x), i32(id.y % 3)), 0);
  }})";

TEST_P(NearbyTexels, AreThoseThatEachInvocationAsksFor) {
  struct Format {
    std::string name;
    uint32_t channels;
    uint32_t bytes;
  };
  constexpr int kTexels = 100;
  std::mt19937 random(1);
  for (const auto& [name, channels, bytes] : std::vector<Format>{{"r8uint", 1, 1},
                                                                 {"rg8uint", 2, 1},
                                                                 {"rgb8uint", 3, 1},
                                                                 {"r16uint", 1, 2},
                                                                 {"rgba8uint", 4, 1},
                                                                 {"rgb16uint", 3, 2},
                                                                 {"rgba16uint", 4, 2},
                                                                 {"rg32uint", 2, 4}}) {
    const Texture image(device(), {name, kTexels, 3});
    Bytes texels(image.size());
    std::ranges::generate(texels, [&] { return static_cast<std::byte>(random()); });
    image.write(0, texels);
    std::vector<uint32_t> expected(4 * kWidth * kRows);
    for (int i = 0; i < std::ssize(expected) / 4; ++i) {
      const int column = i % static_cast<int>(kWidth);
      const int row = i / static_cast<int>(kWidth);
      const int x = ((column * (row - 4)) >> 3) + (row < 4 ? 90 : -3);
      if ((row >= 16 && column % 3 == 0) || x < 0 || x >= kTexels) continue;
      expected[4 * i + 3] = channels < 4 ? 1 : 0;
      for (uint32_t c = 0; c < channels; ++c)
        std::memcpy(&expected[4 * i + c], &texels[((row % 3 * kTexels + x) * channels + c) * bytes], bytes);
    }
    for (const uint32_t side : {8, 64}) {
      const Module module = Module::from_wgsl(fmt::format(kShader, side == 8 ? "8, 8" : "64"));
      const Buffers after =
          test::run(device(), module, {{"out", Bytes(4 * expected.size())}},
                    {kWidth / side, side == 8 ? kRows / 8 : kRows}, {}, {}, {{"image", image}});
      EXPECT_EQ(values_of<uint32_t>(after.at("out")), expected) << name << " in rows of " << side;
    }
  }
}

}  // namespace
}  // namespace lanework::test
