#pragma once

#include <memory>

#include "front/hlsl/preprocessor.h"
#include "ir/program.h"

namespace lanework::hlsl {

/// Parses and checks an HLSL source. Throws a CompileError, whose spans refer to `text.source`, at the first
/// error. The program's warnings begin with the preprocessor's.
std::unique_ptr<ir::Program> read(Preprocessed text);

}  // namespace lanework::hlsl
