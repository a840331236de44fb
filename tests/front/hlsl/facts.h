// Tests of meaning, each a few lines of HLSL with `CHECK(condition)` among them.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <string>

#include "support/device_test.h"

namespace lanework::test {

class HlslTest : public DeviceTest {
 protected:
  static Buffers run(std::string source, Buffers buffers, Workgroups workgroups = {}) {
    return test::run(device(), Module::from_hlsl(std::move(source)), std::move(buffers), workgroups);
  }

  /// Every CHECK must be reached, and hold for every thread that reaches it. `V(x)` is x. The statements run
  /// twice: once with it folded, and once with it known only at run time.
  static void expect_facts(std::string_view globals, std::string_view statements, const Buffers& buffers = {},
                           uint32_t threads = 1, const std::vector<Argument>& textures = {}) {
    constexpr uint32_t kHeld = 1;
    for (const std::string_view hidden : {"(x)", "(verdicts[0] == 0 ? (x) : 0 * (x))"}) {
      const std::string source = fmt::format(
          "RWStructuredBuffer<uint> verdicts : register(u0, space9);\n"
          "#define V(x) {}\n"
          "#define CHECK(...) InterlockedOr(verdicts[__LINE__], all(__VA_ARGS__) ? 1 : 2)\n"
          "{}\n[numthreads({}, 1, 1)] void main(uint tid : SV_GroupIndex) {{\n{}\n}}\n",
          hidden, globals, threads, statements);
      Buffers given = buffers;
      given["verdicts"] = Bytes(4 * (std::ranges::count(source, '\n') + 1));
      given = test::run(device(), Module::from_hlsl(source), std::move(given), {}, {.entry = "main"}, {},
                        textures);
      const auto verdicts = values_of<uint32_t>(given.at("verdicts"));
      std::istringstream lines(source);
      std::string line;
      for (size_t number = 1; std::getline(lines, line); ++number) {
        if (line.starts_with('#') || line.find("CHECK(") == std::string::npos) continue;
        EXPECT_EQ(verdicts[number], kHeld) << line << "\nwith V(x) as " << hidden;
      }
    }
  }
};

}  // namespace lanework::test
