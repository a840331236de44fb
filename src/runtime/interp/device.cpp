// The interp device. It runs the IR as the front end left it, so it is an oracle for every pass and back end.
#include <utility>

#include "runtime/backend.h"
#include "runtime/interp/machine.h"
#include "runtime/interp/plan.h"
#include "runtime/interp/tile_machine.h"

namespace lanework::interp {
namespace {

class InterpretedKernel final : public runtime::Executable {
 public:
  InterpretedKernel(ir::Module module, uint32_t subgroup_size)
      : module_(std::move(module)), plan_(make_plan(module_)), subgroup_size_(subgroup_size) {}

  runtime::Outcome run(const runtime::Dispatch& dispatch) const override {
    return Machine(module_, plan_, subgroup_size_, dispatch, nullptr).run();
  }

 private:
  ir::Module module_;
  Plan plan_;
  uint32_t subgroup_size_;
};

class InterpretedTileKernel final : public runtime::Executable {
 public:
  explicit InterpretedTileKernel(ir::Module module) : module_(std::move(module)) {}

  runtime::Outcome run(const runtime::Dispatch& dispatch) const override {
    TileObserver nobody;
    return run_tiles(module_, dispatch, nobody);
  }

 private:
  ir::Module module_;
};

class Interpreter final : public runtime::Backend {
 public:
  std::string description() const override { return "the reference interpreter, on one thread"; }
  bool optimises() const override { return false; }

  std::unique_ptr<runtime::Memory> allocate(uint64_t size) override {
    return runtime::allocate_on_host(size);
  }

  std::unique_ptr<runtime::Executable> compile(ir::Module module, const ir::CompileOptions& options,
                                               const runtime::ArtifactCache& /*cache*/) override {
    if (module.has_tiles()) return std::make_unique<InterpretedTileKernel>(std::move(module));
    return std::make_unique<InterpretedKernel>(std::move(module), options.subgroup_size);
  }
};

}  // namespace

runtime::Outcome observe(const ir::Module& module, uint32_t subgroup_size, const runtime::Dispatch& dispatch,
                         Observer& observer) {
  const Plan plan = make_plan(module, &observer);
  return Machine(module, plan, subgroup_size, dispatch, &observer).run();
}

}  // namespace lanework::interp

namespace lanework::runtime {

std::shared_ptr<Backend> open_interp() { return std::make_shared<interp::Interpreter>(); }

}  // namespace lanework::runtime
