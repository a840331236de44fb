#include "support/fenced_kernel.h"

#include <algorithm>
#include <stdexcept>

#include "front/wgsl/wgsl.h"
#include "runtime/deadline.h"

namespace lanework::test {
namespace {

constexpr size_t kFenceBytes = 4096;
constexpr std::byte kFence{0xA5};
constexpr std::chrono::seconds kTimeout{20};

std::shared_ptr<runtime::Backend> backend_of(const std::string& device) {
  static std::map<std::string, std::shared_ptr<runtime::Backend>> opened;
  std::shared_ptr<runtime::Backend>& backend = opened[device];
  if (!backend)
    backend = device == "cpu"    ? runtime::open_cpu()
              : device == "cuda" ? runtime::open_cuda()
                                 : runtime::open_interp();
  return backend;
}

bool is_intact(const runtime::Memory& memory, uint64_t offset) {
  Bytes fence(kFenceBytes);
  memory.read(offset, fence);
  return std::ranges::all_of(fence, [](std::byte byte) { return byte == kFence; });
}

}  // namespace

FencedKernel::FencedKernel(const std::string& device, const std::string& source,
                           const ir::CompileOptions& options)
    : backend_(backend_of(device)) {
  const std::shared_ptr<const ir::Program> program = wgsl::read(std::make_shared<Source>("test", source));
  ir::Module kernel = program->make_kernel(0, {});
  for (const ir::Variable* buffer : kernel.buffers())
    slots_.push_back({std::string(buffer->name), buffer->writable});
  program_ = program;
  executable_ = backend_->compile(std::move(kernel), options,
                                  [](std::string_view, const auto& build) { return build(); });
}

Buffers FencedKernel::run(Buffers buffers, Workgroups workgroups, uint32_t threads) const {
  std::vector<std::unique_ptr<runtime::Memory>> memories;
  std::vector<runtime::BoundBuffer> bound;
  const Bytes fence(kFenceBytes, kFence);
  for (const Slot& slot : slots_) {
    const Bytes& contents = buffers.at(slot.name);
    runtime::Memory& memory = *memories.emplace_back(backend_->allocate(contents.size() + 2 * kFenceBytes));
    memory.write(0, fence);
    memory.write(kFenceBytes, contents);
    memory.write(kFenceBytes + contents.size(), fence);
    bound.push_back({static_cast<std::byte*>(memory.address()) + kFenceBytes, contents.size()});
  }

  std::atomic<bool> cancelled = false;
  const runtime::Deadline deadline(kTimeout, cancelled);
  const runtime::Dispatch dispatch{.workgroups = {workgroups.x, workgroups.y, workgroups.z},
                                   .buffers = bound,
                                   .threads = threads,
                                   .cancelled = &cancelled};
  if (!executable_->run(dispatch).finished) throw std::runtime_error("the kernel timed out");

  for (size_t i = 0; i < slots_.size(); ++i) {
    Bytes& contents = buffers.at(slots_[i].name);
    if (!is_intact(*memories[i], 0) || !is_intact(*memories[i], kFenceBytes + contents.size()))
      throw std::runtime_error("the kernel wrote outside " + slots_[i].name);
    Bytes after(contents.size());
    memories[i]->read(kFenceBytes, after);
    if (!slots_[i].writable && after != contents)
      throw std::runtime_error("the kernel wrote to the read-only " + slots_[i].name);
    contents = std::move(after);
  }
  return buffers;
}

}  // namespace lanework::test
