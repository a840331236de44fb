// How findings and traces spell ids, elements and values.
#pragma once

#include <cstdint>
#include <string>

#include "lanework/check.h"
#include "runtime/interp/observer.h"

namespace lanework::check {

/// `4,0,0`, as `--invocation` takes it.
std::string spell(Id id);

/// `[3]`, `.y` or `.velocity`.
std::string part_name(const ir::Type* composite, int64_t index);

/// The part of a variable that holds a byte, down to the type `wanted` or else to a scalar.
std::string element_at(const ir::Variable& variable, uint64_t offset, const ir::Type* wanted);

/// One invocation's value, without its kind and name.
TraceLine::Value value_of(const ir::Type* type, interp::Columns columns, uint32_t lane);

}  // namespace lanework::check
