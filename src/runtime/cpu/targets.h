#pragma once

#include "back/llvm/toolchain.h"
#include "runtime/cpu/schedule/processor.h"

namespace lanework::cpu {

/// What every processor with AVX2 has, and every one with AVX-512.
constexpr Features kAvx2Features = feature::kSse42 | feature::kPopcnt | feature::kLzcnt | feature::kBmi |
                                   feature::kBmi2 | feature::kAvx | feature::kAvx2 | feature::kFma |
                                   feature::kF16c;
constexpr Features kAvx512Features =
    kAvx2Features | feature::kAvx512F | feature::kAvx512Vl | feature::kAvx512Cd | feature::kAvx512Bw;

/// The target is AArch64 if it has NEON, and else x86-64.
llvm::Target target_with(Features features);

/// Returns this machine's target: the features that its processor reports, capped by LANEWORK_MAX_ISA. It
/// does not load LLVM. Throws an InvalidCall error if that variable names no instruction set.
llvm::Target host_target();

}  // namespace lanework::cpu
