#pragma once

#include <optional>
#include <string_view>

#include "ir/module.h"

namespace lanework::ir {

struct Flaw {
  std::string_view what;
  const Inst* inst = nullptr;  ///< If one is to blame.
};

/// The first way in which a module is not well formed.
std::optional<Flaw> find_flaw(const Module& module);

/// Throws an internal error that blames `maker` unless the module is well formed.
void verify(const Module& module, std::string_view maker);

}  // namespace lanework::ir
