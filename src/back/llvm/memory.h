#pragma once

#include "back/llvm/gang.h"

namespace lanework::llvm {

/// Emit a Read or a Write. A uniform index gives one scalar access. A patterned one is bounds-checked once
/// for the gang and gives vector accesses and shuffles; if the check fails, the access is masked or
/// scalarised. A varying index gives a gather or a scatter.
void emit_read(const Gang& gang, const ir::Inst& read);
void emit_write(const Gang& gang, const ir::Inst& write);

/// Whether a read with a varying index needs no gather, since all that it can reach is a table that one
/// permutation can index.
bool is_table_lookup(const ir::Inst& read, const passes::VectorUnit& unit, uint32_t lanes);

}  // namespace lanework::llvm
