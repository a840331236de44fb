// Compiles a kernel ahead of time: every version that the JIT might come to, for each instruction set.
#include <fmt/format.h>

#include <algorithm>

#include "aot/embedded_files.h"
#include "aot/entry.h"
#include "aot/guesses.h"
#include "aot/header.h"
#include "aot/instruction_sets.h"
#include "aot/names.h"
#include "back/llvm/emit.h"
#include "base/wording.h"
#include "runtime/cpu/compile.h"
#include "runtime/cpu/plugin_loader.h"
#include "runtime/cpu/targets.h"
#include "runtime/state.h"

namespace lanework {
namespace aot {
namespace {

llvm::Target target_of(cpu::Features features) {
  llvm::Target target = cpu::target_with(features);
  if (target.cpu.empty()) target.cpu = "generic";
  return target;
}

class ObjectCompiler {
 public:
  ObjectCompiler(const runtime::Recipe& recipe, std::string name)
      : recipe_(recipe), name_(std::move(name)), guesses_(recipe.make_kernel()) {}

  void add(const InstructionSet& set) {
    for (const Facts facts : guesses_.all()) add(set, facts);
  }

  uint64_t scratch_bytes() const {
    uint64_t most = 0;
    for (const CompiledVariant& compiled : variants_) most = std::max(most, compiled.variant.thread_bytes());
    return most;
  }
  bool calls_math_library() const { return calls_math_library_; }

  std::string link(const Signature& signature, bool is_aarch64) {
    const llvm::Target baseline = target_of(is_aarch64 ? cpu::Features{cpu::feature::kNeon} : 0);
    parts_.insert(parts_.begin(),
                  {{emit_entry(name_, is_aarch64, signature, variants_, guesses_.parameters()), baseline},
                   {std::string(portable_bitcode()), baseline},
                   {std::string(is_aarch64 ? aarch64_bitcode() : x86_64_bitcode()), baseline}});
    return cpu::checked_by_llvm([&] { return cpu::toolchain().link(parts_, name_); });
  }

 private:
  /// A variant's versions as LLVM IR.
  struct Emitted {
    CompiledVariant compiled;
    std::vector<std::string> modules;

    /// The first line is left out, since it has the user's name for the function.
    bool holds(std::string_view text) const {
      return std::ranges::any_of(modules, [&](const std::string& one) {
        return one.find(text, one.find('\n')) != std::string::npos;
      });
    }
  };

  void add(const InstructionSet& set, Facts facts) {
    std::string prefix = fmt::format("{}.{}.", name_, set.name);
    if ((facts.zeros | facts.ones) != 0) prefix += fmt::format("guess{}.", facts.zeros);
    cpu::Features offered = 0;
    for (const Extension& extension : set.extensions) offered |= extension.feature;
    Emitted richest = emit(set.features | offered, facts, prefix);
    cpu::Features used = 0;
    for (const Extension& extension : set.extensions)
      used |= richest.holds(extension.use) ? extension.feature : 0;
    richest.compiled.variant.features = set.features | used;
    keep(std::move(richest));
    if (used != 0) keep(emit(set.features, facts, prefix + "plain."));
  }

  Emitted emit(cpu::Features features, Facts facts, const std::string& prefix) {
    ir::Module module = recipe_.make_kernel();
    guesses_.specialize(module, facts);
    const passes::CpuKernel kernel = passes::lower_for_cpu(std::move(module), recipe_.options,
                                                           cpu::vector_unit(cpu::target_with(features)));
    Emitted made{{{features, facts}, prefix}};
    const auto emit_version = [&](const passes::CpuVersion& version) {
      llvm::EmittedModule emitted = llvm::emit_version(kernel.source, version, prefix);
      calls_math_library_ |= emitted.calls_math_library;
      made.modules.push_back(std::move(emitted.text));
      return emitted.layout;
    };
    made.compiled.variant.usual = emit_version(kernel.usual());
    if (kernel.fast) made.compiled.variant.general = emit_version(kernel.general);
    return made;
  }

  void keep(Emitted emitted) {
    for (std::string& text : emitted.modules)
      parts_.push_back({std::move(text), target_of(emitted.compiled.variant.features)});
    variants_.push_back(std::move(emitted.compiled));
  }

  const runtime::Recipe& recipe_;
  std::string name_;
  Guesses guesses_;
  std::vector<CompiledVariant> variants_;
  std::vector<llvm::Part> parts_;
  bool calls_math_library_ = false;
};

}  // namespace
}  // namespace aot

Object Module::emit_object(const ObjectOptions& object, const KernelOptions& options) const {
  const ExitDelay delay;
  aot::check_function_name(object.name);
  const std::vector<aot::InstructionSet> sets = aot::instruction_sets(object.targets);
  if (aot::portable_bitcode().empty()) {
    throw Error(
        Error::Kind::Unavailable,
        "this lanework cannot write objects, since it was built without clang; install the clang of its "
        "LLVM, and build it again");
  }
  return runtime::reporting_errors(*state_->source, [&] {
    runtime::Recipe recipe = state_->recipe_for(*this, options);
    recipe.assume_handles(*this, options);
    const EntryPoint& entry = entry_points()[recipe.entry];
    const ir::Module kernel = recipe.make_whole_kernel();
    const aot::Signature signature(*this, entry, kernel, recipe.handles);
    aot::ObjectCompiler compiler(recipe, object.name);
    for (const aot::InstructionSet& set : sets) compiler.add(set);
    const aot::Summary summary{.name = object.name,
                               .source = name(),
                               .entry = entry.name,
                               .workgroup_size = kernel.workgroup_size,
                               .instruction_sets = names_of(sets),
                               .scratch_bytes = compiler.scratch_bytes(),
                               .calls_math_library = compiler.calls_math_library()};
    return Object{compiler.link(signature, sets.front().is_aarch64()), aot::emit_header(summary, signature)};
  });
}

}  // namespace lanework
