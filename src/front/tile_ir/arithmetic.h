// Tile IR's element-wise operations, in terms of the IR's.
#pragma once

#include <optional>
#include <span>

#include "front/tile/term.h"
#include "front/tile_ir/bytecode.h"

namespace lanework::tile_ir {

using tile::Term;

/// The scalar that holds a number of that kind. Tile IR's integers have no sign, and are held as signed ones.
/// A tf32 is held as the f32 of the same value, and an e8m0 as its bits. There is none for a 4-bit type.
std::optional<Scalar> scalar_for(Type::Kind kind);

/// The operation's result, or nothing if it is not element-wise. `from` and `to` are the kinds of its first
/// operand's elements and of its result's. Throws a CompileError at the operation if it cannot be done.
std::optional<Term> element_wise(const Operation& operation, std::span<const Term> operands, Type::Kind from,
                                 Type::Kind to);

}  // namespace lanework::tile_ir
