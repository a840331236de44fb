#include "runtime/cpu/compile.h"

#include <fmt/core.h>

#include "back/llvm/emit.h"
#include "base/error.h"
#include "passes/cpu/lower.h"
#include "runtime/cpu/plugin_loader.h"
#include "runtime/cpu/workers.h"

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
  llvm::EmittedKernel emitted;
  bool has_two_versions = false;
  const auto lower = [&] {
    const passes::CpuKernel kernel = passes::lower_for_cpu(std::move(module), options, vector_unit(target));
    has_two_versions = kernel.fast.has_value();
    emitted = llvm::emit(kernel);
  };
  run_both(toolchain, lower);  // LLVM takes as long to load as most kernels take to lower.

  const auto generate = [&](llvm::Part part) {
    try {
      return toolchain().compile(emitted.text, part, target, output);
    } catch (const std::runtime_error& failure) {
      internal_error(fmt::format("LLVM refused a kernel: {}", failure.what()));
    }
  };
  if (!has_two_versions) return {emitted.layout, generate({llvm::kKernelSymbol})};
  CompiledKernel compiled{emitted.layout};
  run_both([&] { compiled.code = generate({llvm::kKernelSymbol, llvm::kGeneralSymbol}); },
           [&] { compiled.general_code = generate({llvm::kGeneralSymbol}); });
  return compiled;
}

std::string whole_assembly(const CompiledKernel& kernel) {
  std::string text = kernel.code;
  for (const char letter : kernel.general_code) {
    text += letter;
    if (text.ends_with(".L")) text += "general.";  // The parts number their labels alike.
  }
  return text;
}

}  // namespace lanework::cpu
