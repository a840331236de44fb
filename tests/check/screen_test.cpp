// Large dispatches go through the screen. Their reports must be the interpreter's.
#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

#include "check/kernel_text.h"

namespace lanework {
namespace {

class Variable {
 public:
  Variable(const char* name, const char* value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value, 1);
  }
  Variable(const Variable&) = delete;
  ~Variable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

struct Checked {
  std::string text;
  std::vector<uint32_t> out;

  bool operator==(const Checked&) const = default;
};

Checked checked(const Kernel& kernel, const char* screens, uint32_t workgroups, uint32_t words,
                uint32_t threads = 0) {
  const Variable variable("LANEWORK_SCREEN", screens);
  Checked result{.out = std::vector<uint32_t>(words)};
  const Buffer out = Buffer::wrap(Device("interp"), result.out.data(), 4 * result.out.size());
  const CheckReport report =
      kernel.check({workgroups}, {{"a", test::zeros(words)}, {"out", out}}, {.threads = threads});
  EXPECT_EQ(report.workgroups, workgroups);
  for (const Finding& finding : report.findings) result.text += finding.text + "\n";
  return result;
}

TEST(Screen, GivesTheInterpretersReportOnAnyNumberOfThreads) {
  constexpr uint32_t kWorkgroups = 4000;
  constexpr uint32_t kWords = 64 * kWorkgroups;
  const std::pair<const char*, const char*> cases[]{
      {"", "out[id] += f32(id);"},
      {"", "out[id] = 1; storageBarrier(); let other = out[id ^ 1]; storageBarrier(); out[id] += other;"},
      {"", "tile[lane] = f32(id); workgroupBarrier(); out[id] = tile[63 - lane];"},
      {"", "out[id] = max(bitcast<f32>(0xFF800000 + u32(a[id])) + 1, 2);"},
      {"[race]", "out[select(id, 200000, id == 70000)] = 1;"},
      {"[race]", "out[id] = out[select(id, 250000, id == 999)] + 1;"},
      {"[race]", "out[id] = 1; storageBarrier(); if id == 99999 { _ = out[id - 64]; }"},
      {"[race]", "tile[lane] = 1; var x = 0.0; if id == 123456 { x = tile[lane ^ 1]; } out[id] = x;"},
      {"[race]", "tile[select(lane, 0, id == 123457)] = 1; out[id] = 1;"},
      {"[out-of-bounds]", "out[id] = a[id + 3];"},
      {"[out-of-bounds]", "out[id] = vec2(1.0, 2)[id / 255000 * 2];"},
      {"[nan]", "out[id] = min(1 / (f32(id) - 77777) * 2 + 1, 5);"},
      {"[nan]", "out[id] = 0; _ = f16(id / 255999 * 70000);"},
      {"[unwritten]", "if id != 1234 { out[id] = 1; }"},
      {"[uninitialized]", "if id != 54321 { tile[lane] = 1; } workgroupBarrier(); out[id] = tile[lane ^ 1];"},
      {"[out-of-bounds]", "let slot = atomicAdd(&count, 1); _ = tile[slot + id / 255999]; out[id] = 1;"},
  };
  for (const auto& [kind, body] : cases) {
    SCOPED_TRACE(body);
    const Kernel kernel =
        test::kernel_of("var<workgroup> tile: array<f32, 64>; var<workgroup> count: atomic<u32>;", 64, body);
    const Checked expected = checked(kernel, "never", kWorkgroups, kWords);
    EXPECT_EQ(expected.text.empty(), kind[0] == '\0') << expected.text;
    EXPECT_NE(expected.text.find(kind), std::string::npos) << expected.text;
    for (const uint32_t threads : {1, 0}) {
      const Checked found = checked(kernel, "always", kWorkgroups, kWords, threads);
      EXPECT_EQ(found.text, expected.text);
      EXPECT_TRUE(found.out == expected.out);
    }
  }
}

/// A few accesses, each by a few invocations of three workgroups, with barriers between some.
std::string random_accesses(uint32_t seed) {
  constexpr std::array kWays{"_ = tile[{}];", "_ = tile[{}].y;", "tile[{}] = vec4(id);", "tile[{}].z = id;",
                             "_ = out[{}];",  "_ = out[{}];",    "out[{}] = 1;"};
  std::mt19937 next(seed);
  const uint32_t ids = next() % 2 == 0 ? 3 : 9;
  std::string body = "tile[lane] = vec4(0u); workgroupBarrier();\n";
  for (uint32_t lines = 3 + next() % 7; lines > 0; --lines) {
    if (const uint32_t choice = next() % 6; choice < 2) {
      body += choice == 0 ? "workgroupBarrier();\n" : "storageBarrier();\n";
      continue;
    }
    const std::string_view way = kWays[next() % kWays.size()];
    uint32_t takers = 1U << next() % ids;
    while (way.starts_with('_') && next() % 2 == 0) takers |= 1U << next() % ids;
    body +=
        fmt::format("if ({}u >> id) % 2 == 1 {{ {} }}\n", takers, fmt::format(fmt::runtime(way), next() % 2));
  }
  return body;
}

TEST(Screen, MissesNoRaceAmongRandomAccesses) {
  uint32_t racy = 0;
  for (uint32_t seed = 0; seed < 200; ++seed) {
    const Kernel kernel = test::kernel_of("var<workgroup> tile: array<vec4u, 3>;", 3, random_accesses(seed));
    const Checked expected = checked(kernel, "never", 3, 2);
    ASSERT_EQ(checked(kernel, "always", 3, 2).text, expected.text) << random_accesses(seed);
    racy += expected.text.find("[race]") != std::string::npos ? 1 : 0;
  }
  EXPECT_GT(racy, 30);
  EXPECT_LT(racy, 170);
}

TEST(Screen, FindsANewRaceBesideAnAcceptedOne) {
  const Kernel kernel = test::kernel_of("", 64,
                                        "out[id / 64] = 1; // lanework-ignore: race\n"
                                        "out[5000 + id] = 2;\n"
                                        "if id == 200000 { out[5007] = 3; }");
  const Checked found = checked(kernel, "always", 4000, 5000 + 64 * 4000);
  EXPECT_EQ(found, checked(kernel, "never", 4000, 5000 + 64 * 4000));
  EXPECT_TRUE(found.text.starts_with("k.wgsl:4:19: error: write-after-write race on out[5007]"))
      << found.text;
}

TEST(Screen, MissesNoRaceThatSharesItsElementWithAnAcceptedOne) {
  for (const char* reader : {"700001", "700009"}) {
    const Kernel kernel =
        test::kernel_of("", 8,
                        fmt::format("if id == 700009 {{ _ = out[0]; }} // lanework-ignore: race\n"
                                    "if id == {} {{ _ = out[0]; }}\n"
                                    "if id == 700002 || id == 700020 {{ out[id % 2] = 2; }}",
                                    reader));
    const Checked expected = checked(kernel, "never", 100000, 1);
    EXPECT_NE(expected.text, "");
    EXPECT_EQ(checked(kernel, "always", 100000, 1).text, expected.text);
  }
}

TEST(Screen, EndsAtATimeoutWithWhatTheFirstWorkgroupShowed) {
  const Variable variable("LANEWORK_SCREEN", "large");
  const CheckReport report =
      test::kernel_of("", 64, "var x = a[id - 1]; while id == 640 && x == 0 { x = a[0]; } out[id] = x;")
          .check({100000}, {{"a", test::zeros(6400000)}, {"out", test::zeros(6400000)}},
                 {.timeout = std::chrono::milliseconds(500)});
  EXPECT_FALSE(report.finished);
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].kind, "out-of-bounds");
}

}  // namespace
}  // namespace lanework
