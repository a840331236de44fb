// The only file that sees LLVM, and only its C API.
#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>
#include <type_traits>

#include "back/llvm/toolchain.h"

namespace lanework::llvm {
namespace {

/// How hard LLVM works on a function of up to so many blocks and instructions. Its passes take more than
/// linear time, so larger functions get fewer. Inlining, unrolling and vectorising are done already.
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

/// An instruction on a wide vector becomes several.
size_t weight_of(LLVMValueRef inst) {
  LLVMTypeRef type = LLVMTypeOf(inst);
  return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? (LLVMGetVectorSize(type) + 7) / 8 : 1;
}

const Effort& effort_for(LLVMValueRef function) {
  const size_t blocks = LLVMCountBasicBlocks(function);
  size_t instructions = 0;
  for (auto* block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block)) {
    for (auto* inst = LLVMGetFirstInstruction(block); inst; inst = LLVMGetNextInstruction(inst)) {
      instructions += weight_of(inst);
    }
  }
  return *std::ranges::find_if(kEfforts, [&](const Effort& effort) {
    return blocks <= effort.blocks && instructions <= effort.instructions;
  });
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

void tune(LLVMModuleRef module, const std::string& cpu) {
  for (auto* function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function)) {
    if (!LLVMIsDeclaration(function)) LLVMAddTargetDependentFunctionAttr(function, "tune-cpu", cpu.c_str());
  }
}

class LlvmToolchain : public Toolchain {
 public:
  LlvmToolchain() {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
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
    const Owned<LLVMContextRef, LLVMContextDispose> context(LLVMContextCreate());
    LLVMModuleRef module = nullptr;  // The context owns it.
    check_message([&](char** message) {
      LLVMMemoryBufferRef source =
          LLVMCreateMemoryBufferWithMemoryRange(text.c_str(), text.size(), "kernel", 1);
      return LLVMParseIRInContext(context.get(), source, &module, message);
    });
    check_message([&](char** message) { return LLVMVerifyModule(module, LLVMReturnStatusAction, message); });
    const Effort& effort = effort_for(LLVMGetNamedFunction(module, "general"));

    LLVMTargetRef architecture = nullptr;
    check_message([&](char** message) {
      return LLVMGetTargetFromTriple(target.triple.c_str(), &architecture, message);
    });
    const Owned<LLVMTargetMachineRef, LLVMDisposeTargetMachine> machine(
        LLVMCreateTargetMachine(architecture, target.triple.c_str(), "generic", target.features.c_str(),
                                effort.level, LLVMRelocPIC, LLVMCodeModelSmall));
    const Owned<LLVMTargetDataRef, LLVMDisposeTargetData> layout(LLVMCreateTargetDataLayout(machine.get()));
    LLVMSetTarget(module, target.triple.c_str());
    LLVMSetModuleDataLayout(module, layout.get());
    tune(module, target.cpu.empty() ? host_cpu() : target.cpu);

    const Owned<LLVMPassBuilderOptionsRef, LLVMDisposePassBuilderOptions> options(
        LLVMCreatePassBuilderOptions());
    check(LLVMRunPasses(module, effort.passes, machine.get(), options.get()));

    LLVMMemoryBufferRef emitted = nullptr;
    check_message([&](char** message) {
      const LLVMCodeGenFileType type = output == Output::Object ? LLVMObjectFile : LLVMAssemblyFile;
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
