#include "back/llvm/emit.h"

#include <algorithm>
#include <cstddef>

#include "back/llvm/version.h"
#include "passes/rewrite.h"

namespace lanework::llvm {
namespace {

constexpr std::string_view kAttributes =
    R"(nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" "probe-stack"="inline-asm")";

constexpr std::string_view kFast = "fast";

std::string header_of(std::string_view linkage, std::string_view name) {
  return fmt::format("define {} i1 @{}({}) noinline {}", linkage, name, kParameters, kAttributes);
}

/// Emits the KernelFunction, which divides a row of workgroups between the fast and general versions.
class Dispatcher {
 public:
  explicit Dispatcher(const passes::CpuKernel& kernel)
      : kernel_(kernel),
        merged_workgroups_(
            std::max(kernel.general.plan.merged_workgroups, kernel.usual().plan.merged_workgroups)) {}

  EmittedModule emit() {
    Code usual;
    KernelLayout layout = emit_version(usual, kernel_, kernel_.usual());
    layout.may_wait = passes::may_wait(kernel_.original) ? 1 : 0;
    code_.add_function(std::move(usual), header_of("private", kernel_.fast ? kFast : kGeneralSymbol));

    const Val first{kI32, "%first_x"};
    const Val end{kI32, "%end_x"};
    if (kernel_.fast) {
      code_.add_global(fmt::format("declare i1 @{}({})", kGeneralSymbol, kParameters));
      search(first, end);
    } else {
      run(kGeneralSymbol, kernel_.general, first, end);
    }
    code_.line("ret void");
    return {code_.finish(fmt::format("define void @{}({}) nounwind", kKernelSymbol, kParameters)), layout};
  }

 private:
  /// Calls a version. `first` and `end` are in units of the larger of the two versions' merge factors, and
  /// are rescaled to this version's.
  Val run(std::string_view name, const passes::CpuVersion& version, const Val& first, const Val& end) {
    const int64_t factor = version.plan.merged_workgroups;
    const Val count = code_.cast("zext", argument(code_, kI32, offsetof(KernelArguments, workgroups)), kI64);
    const Val limit = code_.binary("udiv", code_.binary("add", count, factor - 1), factor);
    const auto scaled = [&](const Val& x) {
      const Val wide = code_.binary("mul", code_.cast("zext", x, kI64), merged_workgroups_ / factor);
      return code_.cast("trunc", code_.intrinsic("umin", {wide, limit}), kI32).typed();
    };
    const std::string range = scaled(first) + ", " + scaled(end);
    return code_.value(kI1, "call i1 @{}(ptr %arguments, ptr %variables, ptr %kept, {}, i32 %y, i32 %z)",
                       name, range);
  }

  /// Tries the fast version on a run of workgroups, halving the run until the precondition holds. If it fails
  /// for a single workgroup, the general version gets a run whose length doubles on each consecutive failure,
  /// so that a precondition which never holds costs little.
  void search(const Val& first, const Val& end) {
    const Val position = code_.variable(kI32);
    const Val offered = code_.variable(kI32);
    const Val skipped = code_.variable(kI32);
    const Val one = constant(kI32, 1);
    const Code::Label top = code_.label();
    const Code::Label refused = code_.label();
    const Code::Label hopeless = code_.label();
    const Code::Label done = code_.label();
    const auto go_on = [&](const Val& from, const Val& offer, const Val& skip) {
      code_.store(from, position);
      code_.store(offer, offered);
      code_.store(skip, skipped);
      code_.branch(code_.compare("ne", from, end), top, done);
    };
    go_on(first, ones(kI32), one);

    code_.start(top);
    const Val from = code_.load(kI32, position);
    const Val left = code_.binary("sub", end, from);
    const Val offer = code_.intrinsic("umin", {code_.load(kI32, offered), left});
    const Val skip = code_.intrinsic("umin", {code_.load(kI32, skipped), left});
    code_.require(run(kFast, *kernel_.fast, from, code_.binary("add", from, offer)), refused);
    go_on(code_.binary("add", from, offer), offer, one);

    code_.start(refused);
    code_.require(code_.compare("ne", offer, 1), hopeless);
    go_on(from, code_.binary("lshr", offer, 1), skip);

    code_.start(hopeless);
    run(kGeneralSymbol, kernel_.general, from, code_.binary("add", from, skip));
    go_on(code_.binary("add", from, skip), ones(kI32), code_.intrinsic("uadd.sat", {skip, skip}));
    code_.start(done);
  }

  const passes::CpuKernel& kernel_;
  int64_t merged_workgroups_;
  Code code_;
};

}  // namespace

EmittedModule emit_kernel(const passes::CpuKernel& kernel) { return Dispatcher(kernel).emit(); }

EmittedModule emit_fallback(const passes::CpuKernel& kernel) {
  Code code;
  const KernelLayout layout = emit_version(code, kernel, kernel.general);
  return {code.finish(header_of("external", kGeneralSymbol)), layout};
}

KernelLayout for_both(KernelLayout usual, const KernelLayout& fallback) {
  for (const auto need :
       {&KernelLayout::variable_bytes, &KernelLayout::kept_bytes, &KernelLayout::stack_bytes,
        &KernelLayout::merged_workgroups, &KernelLayout::invocations}) {
    usual.*need = std::max(usual.*need, fallback.*need);
  }
  return usual;
}

}  // namespace lanework::llvm
