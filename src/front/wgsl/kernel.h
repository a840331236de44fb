#pragma once

#include <memory>

#include "front/wgsl/resolver.h"
#include "ir/program.h"

namespace lanework::wgsl {

/// Resolves a compute entry point and its dependencies again, now with known override values, and lowers them
/// to IR. Throws what WebGPU calls pipeline-creation errors.
ir::Module build_kernel(std::shared_ptr<const Source> source, const ast::Module& syntax,
                        const ast::Decl& entry, const GivenValues& overrides, ir::Purpose purpose);

}  // namespace lanework::wgsl
