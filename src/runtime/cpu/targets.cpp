// Kernels use only the features that are listed here. Three parts of AVX-512 are left out, since LLVM
// miscompiles with them:
// - FP16. Before version 22, LLVM swaps the operands of a masked `vcmpph` but not its predicate.
// - BW and DQ. With them LLVM clears the upper bits of a mask with a narrower `kmov`, which its register
//   allocator treats as a plain copy and may drop when it spills. Any operation on masks can be folded into
//   that form.
#include "runtime/cpu/targets.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/wording.h"
#include "lanework/error.h"

namespace lanework::cpu {
namespace {

using namespace feature;

struct Named {
  std::string_view name;
  Features features;
};

/// As LLVM spells them.
constexpr auto kFeatures = std::to_array<Named>({{"sse4.2", kSse42},
                                                 {"popcnt", kPopcnt},
                                                 {"lzcnt", kLzcnt},
                                                 {"bmi", kBmi},
                                                 {"bmi2", kBmi2},
                                                 {"avx", kAvx},
                                                 {"avx2", kAvx2},
                                                 {"fma", kFma},
                                                 {"f16c", kF16c},
                                                 {"avxvnni", kAvxVnni},
                                                 {"avx512f", kAvx512F},
                                                 {"avx512vl", kAvx512Vl},
                                                 {"avx512cd", kAvx512Cd},
                                                 {"avx512vnni", kAvx512Vnni},
                                                 {"avx512vpopcntdq", kAvx512Vpopcntdq},
                                                 {"evex512", kAvx512F},
                                                 {"neon", kNeon},
                                                 {"lse", kLse},
                                                 {"fullfp16", kFp16},
                                                 {"dotprod", kDotProduct}});

/// What each value of LANEWORK_MAX_ISA allows on x86.
constexpr auto kLimits =
    std::to_array<Named>({{"sse2", 0}, {"avx2", kAvx2Features}, {"avx512", ~Features{0}}});

Features limit() {
  const char* name = std::getenv("LANEWORK_MAX_ISA");
  if (!name || *name == '\0') return kLimits.back().features;
  const auto* found = std::ranges::find(kLimits, name, &Named::name);
  if (found != kLimits.end()) return found->features;
  throw Error(Error::Kind::InvalidCall,
              fmt::format("LANEWORK_MAX_ISA names the unknown instruction set '{}'; {}", name,
                          offer_choices(name, names_of(kLimits), "instruction sets")));
}

}  // namespace

llvm::Target target_with(Features features) {
  llvm::Target target{.triple = (features & kNeon) != 0 ? "aarch64-unknown-linux-gnu" : "x86_64-pc-linux-gnu",
                      // LLVM's model of Zen makes code that spills more, and is slower on Zen too.
                      .cpu = (features & kAvx512F) != 0 ? "x86-64-v4" : "",
                      .has_masked_halves = (features & kAvx512Bw) != 0,
                      .has_bf16_dots = (features & kAvx512Bf16) != 0};
  for (const Named& one : kFeatures) {
    if ((features & one.features) != 0)
      target.features.append(target.features.empty() ? "+" : ",+").append(one.name);
  }
  return target;
}

llvm::Target host_target() {
  [[maybe_unused]] const Features allowed = limit();
#if defined(__x86_64__)
  return target_with(processor_features() & allowed);
#elif defined(__aarch64__)
  return target_with(processor_features());
#else
  throw Error(Error::Kind::Unavailable, "the cpu device needs an x86-64 or AArch64 processor");
#endif
}

}  // namespace lanework::cpu
