#include <fmt/format.h>

#include "runtime/backend.h"
#include "runtime/cpu/compile.h"
#include "runtime/cpu/executable.h"
#include "runtime/cpu/plugin_loader.h"
#include "runtime/cpu/targets.h"
#include "runtime/cpu/workers.h"

namespace lanework::cpu {
namespace {

class Device : public runtime::Backend {
 public:
  std::string description() const override {
    return fmt::format("{}, {} cores, {} lanes, LLVM {}", toolchain().host_cpu(), core_count(), lanes_,
                       toolchain().version());
  }

  uint32_t cores() const override { return worker_count(); }
  uint32_t lanes() const override { return lanes_; }
  bool has_bf16_dots() const override { return host_.has_bf16_dots; }

  std::unique_ptr<runtime::Memory> allocate(uint64_t size) override {
    return runtime::allocate_on_host(size);
  }

  void allow_drafts() override { drafting_.allow_in_bursts(); }

  std::unique_ptr<runtime::Executable> compile(ir::Module module, const ir::CompileOptions& options,
                                               const runtime::ArtifactCache& cache) override {
    return std::make_unique<Executable>(std::make_shared<Versions>(
        std::make_unique<VersionCompiler>(std::move(module), options, host_, cache_key_, cache),
        specializing_, drafting_));
  }

 private:
  llvm::Target host_ = host_target();
  Specializing specializing_ = specializing_from_environment();
  Drafting drafting_;
  uint32_t lanes_ = vector_unit(host_).lanes;
  std::string cache_key_ = fmt::format("{} {} {} {} {}", host_.triple, host_.features,
                                       host_.has_masked_halves, host_.has_bf16_dots, toolchain_id());
};

}  // namespace
}  // namespace lanework::cpu

namespace lanework::runtime {

std::shared_ptr<Backend> open_cpu() { return std::make_shared<cpu::Device>(); }

std::string cpu_assembly(ir::Module module, const ir::CompileOptions& options) {
  return cpu::assembly_of(std::move(module), options, cpu::host_target());
}

}  // namespace lanework::runtime
