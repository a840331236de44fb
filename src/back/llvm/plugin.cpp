// The only file that includes LLVM. Apart from one function, it uses only the C API.
#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Support/ErrorHandling.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <vector>

#include "back/llvm/toolchain.h"

namespace lanework::llvm {
namespace {

/// The optimisation pipeline for functions up to a given number of basic blocks and instructions. LLVM's
/// passes take superlinear time, so larger functions get fewer. The input is already inlined, unrolled and
/// vectorised.
struct Effort {
  size_t blocks;
  size_t instructions;
  const char* passes;
  LLVMCodeGenOptLevel level;
};

constexpr std::array kEfforts{
    Effort{
        1000, 30'000,
        "function(mem2reg,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,jump-threading,simplifycfg,"
        "loop-mssa(loop-rotate,licm),early-cse<memssa>,instcombine<no-verify-fixpoint>,adce,simplifycfg)",
        LLVMCodeGenLevelDefault},
    Effort{2500, 80'000, "function(mem2reg,early-cse,simplifycfg,adce)", LLVMCodeGenLevelLess},
    Effort{SIZE_MAX, SIZE_MAX, "function(early-cse)", LLVMCodeGenLevelNone},
};

/// Estimates the number of machine instructions: one on a wide vector is split into several.
size_t weight_of(LLVMValueRef inst) {
  LLVMTypeRef type = LLVMTypeOf(inst);
  return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? (LLVMGetVectorSize(type) + 7) / 8 : 1;
}

const Effort* effort_for(LLVMValueRef function) {
  const size_t blocks = LLVMCountBasicBlocks(function);
  size_t instructions = 0;
  for (auto* block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block)) {
    for (auto* inst = LLVMGetFirstInstruction(block); inst; inst = LLVMGetNextInstruction(inst)) {
      instructions += weight_of(inst);
    }
  }
  return std::ranges::find_if(kEfforts, [&](const Effort& effort) {
    return blocks <= effort.blocks && instructions <= effort.instructions;
  });
}

std::vector<LLVMValueRef> definitions_in(LLVMModuleRef module) {
  std::vector<LLVMValueRef> definitions;
  for (auto* function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function)) {
    if (!LLVMIsDeclaration(function)) definitions.push_back(function);
  }
  return definitions;
}

/// Returns the effort for the module's largest function.
const Effort& effort_for(LLVMModuleRef module) {
  const Effort* least = kEfforts.data();
  for (LLVMValueRef function : definitions_in(module)) least = std::max(least, effort_for(function));
  return *least;
}

template <typename Handle, auto kDispose>
using Owned =
    std::unique_ptr<std::remove_pointer_t<Handle>, decltype([](Handle handle) { kDispose(handle); })>;

std::string take(char* message) {
  std::string text = message ? message : "";
  LLVMDisposeMessage(message);
  return text;
}

void check(LLVMErrorRef error) {
  if (!error) return;
  const Owned<char*, LLVMDisposeErrorMessage> message(LLVMGetErrorMessage(error));
  throw std::runtime_error(message.get());
}

/// Calls a function that reports failure by its result and a message.
template <typename Call>
void check_message(Call call) {
  char* message = nullptr;
  const bool failed = call(&message);
  const std::string text = take(message);
  if (failed) throw std::runtime_error(text);
}

LLVMModuleRef parse(LLVMContextRef context, const std::string& text) {
  LLVMModuleRef module = nullptr;
  check_message([&](char** message) {
    LLVMMemoryBufferRef source =
        LLVMCreateMemoryBufferWithMemoryRange(text.c_str(), text.size(), "kernel", 1);
    return LLVMParseIRInContext(context, source, &module, message);
  });
  return module;
}

void run_passes(LLVMModuleRef module, const char* passes, LLVMTargetMachineRef machine) {
  const Owned<LLVMPassBuilderOptionsRef, LLVMDisposePassBuilderOptions> options(
      LLVMCreatePassBuilderOptions());
  check(LLVMRunPasses(module, passes, machine, options.get()));
}

using Machine = Owned<LLVMTargetMachineRef, LLVMDisposeTargetMachine>;

/// Creates a target machine, and sets the module's triple, data layout and tuning to match.
Machine machine_for(LLVMModuleRef module, const Target& target, LLVMCodeGenOptLevel level) {
  const char* triple = target.triple.c_str();
  LLVMTargetRef architecture = nullptr;
  check_message([&](char** message) { return LLVMGetTargetFromTriple(triple, &architecture, message); });
  Machine machine(LLVMCreateTargetMachine(architecture, triple, "generic", target.features.c_str(), level,
                                          LLVMRelocPIC, LLVMCodeModelSmall));
  const Owned<LLVMTargetDataRef, LLVMDisposeTargetData> layout(LLVMCreateTargetDataLayout(machine.get()));
  LLVMSetTarget(module, triple);
  LLVMSetModuleDataLayout(module, layout.get());
  const std::string cpu = target.cpu.empty() ? take(LLVMGetHostCPUName()) : target.cpu;
  for (LLVMValueRef function : definitions_in(module))
    LLVMAddTargetDependentFunctionAttr(function, "tune-cpu", cpu.c_str());
  return machine;
}

class LlvmToolchain : public Toolchain {
 public:
  LlvmToolchain() {
    // By default LLVM aborts when out of memory. Throwing leaks what LLVM held, which is the lesser harm.
    ::llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
  }

  std::string version() const override {
    unsigned major = 0;
    unsigned minor = 0;
    unsigned patch = 0;
    LLVMGetVersion(&major, &minor, &patch);
    return std::to_string(major) + "." + std::to_string(minor) + "." + std::to_string(patch);
  }

  std::string host_cpu() const override { return take(LLVMGetHostCPUName()); }

  std::string compile(const std::string& text, const Target& target, Output output) const override {
    Owned<LLVMContextRef, LLVMContextDispose> context(LLVMContextCreate());
    try {
      return compile_module(parse(context.get(), text), target, output);  // The context owns the module.
    } catch (const std::bad_alloc&) {
      std::ignore = context.release();  // It is inconsistent now, and freeing it would crash.
      throw;
    }
  }

 private:
  static std::string compile_module(LLVMModuleRef module, const Target& target, Output output) {
    check_message([&](char** message) { return LLVMVerifyModule(module, LLVMReturnStatusAction, message); });
    const Effort& effort = output == Output::Draft ? kEfforts.back() : effort_for(module);
    const Machine machine = machine_for(module, target, effort.level);
    run_passes(module, effort.passes, machine.get());

    LLVMMemoryBufferRef emitted = nullptr;
    check_message([&](char** message) {
      const LLVMCodeGenFileType type = output == Output::Assembly ? LLVMAssemblyFile : LLVMObjectFile;
      return LLVMTargetMachineEmitToMemoryBuffer(machine.get(), module, type, message, &emitted);
    });
    const Owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer> buffer(emitted);
    return {LLVMGetBufferStart(emitted), LLVMGetBufferSize(emitted)};
  }
};

}  // namespace
}  // namespace lanework::llvm

const lanework::llvm::Toolchain* lanework_llvm_toolchain() {
  static const lanework::llvm::LlvmToolchain toolchain;
  return &toolchain;
}
