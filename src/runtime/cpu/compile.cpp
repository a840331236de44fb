#include "runtime/cpu/compile.h"

#include <fmt/format.h>

#include "back/llvm/emit.h"
#include "base/error.h"
#include "ir/dump.h"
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
  if (has("avx512f"))
    return {.lanes = 16,
            .registers = 32,
            .has_vnni = has("avx512vnni") && has("avx512vl"),
            .has_masked_halves = target.has_masked_halves,
            .has_bf16_dots = target.has_bf16_dots};
  return {.lanes = has("avx2") ? 8U : 4U, .registers = 16, .has_fma = has("fma"), .has_vnni = has("avxvnni")};
}

CompiledKernel compile(ir::Module module, const ir::CompileOptions& options, const llvm::Target& target,
                       llvm::Toolchain::Output output) {
  std::optional<passes::CpuKernel> kernel;
  // Load LLVM in parallel, since that takes as long as lowering most kernels.
  run_both(toolchain,
           [&] { kernel = passes::lower_for_cpu(std::move(module), options, vector_unit(target)); });

  const auto generate = [&](std::string_view file, const llvm::EmittedModule& emitted) -> CompiledKernel {
    try {
      return {emitted.layout, ir::compile_dumped(kernel->original, file, emitted.text, "LLVM", [&] {
                return toolchain().compile(emitted.text, target, output);
              })};
    } catch (const Error&) {
      throw;
    } catch (const std::runtime_error& failure) {
      internal_error(fmt::format("LLVM refused a kernel: {}", failure.what()));
    }
  };
  if (!kernel->fast) return generate("general.ll", llvm::emit_kernel(*kernel));
  CompiledKernel fast;
  CompiledKernel general;
  run_both([&] { fast = generate("fast.ll", llvm::emit_kernel(*kernel)); },
           [&] { general = generate("general.ll", llvm::emit_fallback(*kernel)); });
  return {llvm::for_both(fast.layout, general.layout), std::move(fast.code), std::move(general.code)};
}

std::string whole_assembly(const CompiledKernel& kernel) {
  std::string text = kernel.code;
  for (const char letter : kernel.general_code) {
    text += letter;
    if (text.ends_with(".L")) text += "general.";  // The two parts use the same local label names.
  }
  return text;
}

}  // namespace lanework::cpu
