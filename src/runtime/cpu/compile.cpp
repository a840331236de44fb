#include "runtime/cpu/compile.h"

#include <fmt/core.h>

#include "back/llvm/emit.h"
#include "base/error.h"
#include "passes/lower.h"
#include "runtime/cpu/plugin_loader.h"

namespace lanework::cpu {

passes::VectorUnit vector_unit(const llvm::Target& target) {
  const std::string features = target.features + ",";
  const auto has = [&](std::string_view name) {
    return features.find(fmt::format("+{},", name)) != std::string::npos;
  };
  if (!target.triple.starts_with("x86")) return {.lanes = 4, .registers = 32};
  if (has("avx512f")) return {.lanes = 16, .registers = 32};
  return {.lanes = has("avx2") ? 8U : 4U, .registers = 16, .has_fma = has("fma")};
}

CompiledKernel compile(ir::Module module, const ir::CompileOptions& options, const llvm::Target& target,
                       llvm::Toolchain::Output output) {
  const llvm::Toolchain& llvm = toolchain();
  const llvm::EmittedKernel kernel =
      llvm::emit(passes::lower_for_cpu(std::move(module), options, vector_unit(target)));
  try {
    return {kernel.layout, llvm.compile(kernel.text, target, output)};
  } catch (const std::runtime_error& failure) {
    internal_error(fmt::format("LLVM refused a kernel: {}", failure.what()));
  }
}

}  // namespace lanework::cpu
