#pragma once

#include "back/llvm/gang_values.h"
#include "back/llvm/mask.h"
#include "back/llvm/storage.h"

namespace lanework::llvm {

/// Emits a Read, a Write or an atomic. A uniform place is one scalar access. A patterned one is checked once
/// for the gang and then takes vector accesses and shuffles; if the check fails, the lanes go one by one. A
/// varying place is a gather or a scatter.
void emit_access(Code& code, GangValues& values, const Mask& mask, const Storage& storage,
                 const ir::Inst& inst, bool is_result_used);

}  // namespace lanework::llvm
