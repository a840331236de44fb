#pragma once

#include "back/llvm/gang_values.h"
#include "back/llvm/mask.h"
#include "back/llvm/storage.h"
#include "back/llvm/traffic.h"
#include "passes/cpu/gang.h"

namespace lanework::llvm {

/// The context in which one instruction is emitted for a gang.
struct Gang {
  Code& code;
  GangValues& values;
  const Mask& mask;
  const Storage& storage;
  const Traffic& traffic;
  const passes::VectorUnit& unit;
  bool saves_code;
};

}  // namespace lanework::llvm
