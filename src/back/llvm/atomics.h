#pragma once

#include "back/llvm/gang.h"

namespace lanework::llvm {

/// Emits an atomic. Lanes with a uniform address are aggregated into one operation where possible, and
/// thread-private memory uses plain loads and stores.
void emit_atomic(const Gang& gang, const ir::Inst& inst, bool is_result_used);

}  // namespace lanework::llvm
