// The interp device. It runs the IR as the front end left it, so it is an oracle for every pass and back end.
#include <cfenv>
#include <utility>

#include "runtime/backend.h"
#include "runtime/interp/machine.h"
#include "runtime/interp/plan.h"

namespace lanework::interp {
namespace {

/// Undoes, while it lives, any flushing of subnormals or other rounding that the host program has set.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;

 private:
  std::fenv_t saved_{};
};

class InterpretedKernel final : public runtime::Executable {
 public:
  InterpretedKernel(ir::Module module, uint32_t subgroup_size)
      : module_(std::move(module)), plan_(make_plan(module_)), subgroup_size_(subgroup_size) {}

  runtime::Outcome run(const runtime::Dispatch& dispatch) const override {
    const DefaultFloatEnvironment environment;
    Machine machine(module_, plan_, subgroup_size_, dispatch);
    for (uint32_t z = 0; z < dispatch.workgroups[2]; ++z) {
      for (uint32_t y = 0; y < dispatch.workgroups[1]; ++y) {
        for (uint32_t x = 0; x < dispatch.workgroups[0]; ++x) {
          if (!machine.run_workgroup({x, y, z})) return {.finished = false};
        }
      }
    }
    return {};
  }

 private:
  ir::Module module_;
  Plan plan_;
  uint32_t subgroup_size_;
};

class Interpreter final : public runtime::Backend {
 public:
  std::string description() const override { return "the reference interpreter, on one thread"; }

  std::unique_ptr<runtime::Memory> allocate(uint64_t size) override {
    return runtime::allocate_on_host(size);
  }

  std::unique_ptr<runtime::Executable> compile(ir::Module module, const ir::CompileOptions& options,
                                               const runtime::ArtifactCache& /*cache*/) override {
    return std::make_unique<InterpretedKernel>(std::move(module), options.subgroup_size);
  }
};

}  // namespace
}  // namespace lanework::interp

namespace lanework::runtime {

std::shared_ptr<Backend> open_interp() { return std::make_shared<interp::Interpreter>(); }

}  // namespace lanework::runtime
