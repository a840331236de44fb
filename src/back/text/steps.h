// The steps that make an outline, in their order, one file each.
#pragma once

#include "back/text/outline.h"

namespace lanework::text {

/// Makes a statement of each instruction, a variable of each result or parameter of a construct, and a Jump
/// of each exit.
void transcribe(const ir::Module& module, Outline& outline);

/// Moves nameless values into the expressions that use them, where that leaves the order of effects as it is.
/// Drops unused ones, and finds `&&`, `||` and `?:`.
void inline_values(Outline& outline);

/// Turns a Once that only guards jump out of into `if ... else if`.
void recover_else_if(Outline& outline);

/// Turns each Jump into a Break or a Continue, with a flag if it must pass several constructs. Drops what
/// cannot be reached.
void resolve_jumps(Outline& outline);

/// Turns each Loop that begins with its test into a For.
void recover_for_loops(Outline& outline);

}  // namespace lanework::text
