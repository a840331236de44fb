// The checker remembers little. Here its verdicts meet those of a judge that compares every pair of accesses.
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "check/kernel_text.h"

namespace lanework {
namespace {

constexpr uint32_t kLanes = 3;
constexpr uint32_t kWorkgroups = 3;

/// A way to touch one of four cells, each of 16 bytes. `out`, `counters` and `halves` are one buffer.
struct Way {
  const char* text;
  bool is_workgroup;
  bool writes;
  bool is_atomic;
  uint32_t first_byte;
  uint32_t end_byte;
};

constexpr std::array<Way, 13> kWays{{{"_ = tile[{}];", true, false, false, 0, 16},
                                     {"_ = tile[{}].y;", true, false, false, 4, 8},
                                     {"tile[{}] = vec4(id);", true, true, false, 0, 16},
                                     {"tile[{}].z = id;", true, true, false, 0, 16},
                                     {"_ = out[{} * 4];", false, false, false, 0, 4},
                                     {"_ = out[{} * 4];", false, false, false, 0, 4},
                                     {"out[{} * 4] = 1;", false, true, false, 0, 4},
                                     {"out[{} * 4 + 1] = 1;", false, true, false, 4, 8},
                                     {"_ = atomicLoad(&counters[{} * 4]);", false, false, true, 0, 4},
                                     {"atomicAdd(&counters[{} * 4], 1);", false, true, true, 0, 4},
                                     {"atomicStore(&counters[{} * 4], 1);", false, true, true, 0, 4},
                                     {"_ = halves[{} * 8];", false, false, false, 0, 2},
                                     {"halves[{} * 8 + 1] = 1;", false, true, false, 2, 4}}};

struct Access {
  Way way;
  uint32_t cell;
  uint32_t id;
  uint32_t barriers;  ///< Of its space, before it.
  uint32_t line;
};

bool do_race(const Access& a, const Access& b) {
  const bool overlap = a.way.is_workgroup == b.way.is_workgroup && a.cell == b.cell &&
                       a.way.first_byte < b.way.end_byte && b.way.first_byte < a.way.end_byte;
  const bool is_unordered = a.id / kLanes == b.id / kLanes ? a.barriers == b.barriers : !a.way.is_workgroup;
  return overlap && is_unordered && a.id != b.id && (a.way.writes || b.way.writes) &&
         !(a.way.is_atomic && b.way.is_atomic);
}

struct Program {
  explicit Program(uint32_t seed) {
    std::mt19937 next(seed);
    std::array<uint32_t, 2> barriers{};
    const uint32_t workgroups = next() % 2 == 0 ? 1 : kWorkgroups;
    for (uint32_t line = 2, end = 5 + next() % 10; line < end; ++line) {
      if (const uint32_t space = next() % 6; space < 2) {
        ++barriers[space];
        body += space == 1 ? "workgroupBarrier();\n" : "storageBarrier();\n";
        continue;
      }
      const Way way = kWays[next() % kWays.size()];
      const uint32_t cell = next() % 2;
      uint32_t ids = 0;
      for (uint32_t count = way.writes && !way.is_atomic ? 1 : 1 + next() % 3; count > 0; --count) {
        const uint32_t id = next() % (kLanes * workgroups);
        ids |= 1U << id;
        accesses.push_back({way, cell, id, barriers[way.is_workgroup ? 1 : 0], line});
      }
      body +=
          fmt::format("if ({}u >> id) % 2 == 1 {{ {} }}\n", ids, fmt::format(fmt::runtime(way.text), cell));
    }
  }

  std::string body;
  std::vector<Access> accesses;
};

TEST(Races, AreThoseThatEveryPairOfAccessesShows) {
  constexpr std::string_view kDeclarations =
      "var<workgroup> tile: array<vec4u, 4>;"
      "@group(0) @binding(2) var<storage, read_write> counters: array<atomic<u32>>;"
      "@group(0) @binding(3) var<storage, read_write> halves: array<f16>;";
  size_t racy_programs = 0;
  for (uint32_t seed = 0; seed < 3000; ++seed) {
    const Program program(seed);
    std::set<std::array<uint32_t, 4>> pairs;
    std::set<bool> racy_spaces;
    for (const Access& a : program.accesses) {
      for (const Access& b : program.accesses) {
        if (!do_race(a, b)) continue;
        pairs.insert({a.line, a.id, b.line, b.id});
        racy_spaces.insert(a.way.is_workgroup);
      }
    }
    const Buffer buffer = test::zeros(16);
    const CheckReport report =
        test::kernel_of(kDeclarations, kLanes, program.body)
            .check({kWorkgroups}, {{"out", buffer}, {"counters", buffer}, {"halves", buffer}});
    std::set<bool> found_spaces;
    for (const Finding& finding : report.findings) {
      if (finding.kind != "race") continue;
      found_spaces.insert(finding.variable == "tile");
      const auto& events = finding.events;
      ASSERT_TRUE(pairs.contains(
          {events[0].line, events[0].invocation[0], events.at(1).line, events[1].invocation[0]}))
          << program.body << finding.text;
    }
    ASSERT_EQ(found_spaces, racy_spaces) << program.body;
    racy_programs += pairs.empty() ? 0 : 1;
  }
  EXPECT_GT(racy_programs, 600);
  EXPECT_LT(racy_programs, 2400);
}

}  // namespace
}  // namespace lanework
