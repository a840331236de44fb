#include <fmt/format.h>
#include <gtest/gtest.h>

#include "lanework/lanework.h"

namespace lanework {
namespace {

/// The body starts on line 2. Both textures have 4 x 2 texels, and `t` has two levels.
Kernel kernel_of(std::string_view body, std::string_view format = "r32float") {
  return {Device("interp"),
          Module::from_wgsl(fmt::format(
              R"(@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) lane: u32) {{
            {}
            _ = t; _ = s; _ = image; }}
            @group(0) @binding(0) var t: texture_2d<f32>; @group(0) @binding(1) var s: sampler;
            @group(0) @binding(2) var image: texture_storage_2d<{}, read_write>;)",
              body, format))};
}

std::vector<Argument> arguments(const std::string& format = "r32float") {
  const Device device("interp");
  const Texture t(device, {"r8unorm", 4, 2, 1, 1, 2});
  t.write(0, std::vector<std::byte>(t.size(), std::byte{255}));
  return {{"t", t}, {"s", Sampler{}}, {"image", Texture(device, {format, 4, 2})}};
}

std::string summary(const CheckReport& report) {
  std::string text;
  for (const Finding& finding : report.findings)
    text +=
        fmt::format("{}{}: {} x{}", text.empty() ? "" : " | ", finding.line, finding.message, finding.count);
  return text;
}

std::string findings(std::string_view body, const std::string& format = "r32float") {
  return summary(kernel_of(body, format).check({}, arguments(format)));
}

TEST(Texels, RaceUnlessATextureBarrierPartsTheAccesses) {
  const auto between = [](std::string_view barrier) {
    return findings(fmt::format(
        "textureStore(image, vec2(lane, 1), vec4f(1)); {}\n_ = textureLoad(image, vec2(lane ^ 1, 1));",
        barrier));
  };
  EXPECT_EQ(between(""), "3: read-after-write race on image[1, 1] x4");
  EXPECT_EQ(between("storageBarrier();"), between(""));
  EXPECT_EQ(between("textureBarrier();"), "");
}

TEST(Texels, ThatShareAWordDoNotRace) {
  EXPECT_EQ(findings("textureStore(image, vec2(lane, 0), vec4f(1));", "r8unorm"),
            "2: 4 of the 8 texels of 'image' were left unwritten, starting with image[0, 1] x4");
  EXPECT_EQ(findings("textureStore(image, vec2(lane / 2, 0), textureLoad(image, vec2(3, 1)));", "r8unorm"),
            "2: write-after-write race on image[0, 0] x2");
}

TEST(Texels, AreOutOfBoundsOnAnyAxisButNotWhenSampled) {
  EXPECT_EQ(findings("textureStore(image, vec2(lane + 1, 0), textureLoad(image, vec2(0, 1)));"),
            "2: image[4, 0] is out of bounds: image has 4 by 2 texels x1");
  EXPECT_EQ(findings("_ = textureLoad(t, vec2(lane, 0), 1);"),
            "2: t[2, 0] of level 1 is out of bounds: that level has 2 by 1 texels x2");
  EXPECT_EQ(findings("_ = textureLoad(t, vec2(0, 0), lane);"),
            "2: t[0, 0] of level 2 is out of bounds: t has 2 levels x2");
  EXPECT_EQ(findings("_ = textureSampleLevel(t, s, vec2f(f32(lane) - 2), 7);"), "");
}

TEST(Texels, AreTraced) {
  std::vector<std::string> lines;
  kernel_of(
      "let c = textureLoad(t, vec2(lane, 1), 0);\ntextureStore(image, vec2(lane, 0), c / 2);\n"
      "textureStore(image, vec2(lane, 2), c);")
      .trace({}, arguments(), {.invocation = {2, 0, 0}}, [&](const TraceLine& line) {
        std::string text;
        for (const TraceLine::Value& value : line.values)
          text += fmt::format("{}={} ", value.name, value.text);
        if (line.line >= 2 && line.line <= 4) lines.push_back(text);
      });
  EXPECT_EQ(lines, (std::vector<std::string>{"t[2, 1]=(1.0, 0.0, 0.0, 1.0) c=(1.0, 0.0, 0.0, 1.0) ",
                                             "image[2, 0]=(0.5, 0.0, 0.0, 0.5) ",
                                             "image[2, 2] (out of bounds)=(1.0, 0.0, 0.0, 1.0) "}));
}

TEST(Coherent, BuffersMayPassValuesBetweenWorkgroups) {
  const auto races = [](std::string_view qualifier) {
    const Module module = Module::from_hlsl(fmt::format(R"({} RWStructuredBuffer<uint> flags;
        [numthreads(1, 1, 1)] void main(uint id : SV_GroupID) {{ flags[id + 1] = flags[id] + 1; }})",
                                                        qualifier));
    const Device device("interp");
    return Kernel(device, module).check({2}, {{"flags", Buffer(device, 12)}}).findings.size();
  };
  EXPECT_GT(races(""), 0);
  EXPECT_EQ(races("globallycoherent"), 0);
}

TEST(Hlsl, GetsHintsInItsOwnWordsAndMayLeaveAnAppendBufferShort) {
  const Module module = Module::from_hlsl(R"(AppendStructuredBuffer<uint> list; groupshared uint tile[2];
      [numthreads(2, 1, 1)] void main(uint i : SV_GroupIndex) {
        tile[i] = i; DeviceMemoryBarrierWithGroupSync();
        list.Append(tile[1 - i]);
      })");
  const Device device("interp");
  const CheckReport report =
      Kernel(device, module).check({}, {{"list", Buffer(device, 40)}, {"list_counter", Buffer(device, 4)}});
  ASSERT_EQ(summary(report), "4: read-after-write race on tile[1] x2");
  EXPECT_EQ(
      report.findings[0].hint,
      "put a GroupMemoryBarrierWithGroupSync() between the two; DeviceMemoryBarrierWithGroupSync() does not "
      "order workgroup memory");
}

}  // namespace
}  // namespace lanework
