#include "aot/instruction_sets.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/wording.h"
#include "runtime/cpu/targets.h"
#include "runtime/state.h"

namespace lanework::aot {
namespace {

using namespace cpu::feature;

constexpr std::array kOfAvx512{Extension{kAvx512Vnni, "vpdpbusd"},
                               Extension{kAvx512Vpopcntdq, "llvm.ctpop.v"},
                               Extension{kAvx512Bf16, "vdpbf16ps"}};
constexpr std::array kOfAvx2{Extension{kAvxVnni, "vpdpbusd"}};
constexpr std::array kOfNeon{Extension{kLse, "atomicrmw"}, Extension{kLse, "cmpxchg"},
                             Extension{kFp16, "half"}};

constexpr std::array kSets{InstructionSet{"avx512", cpu::kAvx512Features, kOfAvx512},
                           InstructionSet{"avx2", cpu::kAvx2Features, kOfAvx2}, InstructionSet{"sse2", 0, {}},
                           InstructionSet{"aarch64", kNeon, kOfNeon}};

bool is_named(const InstructionSet& set, std::string target) {
  std::erase_if(target, [](char letter) { return letter == '-' || letter == '_'; });
  const auto is = [&](std::string_view name) { return equal_but_for_case(target, name); };
  return is(set.name) || (set.is_aarch64() ? is("arm64") || is("neon") : is("x8664") || is("amd64"));
}

}  // namespace

std::vector<InstructionSet> instruction_sets(const std::vector<std::string>& targets) {
  if (targets.empty())
    return instruction_sets({(cpu::processor_features() & kNeon) != 0 ? "aarch64" : "x86-64"});
  for (const std::string& target : targets) {
    if (std::ranges::any_of(kSets, [&](const InstructionSet& set) { return is_named(set, target); }))
      continue;
    std::vector<std::string> known = names_of(kSets);
    known.emplace_back("x86-64");
    runtime::refuse(fmt::format("unknown target '{}'; {}", target, offer_choices(target, known, "targets")));
  }
  std::vector<InstructionSet> sets;
  std::ranges::copy_if(kSets, std::back_inserter(sets), [&](const InstructionSet& set) {
    return std::ranges::any_of(targets, [&](const std::string& target) { return is_named(set, target); });
  });
  if (sets.front().is_aarch64() != sets.back().is_aarch64())
    runtime::refuse(
        fmt::format("one object cannot hold code for both '{}' and 'aarch64'", sets.front().name));
  return sets;
}

}  // namespace lanework::aot
