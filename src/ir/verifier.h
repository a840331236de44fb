#pragma once

#include <optional>
#include <string_view>

#include "ir/module.h"

namespace lanework::ir {

struct Flaw {
  std::string_view what;
  const Inst* inst = nullptr;  ///< The offending instruction, if any.
};

/// Returns the first violation of the IR's rules, if any.
std::optional<Flaw> find_flaw(const Module& module);

/// Throws an internal error that blames `maker` unless the module is well formed.
void verify(const Module& module, std::string_view maker);

}  // namespace lanework::ir
