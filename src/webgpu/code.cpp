#include "webgpu/code.h"

#include "base/process_exit.h"
#include "runtime/profile.h"
#include "webgpu/device.h"
#include "webgpu/shutdown.h"

namespace lanework::webgpu {
namespace {

ir::Module make(const runtime::Recipe& recipe, bool is_whole) try {
  ir::Module made = is_whole ? recipe.make_whole_kernel() : recipe.make_kernel();
  made.source = recipe.source;  // It may have the pipeline's label.
  return made;
} catch (const CompileError& error) {
  throw Refusal{render(error.diagnostic, *recipe.source)};
}

}  // namespace

ir::Module Code::whole_kernel() const { return make(recipe, true); }

ir::Module Code::kernel() const { return make(recipe, false); }

const runtime::Executable& Code::executable() const {
  const std::lock_guard lock(mutex_);
  if (failure_) throw Refusal(*failure_);
  if (executable_) return *executable_;
  try {
    require(!is_exiting(), "the process is exiting");
    const ExitDelay delay;
    return *(executable_ = runtime::compile_profiled(*backend, kernel(), recipe.options, recipe.cache()));
  } catch (const CompileError& error) {
    failure_ = {render(error.diagnostic, *recipe.source), WGPUErrorType_Internal};
  } catch (...) {
    failure_ = {current_refusal().message, WGPUErrorType_Internal};
  }
  throw Refusal(*failure_);
}

void compile_in_background(const std::shared_ptr<const Code>& code,
                           std::function<void(std::optional<Refusal>)> done) {
  compilers().post([weak = std::weak_ptr(code), then = std::move(done)] {
    std::optional<Refusal> failure;
    try {
      if (const auto wanted = weak.lock()) wanted->executable();
    } catch (const Refusal& refusal) {
      failure = refusal;
    }
    if (then && !is_exiting()) then(std::move(failure));
  });
}

}  // namespace lanework::webgpu
