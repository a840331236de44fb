// What the pipelines of cpu/lower.cpp and gpu/lower.cpp are made of.
#pragma once

#include <type_traits>

#include "ir/dump.h"
#include "ir/options.h"
#include "ir/verifier.h"
#include "passes/contracts.h"
#include "passes/passes.h"
#include "passes/tile/passes.h"

namespace lanework::passes {

/// In a build with assertions, and wherever LANEWORK_VERIFY_IR is set.
bool verifies_each_pass();

/// Runs a pass under its contract, and dumps and verifies the result where that is asked for. Returns whether
/// the pass may have changed the module.
template <typename Pass>
bool run_pass(ir::Module& module, const Contract& contract, Pass pass) {
  ir::require_form(module.form, contract.pass, contract.needs, contract.forbids);
  if (!module.dump && ir::Dump::is_asked_for()) module.dump = std::make_shared<ir::Dump>(module);
  const auto start = ir::Dump::Clock::now();
  bool changed = true;
  if constexpr (std::is_void_v<decltype(pass())>) {
    pass();
  } else {
    changed = pass();
  }
  module.form |= contract.gives;
  if (module.dump) module.dump->add_pass(contract.pass, module, start);
  if (verifies_each_pass()) verify(module, contract.pass);
  return changed;
}

#define RUN(pass, ...) \
  run_pass(module, contract_of(#pass), [&] { return pass(module __VA_OPT__(, ) __VA_ARGS__); })

/// Runs the cheap optimisations until they find no more.
void clean(ir::Module& module);
/// The same, and unrolls loops.
void optimise(ir::Module& module, Layout layout);
/// Brings a module from the tile form to the whole one. It leaves any other module alone.
void lower_tiles(ir::Module& module, const TileTarget& target);

/// Brings a module from the whole form to the lowered one, and optimises it.
void lower(ir::Module& module, const ir::CompileOptions& options, Layout layout);

}  // namespace lanework::passes
