// Kernels use only the features that are listed here. Three parts of AVX-512 are left out, since LLVM
// miscompiles with them:
// - FP16. Before version 22, LLVM swaps the operands of a masked `vcmpph` but not its predicate.
// - BW and DQ. With them LLVM clears the upper bits of a mask with a narrower `kmov`, which its register
//   allocator treats as a plain copy and may drop when it spills. Any operation on masks can be folded into
//   that form.
#include "runtime/cpu/host_target.h"

#include <fmt/format.h>
#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "base/wording.h"
#include "lanework/error.h"

namespace lanework::cpu {
namespace {

enum Isa : uint8_t { kSse2, kAvx2, kAvx512 };
constexpr std::array<std::string_view, 3> kIsaNames{"sse2", "avx2", "avx512"};

struct Feature {
  std::string_view name;  ///< As LLVM spells it.
  bool is_present;
  Isa from = kSse2;  ///< The lowest LANEWORK_MAX_ISA that allows it.
};

#if defined(__x86_64__)

constexpr const char* kTriple = "x86_64-pc-linux-gnu";

std::vector<Feature> features() {
  __builtin_cpu_init();  // This function may run before static constructors do.
#define FEATURE(name, from) \
  Feature { name, __builtin_cpu_supports(name) != 0, from }
  return {FEATURE("sse4.2", kAvx2),
          FEATURE("popcnt", kAvx2),
          FEATURE("lzcnt", kAvx2),
          FEATURE("bmi", kAvx2),
          FEATURE("bmi2", kAvx2),
          FEATURE("avx", kAvx2),
          FEATURE("avx2", kAvx2),
          FEATURE("fma", kAvx2),
          FEATURE("f16c", kAvx2),
          FEATURE("avxvnni", kAvx512),
          FEATURE("avx512f", kAvx512),
          FEATURE("avx512vl", kAvx512),
          FEATURE("avx512cd", kAvx512),
          FEATURE("avx512vnni", kAvx512),
          FEATURE("avx512vpopcntdq", kAvx512),
          {"evex512", __builtin_cpu_supports("avx512f") != 0, kAvx512}};
#undef FEATURE
}

#elif defined(__aarch64__)

constexpr const char* kTriple = "aarch64-unknown-linux-gnu";

std::vector<Feature> features() {
  const auto has = [](uint64_t bit) { return (getauxval(AT_HWCAP) & bit) != 0; };
  return {{"neon", true},
          {"lse", has(HWCAP_ATOMICS)},
          {"fullfp16", has(HWCAP_ASIMDHP)},
          {"dotprod", has(HWCAP_ASIMDDP)}};
}

#else

constexpr const char* kTriple = "";

std::vector<Feature> features() {
  throw Error(Error::Kind::Unavailable, "the cpu device needs an x86-64 or AArch64 processor");
}

#endif

Isa limit() {
  const char* name = std::getenv("LANEWORK_MAX_ISA");
  if (!name || *name == '\0') return kAvx512;
  const auto* found = std::ranges::find(kIsaNames, name);
  if (found != kIsaNames.end()) return static_cast<Isa>(found - kIsaNames.begin());
  throw Error(Error::Kind::InvalidCall,
              fmt::format("LANEWORK_MAX_ISA names the unknown instruction set '{}'; {}", name,
                          offer_choices(name, {kIsaNames.begin(), kIsaNames.end()}, "instruction sets")));
}

}  // namespace

llvm::Target host_target() {
  const Isa most = limit();
  llvm::Target target{.triple = kTriple};
  for (const Feature& feature : features()) {
    if (!feature.is_present || feature.from > most) continue;
    target.features.append(target.features.empty() ? "+" : ",+").append(feature.name);
  }
#if defined(__x86_64__)
  target.has_masked_halves = most == kAvx512 && __builtin_cpu_supports("avx512bw") != 0;
  target.has_bf16_dots = most == kAvx512 && __builtin_cpu_supports("avx512bf16") != 0;
#endif
  return target;
}

}  // namespace lanework::cpu
