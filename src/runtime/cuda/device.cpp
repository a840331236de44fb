#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <list>
#include <optional>
#include <thread>
#include <tuple>

#include "back/cuda/emit.h"
#include "base/environment.h"
#include "base/error.h"
#include "ir/dump.h"
#include "passes/gpu/lower.h"
#include "runtime/backend.h"
#include "runtime/cuda/assembler_bug.h"
#include "runtime/cuda/context.h"
#include "runtime/cuda/tensor_map.h"
#include "runtime/cuda/upload.h"

namespace lanework::cuda {
namespace {

using runtime::BoundBuffer;
using runtime::Dispatch;
using runtime::Outcome;

constexpr Stream kStream = Stream::OfThisThread;
constexpr Triple kLargestGrid{0x7fffffff, 0xffff, 0xffff};
constexpr uintptr_t kBufferAlignment = 16;

class DeviceBytes : public runtime::Memory {
 public:
  DeviceBytes(Context& context, void* address, Stream stream = kStream)
      : context_(context), driver_(context.driver()), address_(address), stream_(stream) {}

  void* address() const override { return address_; }

  void read(uint64_t offset, std::span<std::byte> destination) const override {
    const Context::Use use(context_);
    finish(driver_.copy_to_host(destination.data(), at(offset), destination.size(), stream_),
           "read a buffer");
  }
  void write(uint64_t offset, std::span<const std::byte> source) override {
    const Context::Use use(context_);
    finish(driver_.copy_to_device(at(offset), source.data(), source.size(), stream_), "write a buffer");
  }

 protected:
  void* at(uint64_t offset) const { return static_cast<std::byte*>(address_) + offset; }
  void finish(Status queued, std::string_view action) const {
    driver_.check(queued, action);
    driver_.check(driver_.synchronize(stream_), action);
  }

  Context& context_;
  const Driver& driver_;
  void* address_;
  Stream stream_;
};

class DeviceMemory final : public DeviceBytes {
 public:
  DeviceMemory(Context& context, uint64_t size) : DeviceBytes(context, nullptr) {
    const Context::Use use(context_);
    driver_.check(driver_.allocate(&address_, std::max<uint64_t>(size, 1)),
                  fmt::format("allocate {} bytes", size));
  }
  ~DeviceMemory() override {
    context_.release([free = driver_.free, address = address_] { free(address); });
  }

  void zero(uint64_t size) {
    const Context::Use use(context_);
    finish(driver_.fill(address_, 0, size, kStream), "zero a buffer");
  }
};

class TemporaryMemory final : public DeviceBytes {
 public:
  TemporaryMemory(Context& context, Stream stream, uint64_t size)
      : DeviceBytes(context, nullptr, stream), memory_(context, stream, size) {
    address_ = memory_.address();
  }

 private:
  OrderedMemory memory_;
};

/// A compiled kernel, as the cache holds it.
struct Artifact {
  struct Launches {
    Launch plain;
    Launch grouped;  ///< `threads` is 0 if the kernel has no grouped form.
  };

  Launches launches;
  std::string image;

  std::string pack() const {
    return std::string(reinterpret_cast<const char*>(&launches), sizeof(launches)) + image;
  }

  static Artifact unpack(const std::string& bytes) {
    Artifact artifact{{}, bytes.substr(sizeof(Launches))};
    std::memcpy(&artifact.launches, bytes.data(), sizeof(Launches));
    return artifact;
  }
};

/// The plain or the grouped form of a kernel, ready to launch.
struct LoadedKernel {
  Launch launch;
  Function kernel = nullptr;
  Function gate = nullptr;
};

/// Machine code on the GPU.
class LoadedCode {
 public:
  LoadedCode(Context& context, const std::string& image) : module_(nullptr, Unload{&context}) {
    const Context::Use use(context);
    ModuleHandle module = nullptr;
    const Driver& driver = context.driver();
    // If the GPU is newer than NVRTC, the image is PTX and the driver assembles it. Turn optimisation off if
    // the code may trigger the bug in assembler_bug.h.
    const bool is_at_risk = !image.starts_with("\177ELF") &&
                            loses_complements(driver.version / 1000, driver.version % 1000 / 10) &&
                            may_lose_a_complement(image);
    JitOption option = JitOption::OptimisationLevel;
    void* level = nullptr;
    driver.check(driver.load_module(&module, image.c_str(), is_at_risk ? 1 : 0, &option, &level),
                 "load the kernel");
    module_.reset(module);
  }

  LoadedKernel find(const std::string& name, const Launch& launch) const {
    Context& context = *module_.get_deleter().context;
    const Context::Use use(context);
    const Driver& driver = context.driver();
    LoadedKernel form{launch};
    driver.check(driver.get_function(&form.kernel, module_.get(), name.c_str()), "load the kernel");
    driver.check(driver.get_function(&form.gate, module_.get(), Timer::kGateName), "load the kernel");
    if (launch.shared_bytes == 0) return form;
    driver.check(driver.set_function_attribute(form.kernel, FunctionAttribute::MaxDynamicSharedBytes,
                                               static_cast<int>(launch.shared_bytes)),
                 fmt::format("give a workgroup {} bytes of memory", launch.shared_bytes));
    return form;
  }

  /// Prevents unloading, because a captured CUDA graph may launch the code at any time.
  void keep_for_ever() const { is_kept_ = true; }

  LoadedCode(const LoadedCode&) = delete;
  ~LoadedCode() {
    if (is_kept_) std::ignore = module_.release();
  }

 private:
  struct Unload {
    Context* context;
    void operator()(ModuleHandle module) const {
      context->release([unload = context->driver().unload_module, module] { unload(module); });
    }
  };

  std::unique_ptr<OpaqueModule, Unload> module_;
  mutable std::atomic<bool> is_kept_ = false;
};

/// A buffer's layout, from which a dispatch computes the length of its run-time sized array.
struct Slot {
  uint64_t array_offset = 0;
  uint64_t array_stride = 0;  ///< 0 if the buffer has no run-time sized array.
  uint64_t alignment = 1;     ///< That the kernel's code assumes.
};

std::vector<Slot> slots_of(const ir::Module& module) {
  std::vector<Slot> slots;
  for (const ir::Variable* buffer : module.buffers()) {
    const ir::RuntimeArray array = ir::runtime_array_of(buffer->type);
    slots.push_back(
        {array.offset, array.type ? array.type->stride : 0,
         (module.form & ir::form::kUnalignedBuffers) != 0 || buffer->texture || buffer->is_descriptor
             ? buffer->type->align
             : kBufferAlignment});
  }
  return slots;
}

/// A launch's arguments, in the order that back/cuda/emit.h gives.
class Arguments {
 public:
  Arguments(const std::vector<Slot>& slots, const Dispatch& dispatch, const Launch& launch,
            const Context& context)
      : addresses_(slots.size()),
        lengths_(slots.size()),
        copies_(launch.copied_slots.any() ? slots.size() : 0),
        blocks_(launch.blocks_for(dispatch.workgroups)),
        workgroups_(dispatch.workgroups) {
    uint64_t reread_bytes = 0;
    for (size_t i = 0; i < std::min(slots.size(), launch.reread_slots.size()); ++i)
      reread_bytes += launch.reread_slots[i] ? dispatch.buffers[i].size : 0;
    if (reread_bytes != 0 && blocks_[1] == 1 && blocks_[2] == 1) {
      if (const uint32_t wave =
              launch.wave_for(reread_bytes, blocks_[0], context.multiprocessors(), context.cache_bytes()))
        largest_grid_[0] = wave;
    }
    for (size_t i = 0; i < slots.size(); ++i) {
      addresses_[i] = dispatch.buffers[i].address;
      ensure(reinterpret_cast<uintptr_t>(addresses_[i]) % slots[i].alignment == 0, "a buffer is misaligned");
      pointers_.push_back(static_cast<void*>(&addresses_[i]));
      if (launch.copies(i)) pointers_.push_back(copies_[i].data());
      if (slots[i].array_stride == 0) continue;
      lengths_[i] =
          static_cast<uint32_t>((dispatch.buffers[i].size - slots[i].array_offset) / slots[i].array_stride);
      pointers_.push_back(&lengths_[i]);
    }
    pointers_.insert(pointers_.end(), {first_.data(), workgroups_.data()});
    maps_.reserve(launch.tensor_map_count);
    for (const TensorMap& map : std::span(launch.tensor_maps).first(launch.tensor_map_count))
      pointers_.push_back(&maps_.emplace_back(context.driver(), map, dispatch));
  }
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  void move_buffer(uint32_t slot, void* address) { addresses_[slot] = address; }
  void copy_buffer(uint32_t slot, const BoundBuffer& on_host) {
    addresses_[slot] = nullptr;
    std::memcpy(copies_[slot].data(), on_host.address, std::min<uint64_t>(on_host.size, kCopyBytes));
  }
  void** pointers() { return pointers_.data(); }

  /// The grid size of the current launch. A dispatch takes several launches if it passes CUDA's limits, or
  /// runs in waves.
  uint32_t grid(size_t axis) const { return std::min(blocks_[axis] - first_[axis], largest_grid_[axis]); }

  /// Moves on to the next launch. Returns false if there is none.
  bool advance() {
    for (size_t axis = 0; axis < first_.size(); ++axis) {
      first_[axis] += grid(axis);
      if (first_[axis] < blocks_[axis]) return true;
      first_[axis] = 0;
    }
    return false;
  }

 private:
  std::vector<void*> addresses_;
  std::vector<uint32_t> lengths_;
  std::vector<std::array<std::byte, kCopyBytes>> copies_;
  std::vector<EncodedMap> maps_;
  Triple first_{};
  Triple largest_grid_ = kLargestGrid;
  Triple blocks_;
  Triple workgroups_;
  std::vector<void*> pointers_;
};

/// Returns false if the work is cancelled first. Short work is awaited by spinning, long work by sleeping.
bool wait(const Timer& timer, const std::atomic<bool>& cancelled) {
  using namespace std::chrono_literals;
  const auto spin_until = std::chrono::steady_clock::now() + 10ms;
  while (!timer.ended()) {
    if (cancelled) return false;
    if (std::chrono::steady_clock::now() > spin_until) std::this_thread::sleep_for(100us);
  }
  return true;
}

enum class Grouping : uint8_t { Always, Never, WhereItSuits };

Grouping wanted_grouping() {
  return environment_choice("LANEWORK_CUDA_GROUPING", {"always", "never"}, Grouping::WhereItSuits);
}

class CudaExecutable final : public runtime::Executable {
 public:
  CudaExecutable(Context& context, ir::Module module, const ir::CompileOptions& options,
                 const runtime::ArtifactCache& cache)
      : context_(context), slots_(slots_of(module)) {
    const passes::TileTarget tiles =
        passes::tiles_on_gpu({{context.capability(), context.shared_bytes()}}, options);
    const std::string target = fmt::format("cuda sm_{} nvrtc {} tensor cores {}", context.capability(),
                                           context.nvrtc().version(), static_cast<int>(tiles.multiplier));
    const Artifact artifact =
        Artifact::unpack(cache(target, [&] { return build(module, options, tiles).pack(); }));
    code_.emplace(context_, artifact.image);
    plain_ = code_->find(kernel_name(module), artifact.launches.plain);
    if (artifact.launches.grouped.threads != 0 && grouping_ != Grouping::Never)
      grouped_ = code_->find(grouped_kernel_name(module), artifact.launches.grouped);
  }

  Outcome run(const Dispatch& dispatch) const override {
    const LoadedKernel& form = form_for(dispatch);
    const Context::Use use(context_);
    Arguments arguments(slots_, dispatch, form.launch, context_);
    const Stream stream = dispatch.stream ? static_cast<Stream>(*dispatch.stream) : kStream;
    std::list<Upload> uploads;
    for (const uint32_t slot : dispatch.constants) {
      if (form.launch.copies(slot)) {
        arguments.copy_buffer(slot, dispatch.buffers[slot]);
      } else {
        arguments.move_buffer(slot, uploads.emplace_back(context_, stream, dispatch.buffers[slot]).address());
      }
    }
    if (!dispatch.stream) return run_and_wait(form, arguments, *dispatch.cancelled);

    if (is_capturing(context_.driver(), stream)) code_->keep_for_ever();
    do {
      launch(form, arguments, stream);
    } while (arguments.advance());
    return {};
  }

 private:
  void launch(const LoadedKernel& form, Arguments& arguments, Stream stream) const {
    const Driver& driver = context_.driver();
    driver.check(driver.launch(form.kernel, arguments.grid(0), arguments.grid(1), arguments.grid(2),
                               form.launch.threads, 1, 1, form.launch.shared_bytes, stream,
                               arguments.pointers(), nullptr),
                 "launch the kernel");
  }

  Outcome run_and_wait(const LoadedKernel& form, Arguments& arguments,
                       const std::atomic<bool>& cancelled) const {
    std::unique_ptr<Timer> timer = context_.borrow_timer();
    Outcome outcome;
    do {
      if (cancelled) {
        outcome.finished = false;
        break;
      }
      timer->start(form.gate);
      launch(form, arguments, kStream);
      timer->stop();
      if (!wait(*timer, cancelled)) {
        context_.abandon(std::move(timer));
        return {.finished = false};
      }
      outcome.device_ms += timer->milliseconds();
    } while (arguments.advance());
    context_.give_back(std::move(timer));
    return outcome;
  }

  Artifact build(ir::Module& module, const ir::CompileOptions& options,
                 const passes::TileTarget& tiles) const {
    const std::optional<passes::GroupedKernel> grouped = passes::lower_for_gpu(module, options, tiles);
    const std::string source = emit(module, grouped, options).append(Timer::kGateSource);
    return {{launch_of(module), grouped ? launch_of(*grouped) : Launch{}},
            ir::compile_dumped(module, "kernel.cu", source, "NVRTC",
                               [&] { return context_.nvrtc().compile(source, context_.capability()); })};
  }

  const LoadedKernel& form_for(const Dispatch& dispatch) const {
    if (!grouped_) return plain_;
    const Launch& launch = grouped_->launch;
    const bool groups = grouping_ == Grouping::Always
                            ? launch.can_cover(dispatch.workgroups)
                            : launch.suits(dispatch.workgroups, context_.multiprocessors());
    return groups ? *grouped_ : plain_;
  }

  Context& context_;
  const Grouping grouping_ = wanted_grouping();
  std::vector<Slot> slots_;
  std::optional<LoadedCode> code_;
  LoadedKernel plain_;
  std::optional<LoadedKernel> grouped_;
};

class CudaBackend final : public runtime::Backend {
 public:
  std::string description() const override { return context_.description(); }
  uint32_t cores() const override { return context_.multiprocessors(); }
  uint32_t lanes() const override { return passes::kWarp; }

  std::optional<passes::GpuModel> gpu() const override {
    return {{context_.capability(), context_.shared_bytes()}};
  }

  bool is_on_host() const override { return false; }

  std::unique_ptr<runtime::Memory> allocate(uint64_t size) override {
    auto memory = std::make_unique<DeviceMemory>(context_, size);
    memory->zero(size);
    return memory;
  }

  std::unique_ptr<runtime::Memory> allocate_in_order(uint64_t size,
                                                     std::optional<uintptr_t> stream) override {
    return std::make_unique<TemporaryMemory>(context_, stream ? static_cast<Stream>(*stream) : kStream, size);
  }

  std::unique_ptr<runtime::Memory> wrap(void* address) override {
    return std::make_unique<DeviceBytes>(context_, address);
  }

  std::optional<uintptr_t> own_stream() const override { return static_cast<uintptr_t>(kStream); }

  void copy(void* to, const void* from, uint64_t size) override {
    const Context::Use use(context_);
    if (size != 0) driver_.check(driver_.copy(to, from, size, kStream), "copy a buffer");
  }

  void zero(void* address, uint64_t size) override {
    const Context::Use use(context_);
    driver_.check(driver_.fill(address, 0, size, kStream), "zero a buffer");
  }

  void finish(std::optional<uintptr_t> stream) override {
    const Context::Use use(context_);
    driver_.check(driver_.synchronize(stream ? static_cast<Stream>(*stream) : kStream), "finish its work");
  }

  std::unique_ptr<runtime::Executable> compile(ir::Module module, const ir::CompileOptions& options,
                                               const runtime::ArtifactCache& cache) override {
    return std::make_unique<CudaExecutable>(context_, std::move(module), options, cache);
  }

 private:
  Context& context_ = Context::get();
  const Driver& driver_ = context_.driver();
};

}  // namespace
}  // namespace lanework::cuda

std::shared_ptr<lanework::runtime::Backend> lanework::runtime::open_cuda() {
  return std::make_shared<cuda::CudaBackend>();
}
