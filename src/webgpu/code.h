#pragma once

#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "runtime/recipe.h"
#include "webgpu/object.h"

namespace lanework::check {
class Checker;
}

namespace lanework::webgpu {

/// An entry point with its constants, formats and samplers, and its machine code. The first thread that needs
/// the code compiles it.
class Code {
 public:
  std::shared_ptr<runtime::Backend> backend;
  runtime::Recipe recipe;
  /// Set if the shader takes `workgroup_index` or `global_invocation_index`, which must not overflow.
  std::optional<uint32_t> most_workgroups;
  std::shared_ptr<check::Checker> checker;  ///< Only under LANEWORK_CHECK.

  bool can_number(const std::array<uint32_t, 3>& workgroups) const {
    return !most_workgroups || 1.0 * workgroups[0] * workgroups[1] * workgroups[2] <= *most_workgroups;
  }
  /// Throws a Refusal if the constants make the shader invalid.
  ir::Module whole_kernel() const;
  /// The same, with its textures lowered.
  ir::Module kernel() const;
  /// Throws a Refusal if it cannot be compiled.
  const runtime::Executable& executable() const;

 private:
  mutable std::mutex mutex_;
  mutable std::unique_ptr<runtime::Executable> executable_;
  mutable std::optional<Refusal> failure_;
};

/// Compiles on another thread, unless the code is destroyed first. Then calls `done`, if given, with the
/// failure if there was one.
void compile_in_background(const std::shared_ptr<const Code>& code,
                           std::function<void(std::optional<Refusal>)> done = nullptr);

}  // namespace lanework::webgpu
