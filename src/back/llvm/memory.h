#pragma once

#include "back/llvm/gang.h"

namespace lanework::llvm {

/// Emits a Read or a Write. A uniform place is one scalar access. A patterned one is checked once for the
/// gang and then takes vector accesses and shuffles; if the check fails, it is masked or the lanes go one by
/// one. A varying place is a gather or a scatter.
void emit_read(const Gang& gang, const ir::Inst& read);
void emit_write(const Gang& gang, const ir::Inst& write);

}  // namespace lanework::llvm
