// The passes that build an outline, in order. Each has its own file.
#pragma once

#include "back/text/outline.h"

namespace lanework::text {

/// Translates out of SSA form: each instruction becomes a statement, each result or parameter of a construct
/// a variable, and each exit a Jump.
void transcribe(const ir::Module& module, Outline& outline);

/// Inlines unnamed values into the expressions that use them, where that preserves the order of side effects.
/// Also drops unused values, and recovers `&&`, `||` and `?:`.
void inline_values(Outline& outline);

/// Turns a Once into an `if ... else if` chain if every jump out of it ends a guard clause.
void recover_else_if(Outline& outline);

/// Turns each Jump into a Break or a Continue, with a flag variable if it must leave several constructs.
/// Drops unreachable statements.
void resolve_jumps(Outline& outline);

/// Turns each Loop that begins with its test into a For.
void recover_for_loops(Outline& outline);

}  // namespace lanework::text
