#pragma once

#include <memory>

#include "front/wgsl/resolver.h"
#include "ir/program.h"

namespace lanework::wgsl {

/// Resolves what a compute entry point reaches again, now that the overrides are known, and lowers it. Throws
/// what WebGPU calls pipeline-creation errors.
ir::Module build_kernel(std::shared_ptr<const Source> source, const ast::Module& syntax,
                        const ast::Decl& entry, const GivenValues& overrides, ir::Purpose purpose);

}  // namespace lanework::wgsl
