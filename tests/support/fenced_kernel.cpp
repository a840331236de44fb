#include "support/fenced_kernel.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <stdexcept>

#include "front/hlsl/hlsl.h"
#include "front/wgsl/wgsl.h"
#include "ir/parser.h"
#include "runtime/cpu/targets.h"
#include "runtime/deadline.h"
#include "runtime/recipe.h"

namespace lanework::test {
namespace {

constexpr size_t kFenceBytes = 4096;
constexpr std::byte kFence{0xA5};
constexpr std::chrono::seconds kTimeout{20};

constexpr const char* kPoisoner = R"(
  @group(0) @binding(0) var<storage, read_write> seen: array<u32>;
  var<workgroup> common_words: array<u32, 16384>;
  @compute @workgroup_size(1024) fn main(@builtin(local_invocation_index) lane: u32) {
    var own: array<u32, 512>;
    for (var i = lane; i < 16384; i += 1024) { common_words[i] = 0x7B7B7B7B; }
    for (var i = 0u; i < 512 + seen[0]; i++) { own[i] = 0x7B7B7B7B; }
    workgroupBarrier();
    if own[lane % 512 + seen[0]] != common_words[lane + seen[0]] { seen[1] = 1; }
  })";

/// Returns `make()`, called with LANEWORK_MAX_ISA set to `name`.
template <typename Make>
auto with_instruction_set(const std::string& name, Make make) {
  const char* old = std::getenv("LANEWORK_MAX_ISA");
  const std::string before = old ? old : "";
  setenv("LANEWORK_MAX_ISA", name.c_str(), 1);
  auto made = make();
  setenv("LANEWORK_MAX_ISA", before.c_str(), 1);
  return made;
}

runtime::Backend& backend_of(const std::string& device) {
  static std::map<std::string, std::shared_ptr<runtime::Backend>> opened;
  std::shared_ptr<runtime::Backend>& backend = opened[device];
  if (!backend) {
    backend = device.starts_with("cpu:") ? with_instruction_set(device.substr(4), runtime::open_cpu)
              : device == "cpu"          ? runtime::open_cpu()
              : device == "cuda"         ? runtime::open_cuda()
                                         : runtime::open_interp();
  }
  return *backend;
}

/// Fills the GPU's workgroup and private memory with garbage, using enough workgroups to reach every
/// multiprocessor.
void poison(runtime::Backend& gpu) {
  static const auto* poisoner =
      gpu.compile(read_program(kPoisoner)->make_kernel(0, {}), {}, runtime::no_cache).release();
  static const auto* seen = gpu.allocate(16).release();
  const runtime::BoundBuffer buffer{seen->address(), 16};
  const std::atomic<bool> cancelled = false;
  poisoner->run({.workgroups = {512, 1, 1}, .buffers = {&buffer, 1}, .cancelled = &cancelled});
}

bool is_intact(const runtime::Memory& memory, uint64_t offset) {
  Bytes fence(kFenceBytes);
  memory.read(offset, fence);
  return std::ranges::all_of(fence, [](std::byte byte) { return byte == kFence; });
}

std::unique_ptr<runtime::Memory> between_fences(runtime::Backend& backend, const Bytes& contents) {
  const Bytes fence(kFenceBytes, kFence);
  std::unique_ptr<runtime::Memory> memory = backend.allocate(contents.size() + 2 * kFenceBytes);
  memory->write(0, fence);
  memory->write(kFenceBytes, contents);
  memory->write(kFenceBytes + contents.size(), fence);
  return memory;
}

}  // namespace

bool is_hlsl(const std::string& source) { return source.find("[numthreads(") != std::string::npos; }

std::shared_ptr<const ir::Program> read_program(const std::string& source) {
  if (is_hlsl(source)) return hlsl::read(hlsl::preprocess("test", source, {}));
  return wgsl::read(std::make_shared<Source>("test", source));
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const char* name : {"sse2", "avx2", "avx512"}) {
    if (seen.insert(with_instruction_set(name, cpu::host_target).features).second)
      names.insert(names.begin(), name);
  }
  return names;
}

FencedKernel::FencedKernel(const std::string& device, const std::string& source,
                           const ir::CompileOptions& options)
    : backend_(backend_of(device)), program_(source.starts_with("// IR") ? nullptr : read_program(source)) {
  const auto make = [program = program_, source](const ir::Handles& handles) {
    return program ? runtime::Recipe{.program = program, .handles = handles}.make_kernel()
                   : ir::parse(std::make_shared<Source>("test", source));
  };
  ir::Module kernel = make({});
  for (const ir::Variable* buffer : kernel.buffers())
    slots_.push_back({std::string(buffer->name), buffer->writable});
  variants_ =
      std::make_unique<runtime::Variants>(backend_, std::move(kernel), make, options, runtime::no_cache);
}

Buffers FencedKernel::run(Buffers buffers, Workgroups workgroups, uint32_t threads,
                          const Views& views) const {
  std::map<std::string, std::unique_ptr<runtime::Memory>> memories;
  std::set<std::string> writable;
  std::vector<runtime::BoundBuffer> bound;
  for (const Slot& slot : slots_) {
    const auto [owner, offset] = views.contains(slot.name) ? views.at(slot.name) : View{slot.name};
    std::unique_ptr<runtime::Memory>& memory = memories[owner];
    if (!memory) memory = between_fences(backend_, buffers.at(owner));
    if (slot.writable) writable.insert(owner);
    bound.push_back({static_cast<std::byte*>(memory->address()) + kFenceBytes + offset,
                     buffers.at(owner).size() - offset});
  }

  const runtime::Variants::Key key = variants_->key_for({.buffers = bound});
  const runtime::Executable* known = variants_->find(key);
  const runtime::Executable& executable = known ? *known : *variants_->compile(key);
  if (!backend_.is_on_host()) poison(backend_);
  std::atomic<bool> cancelled = false;
  const runtime::Deadline deadline(kTimeout, cancelled);
  const runtime::Dispatch dispatch{.workgroups = {workgroups.x, workgroups.y, workgroups.z},
                                   .buffers = bound,
                                   .threads = threads,
                                   .cancelled = &cancelled};
  if (!executable.run(dispatch).finished) throw std::runtime_error("the kernel timed out");

  for (const auto& [name, memory] : memories) {
    Bytes& contents = buffers.at(name);
    if (!is_intact(*memory, 0) || !is_intact(*memory, kFenceBytes + contents.size()))
      throw std::runtime_error("the kernel wrote outside " + name);
    Bytes after(contents.size());
    memory->read(kFenceBytes, after);
    if (!writable.contains(name) && after != contents)
      throw std::runtime_error("the kernel wrote to the read-only " + name);
    contents = std::move(after);
  }
  return buffers;
}

}  // namespace lanework::test
