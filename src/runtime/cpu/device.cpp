#include <fmt/core.h>

#include <cstring>

#include "runtime/backend.h"
#include "runtime/cpu/compile.h"
#include "runtime/cpu/executable.h"
#include "runtime/cpu/host_target.h"
#include "runtime/cpu/plugin_loader.h"
#include "runtime/cpu/workers.h"

namespace lanework::cpu {
namespace {

/// LLVM is loaded only for a kernel that the cache lacks.
class Device : public runtime::Backend {
 public:
  std::string description() const override {
    return fmt::format("{}, {} cores, {} lanes, LLVM {}", toolchain().host_cpu(), core_count(),
                       vector_unit(host_).lanes, toolchain().version());
  }

  std::unique_ptr<runtime::Memory> allocate(uint64_t size) override {
    return runtime::allocate_on_host(size);
  }

  std::unique_ptr<runtime::Executable> compile(ir::Module module, const ir::CompileOptions& options,
                                               const runtime::ArtifactCache& cache) override {
    // An artifact is the layout and then an object file.
    const std::string artifact = cache(cache_key_, [&] {
      const CompiledKernel kernel =
          cpu::compile(std::move(module), options, host_, llvm::Toolchain::Output::Object);
      return std::string(reinterpret_cast<const char*>(&kernel.layout), sizeof kernel.layout) + kernel.code;
    });
    llvm::KernelLayout layout;
    std::memcpy(&layout, artifact.data(), sizeof layout);
    return std::make_unique<Executable>(std::string_view(artifact).substr(sizeof layout), layout);
  }

 private:
  llvm::Target host_ = host_target();
  std::string cache_key_ = fmt::format("{} {} {}", host_.triple, host_.features, toolchain_id());
};

}  // namespace
}  // namespace lanework::cpu

namespace lanework::runtime {

std::shared_ptr<Backend> open_cpu() { return std::make_shared<cpu::Device>(); }

std::string cpu_assembly(ir::Module module, const ir::CompileOptions& options) {
  return cpu::compile(std::move(module), options, cpu::host_target(), llvm::Toolchain::Output::Assembly).code;
}

}  // namespace lanework::runtime
