#pragma once

#include "ir/module.h"

// The limits of base/limits.h that apply to the IR of every front end. Each check throws a CompileError.
namespace lanework::ir {

/// The source language's names for these concepts, for use in error messages.
struct Terms {
  std::string_view workgroup = "workgroup";
  std::string_view invocation = "invocation";
  std::string_view workgroup_memory = "workgroup memory";
};

/// Checks how deeply a type nests, and that a binding could hold it.
void check_type_size(const Type* type, Span span);

/// Checks that a value could be split into that many scalars.
void check_value_size(uint64_t scalars, Span span);

/// Checks the number of invocations and the memory of a kernel in the whole form.
void check_kernel_size(const Module& kernel, const Terms& terms);

}  // namespace lanework::ir
