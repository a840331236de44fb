#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cpu/schedule/processor.h"

namespace lanework::aot {

/// What only some processors with an instruction set have. A kernel that gains from it gets a variant with
/// it and one without.
struct Extension {
  cpu::Features feature;
  std::string_view use;  ///< What a kernel's LLVM IR holds if it gains.
};

struct InstructionSet {
  std::string_view name;
  cpu::Features features;
  std::span<const Extension> extensions;

  bool is_aarch64() const { return (features & cpu::feature::kNeon) != 0; }
};

/// The instruction sets that `ObjectOptions::targets` names, the best first. Throws an InvalidCall error.
std::vector<InstructionSet> instruction_sets(const std::vector<std::string>& targets);

}  // namespace lanework::aot
