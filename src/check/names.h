// Formatting of ids, elements and values for findings and traces.
#pragma once

#include <cstdint>
#include <string>

#include "lanework/check.h"
#include "runtime/interp/observer.h"

namespace lanework::check {

using Buffers = std::span<const runtime::BoundBuffer>;

/// Formats an id as `4,0,0`, the syntax of `--invocation`.
std::string spell(Id id);

/// Returns the accessor for a part of a composite, such as `[3]`, `.y` or `.velocity`.
std::string part_name(const ir::Type* composite, int64_t index);

/// Names the part of a variable that holds the byte at `offset`, descending to the type `wanted` or a scalar.
std::string element_at(const ir::Variable& variable, uint64_t offset, const ir::Type* wanted,
                       Buffers buffers);

/// Names the texel with a number in a texture's buffer, such as `image[3, 5]`.
std::string texel_numbered(const ir::Variable& texels, uint64_t index, Buffers buffers);

/// Names the texel, or the place of the sample, that a NoteTexel is about.
std::string texel_of(const interp::Stop& note, uint32_t lane);

/// Formats one invocation's value. The caller fills in `kind` and `name`.
TraceLine::Value value_of(const ir::Type* type, interp::Columns columns, uint32_t lane);
TraceLine::Value value_of(Scalar scalar, Bits bits);

}  // namespace lanework::check
