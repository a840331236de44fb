#include <fmt/format.h>

#include <cstring>

#include "runtime/backend.h"
#include "runtime/cpu/compile.h"
#include "runtime/cpu/executable.h"
#include "runtime/cpu/host_target.h"
#include "runtime/cpu/plugin_loader.h"
#include "runtime/cpu/workers.h"

namespace lanework::cpu {
namespace {

/// The start of a cache entry. The object files `code` and `general_code` follow it.
struct ArtifactHeader {
  llvm::KernelLayout layout;
  uint64_t code_bytes = 0;
};

std::string to_artifact(const CompiledKernel& kernel) {
  const ArtifactHeader header{kernel.layout, kernel.code.size()};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + kernel.code +
         kernel.general_code;
}

CompiledKernel from_artifact(const std::string& artifact) {
  ArtifactHeader header;
  std::memcpy(&header, artifact.data(), sizeof header);
  return {header.layout, artifact.substr(sizeof header, header.code_bytes),
          artifact.substr(sizeof header + header.code_bytes)};
}

/// LLVM is loaded only for a kernel that the cache lacks.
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

  std::unique_ptr<runtime::Executable> compile(ir::Module module, const ir::CompileOptions& options,
                                               const runtime::ArtifactCache& cache) override {
    const std::string artifact = cache(cache_key_, [&] {
      return to_artifact(cpu::compile(std::move(module), options, host_, llvm::Toolchain::Output::Object));
    });
    return std::make_unique<Executable>(from_artifact(artifact));
  }

 private:
  llvm::Target host_ = host_target();
  uint32_t lanes_ = vector_unit(host_).lanes;
  std::string cache_key_ = fmt::format("{} {} {} {} {}", host_.triple, host_.features,
                                       host_.has_masked_halves, host_.has_bf16_dots, toolchain_id());
};

}  // namespace
}  // namespace lanework::cpu

namespace lanework::runtime {

std::shared_ptr<Backend> open_cpu() { return std::make_shared<cpu::Device>(); }

std::string cpu_assembly(ir::Module module, const ir::CompileOptions& options) {
  return cpu::whole_assembly(
      cpu::compile(std::move(module), options, cpu::host_target(), llvm::Toolchain::Output::Assembly));
}

}  // namespace lanework::runtime
