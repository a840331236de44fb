#include <fmt/core.h>

#include <cstring>

#include "base/error.h"
#include "runtime/backend.h"
#include "runtime/build_id.h"
#include "runtime/cpu/compile.h"
#include "runtime/cpu/executable.h"
#include "runtime/cpu/plugin_loader.h"
#include "runtime/cpu/workers.h"

namespace lanework::cpu {
namespace {

llvm::Target host_target() { return without_avx512(toolchain().host()); }

class Device : public runtime::Backend {
 public:
  Device() : llvm_(toolchain()), host_(host_target()) {}

  std::string description() const override {
    return fmt::format("{}, {} cores, {} lanes, LLVM {}", host_.cpu, core_count(), vector_unit(host_).lanes,
                       llvm_.version());
  }

  std::unique_ptr<runtime::Memory> allocate(uint64_t size) override {
    return runtime::allocate_on_host(size);
  }

  std::unique_ptr<runtime::Executable> compile(ir::Module module, const ir::CompileOptions& options,
                                               const runtime::ArtifactCache& cache) override {
    const std::string target = fmt::format("{} {} {} LLVM {} {}", host_.triple, host_.cpu, host_.features,
                                           llvm_.version(), runtime::build_id(&llvm_));
    // An artifact is the layout and then an object file.
    const std::string artifact = cache(target, [&] {
      const CompiledKernel kernel =
          cpu::compile(std::move(module), options, host_, llvm::Toolchain::Output::Object);
      return std::string(reinterpret_cast<const char*>(&kernel.layout), sizeof kernel.layout) + kernel.code;
    });
    llvm::KernelLayout layout;
    std::memcpy(&layout, artifact.data(), sizeof layout);
    try {
      return std::make_unique<Executable>(llvm_.load(std::string_view(artifact).substr(sizeof layout)),
                                          layout);
    } catch (const std::runtime_error& failure) {
      throw Error(Error::Kind::Unavailable,
                  fmt::format("cannot load the kernel's machine code: {}", failure.what()));
    }
  }

 private:
  const llvm::Toolchain& llvm_;
  llvm::Target host_;
};

}  // namespace
}  // namespace lanework::cpu

namespace lanework::runtime {

std::shared_ptr<Backend> open_cpu() { return std::make_shared<cpu::Device>(); }

std::string cpu_assembly(ir::Module module, const ir::CompileOptions& options) {
  return cpu::compile(std::move(module), options, cpu::host_target(), llvm::Toolchain::Output::Assembly).code;
}

}  // namespace lanework::runtime
