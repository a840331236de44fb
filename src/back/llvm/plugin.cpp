// The only file that includes LLVM. Apart from one function, it uses only the C API.
#include <llvm-c/Analysis.h>
#include <llvm-c/Comdat.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Linker.h>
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
  for (LLVMValueRef function : definitions_in(module)) {
    LLVMAddTargetDependentFunctionAttr(function, "target-cpu", "generic");
    LLVMAddTargetDependentFunctionAttr(function, "target-features", target.features.c_str());
    LLVMAddTargetDependentFunctionAttr(function, "tune-cpu", cpu.c_str());
  }
  return machine;
}

void verify(LLVMModuleRef module) {
  check_message([&](char** message) { return LLVMVerifyModule(module, LLVMReturnStatusAction, message); });
}

std::string generate(LLVMModuleRef module, const Machine& machine, LLVMCodeGenFileType type) {
  LLVMMemoryBufferRef emitted = nullptr;
  check_message([&](char** message) {
    return LLVMTargetMachineEmitToMemoryBuffer(machine.get(), module, type, message, &emitted);
  });
  const Owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer> buffer(emitted);
  return {LLVMGetBufferStart(emitted), LLVMGetBufferSize(emitted)};
}

/// Calls `work` with a new context, which owns the modules that are parsed in it.
template <typename Work>
std::string with_context(const Work& work) {
  Owned<LLVMContextRef, LLVMContextDispose> context(LLVMContextCreate());
  try {
    return work(context.get());
  } catch (const std::bad_alloc&) {
    std::ignore = context.release();  // It is inconsistent now, and freeing it would crash.
    throw;
  }
}

/// Has the code generator treat a module's functions as it would without optimisation.
void skip_optimisation(LLVMModuleRef module) {
  for (const std::string_view name : {"noinline", "optnone"}) {
    LLVMAttributeRef attribute = LLVMCreateEnumAttribute(
        LLVMGetModuleContext(module), LLVMGetEnumAttributeKindForName(name.data(), name.size()), 0);
    for (LLVMValueRef function : definitions_in(module))
      LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute);
  }
}

/// Without this, an object would turn off control-flow protection for the whole program that links it.
void protect_control_flow(LLVMModuleRef module, const Target& target) {
  const auto set = [&](std::string_view flag) {
    LLVMValueRef one = LLVMConstInt(LLVMInt32TypeInContext(LLVMGetModuleContext(module)), 1, 0);
    LLVMAddModuleFlag(module, LLVMModuleFlagBehaviorOverride, flag.data(), flag.size(),
                      LLVMValueAsMetadata(one));
  };
  if (target.triple.starts_with("x86")) {
    set("cf-protection-branch");
    set("cf-protection-return");
    return;
  }
  set("branch-target-enforcement");
  for (LLVMValueRef function : definitions_in(module))
    LLVMAddTargetDependentFunctionAttr(function, "branch-target-enforcement", "");
}

void make_local(LLVMModuleRef module, std::string_view exported) {
  const auto hide = [&](LLVMValueRef global) {
    size_t length = 0;
    const char* name = LLVMGetValueName2(global, &length);
    const LLVMLinkage linkage = LLVMGetLinkage(global);
    if (linkage == LLVMAppendingLinkage || std::string_view(name, length) == exported) return;
    if (!LLVMIsAGlobalAlias(global)) LLVMSetComdat(global, nullptr);
    if (linkage != LLVMPrivateLinkage) LLVMSetLinkage(global, LLVMInternalLinkage);
    LLVMSetUnnamedAddress(global, LLVMGlobalUnnamedAddr);  // So that equal tables can merge.
  };
  std::ranges::for_each(definitions_in(module), hide);
  for (auto* global = LLVMGetFirstGlobal(module); global; global = LLVMGetNextGlobal(global)) {
    if (!LLVMIsDeclaration(global)) hide(global);
  }
  for (auto* alias = LLVMGetFirstGlobalAlias(module); alias; alias = LLVMGetNextGlobalAlias(alias))
    hide(alias);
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
    LLVMInitializeAArch64AsmParser();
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
    return with_context([&](LLVMContextRef context) {
      LLVMModuleRef module = parse(context, text);
      verify(module);
      const Effort& effort = output == Output::Draft ? kEfforts.back() : effort_for(module);
      const Machine machine = machine_for(module, target, effort.level);
      run_passes(module, effort.passes, machine.get());
      return generate(module, machine, output == Output::Assembly ? LLVMAssemblyFile : LLVMObjectFile);
    });
  }

  std::string link(std::span<const Part> parts, const std::string& exported) const override {
    return with_context([&](LLVMContextRef context) {
      LLVMModuleRef whole = LLVMModuleCreateWithNameInContext(exported.c_str(), context);
      const Machine machine = machine_for(whole, parts.front().target, LLVMCodeGenLevelDefault);
      for (const Part& part : parts) {
        LLVMModuleRef module = parse(context, part.code);
        verify(module);
        const Effort& effort = effort_for(module);
        const Machine own = machine_for(module, part.target, effort.level);
        if (!part.code.starts_with("BC")) run_passes(module, effort.passes, own.get());
        if (effort.level == LLVMCodeGenLevelNone) skip_optimisation(module);
        if (LLVMLinkModules2(whole, module)) throw std::runtime_error("the parts of an object do not link");
      }
      make_local(whole, exported);
      protect_control_flow(whole, parts.front().target);
      run_passes(whole, "globaldce,constmerge", machine.get());
      return generate(whole, machine, LLVMObjectFile);
    });
  }
};

}  // namespace
}  // namespace lanework::llvm

const lanework::llvm::Toolchain* lanework_llvm_toolchain() {
  static const lanework::llvm::LlvmToolchain toolchain;
  return &toolchain;
}
