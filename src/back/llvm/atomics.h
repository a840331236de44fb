#pragma once

#include "back/llvm/gang.h"

namespace lanework::llvm {

/// Emits an atomic. Lanes that agree on the place share one, and memory that the thread has to itself takes
/// no lock.
void emit_atomic(const Gang& gang, const ir::Inst& inst, bool is_result_used);

}  // namespace lanework::llvm
