#pragma once

#include <memory>

#include "base/source.h"
#include "ir/program.h"

namespace lanework::wgsl {

/// Parses and checks a WGSL module. Throws a CompileError at the first fault.
std::unique_ptr<ir::Program> read(std::shared_ptr<const Source> source);

}  // namespace lanework::wgsl
