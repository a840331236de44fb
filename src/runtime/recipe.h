#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "ir/options.h"
#include "ir/program.h"
#include "lanework/lanework.h"
#include "runtime/backend.h"

namespace lanework::runtime {

/// All that determines a kernel's code, apart from the device. The public API and the WebGPU device both make
/// and cache their kernels through it.
struct Recipe {
  std::shared_ptr<const Source> source;
  std::shared_ptr<const ir::Program> program;
  uint32_t entry = 0;
  ir::OverrideValues values;
  ir::CompileOptions options;
  ir::Handles handles;

  /// Validates a user's options against this program's module, and fills in `entry`, `values` and `options`.
  void apply(const Module& module, const KernelOptions& given);

  /// Fills in `handles` from the options that stand in for arguments.
  void assume_handles(const Module& module, const KernelOptions& given);

  /// The index of an override that the entry point uses, and that has neither a value nor a default.
  std::optional<uint32_t> missing_override() const;

  /// Makes the kernel as its front end leaves it. Throws a CompileError.
  ir::Module make_whole_kernel(ir::Purpose purpose = ir::Purpose::Running) const;
  /// The same, and lowers its textures for the handles.
  ir::Module make_kernel(ir::Purpose purpose = ir::Purpose::Running) const;

  /// Returns a key that two recipes for one source share exactly when they make the same kernel.
  std::string key() const;

  /// This recipe's entries in the user's kernel cache.
  ArtifactCache cache() const;
};

}  // namespace lanework::runtime
