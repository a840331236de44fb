#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>

#include "back/cuda/emit.h"
#include "base/error.h"
#include "passes/lower.h"
#include "runtime/backend.h"
#include "runtime/cuda/context.h"

namespace lanework::cuda {
namespace {

using runtime::BoundBuffer;
using runtime::Dispatch;
using runtime::Outcome;
using Triple = std::array<uint32_t, 3>;

constexpr Stream kStream = Stream::OfThisThread;
constexpr Triple kLargestGrid{0x7fffffff, 0xffff, 0xffff};
constexpr uintptr_t kBufferAlignment = 16;

class DeviceMemory final : public runtime::Memory {
 public:
  DeviceMemory(Context& context, uint64_t size) : context_(context), driver_(context.driver()) {
    const Context::Use use(context_);
    driver_.check(driver_.allocate(&address_, std::max<uint64_t>(size, 1)),
                  fmt::format("allocate {} bytes", size));
  }
  ~DeviceMemory() override {
    context_.release([free = driver_.free, address = address_] { free(address); });
  }

  void* address() const override { return address_; }

  void zero(uint64_t size) {
    const Context::Use use(context_);
    finish(driver_.fill(address_, 0, size, kStream), "zero a buffer");
  }
  void read(uint64_t offset, std::span<std::byte> destination) const override {
    const Context::Use use(context_);
    finish(driver_.copy_to_host(destination.data(), at(offset), destination.size(), kStream),
           "read a buffer");
  }
  void write(uint64_t offset, std::span<const std::byte> source) override {
    const Context::Use use(context_);
    finish(driver_.copy_to_device(at(offset), source.data(), source.size(), kStream), "write a buffer");
  }

 private:
  void* at(uint64_t offset) const { return static_cast<std::byte*>(address_) + offset; }
  void finish(Status queued, std::string_view action) const {
    driver_.check(queued, action);
    driver_.check(driver_.synchronize(kStream), action);
  }

  Context& context_;
  const Driver& driver_;
  void* address_ = nullptr;
};

/// A compiled kernel, as the cache holds it. The source is there for dispatches whose buffers overlap.
struct Artifact {
  uint32_t shared_bytes = 0;
  std::string source;
  std::string image;

  std::string pack() const { return fmt::format("{}{}{}{}{}", shared_bytes, '\0', source, '\0', image); }

  static Artifact unpack(const std::string& bytes) {
    const size_t source = bytes.find('\0') + 1;
    const size_t image = bytes.find('\0', source) + 1;
    ensure(source != 0 && image != 0, "a cached CUDA kernel is damaged");
    return {static_cast<uint32_t>(std::stoul(bytes)), bytes.substr(source, image - 1 - source),
            bytes.substr(image)};
  }
};

/// Machine code on the GPU.
class LoadedCode {
 public:
  LoadedCode(Context& context, const std::string& image, const std::string& name, uint32_t shared_bytes)
      : module_(nullptr, Unload{&context}) {
    const Context::Use use(context);
    const Driver& driver = context.driver();
    ModuleHandle module = nullptr;
    driver.check(driver.load_module(&module, image.c_str()), "load the kernel");
    module_.reset(module);
    driver.check(driver.get_function(&kernel, module, name.c_str()), "load the kernel");
    driver.check(driver.get_function(&gate, module, Timer::kGateName), "load the kernel");
    if (shared_bytes == 0) return;
    driver.check(driver.set_function_attribute(kernel, FunctionAttribute::MaxDynamicSharedBytes,
                                               static_cast<int>(shared_bytes)),
                 fmt::format("give a workgroup {} bytes of memory", shared_bytes));
  }

  Function kernel = nullptr;
  Function gate = nullptr;

 private:
  struct Unload {
    Context* context;
    void operator()(ModuleHandle module) const {
      context->release([unload = context->driver().unload_module, module] { unload(module); });
    }
  };

  std::unique_ptr<OpaqueModule, Unload> module_;
};

/// What a dispatch must know of a buffer's variable.
struct Slot {
  bool writable = false;
  uint64_t array_offset = 0;
  uint64_t array_stride = 0;  ///< 0 if it ends in no run-time sized array.
};

std::vector<Slot> slots_of(const ir::Module& module) {
  std::vector<Slot> slots;
  for (const ir::Variable* buffer : module.buffers()) {
    const ir::RuntimeArray array = ir::runtime_array_of(buffer->type);
    slots.push_back({buffer->writable, array.offset, array.type ? array.type->stride : 0});
  }
  return slots;
}

/// A launch's arguments, in the order that back/cuda/emit.h gives.
class Arguments {
 public:
  Arguments(const std::vector<Slot>& slots, const Dispatch& dispatch)
      : addresses_(slots.size()), lengths_(slots.size()), workgroups_(dispatch.workgroups) {
    for (size_t i = 0; i < slots.size(); ++i) {
      addresses_[i] = dispatch.buffers[i].address;
      ensure(reinterpret_cast<uintptr_t>(addresses_[i]) % kBufferAlignment == 0, "a buffer is misaligned");
      pointers_.push_back(static_cast<void*>(&addresses_[i]));
      if (slots[i].array_stride == 0) continue;
      lengths_[i] =
          static_cast<uint32_t>((dispatch.buffers[i].size - slots[i].array_offset) / slots[i].array_stride);
      pointers_.push_back(&lengths_[i]);
    }
    pointers_.insert(pointers_.end(), {first_.data(), workgroups_.data()});
  }
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  void** pointers() { return pointers_.data(); }

  /// The part of the dispatch that this launch covers.
  uint32_t grid(size_t axis) const { return std::min(workgroups_[axis] - first_[axis], kLargestGrid[axis]); }

  /// Moves on to the next part, if there is one.
  bool advance() {
    for (size_t axis = 0; axis < first_.size(); ++axis) {
      first_[axis] += grid(axis);
      if (first_[axis] < workgroups_[axis]) return true;
      first_[axis] = 0;
    }
    return false;
  }

 private:
  std::vector<void*> addresses_;
  std::vector<uint32_t> lengths_;
  Triple first_{};
  Triple workgroups_;
  std::vector<void*> pointers_;
};

bool overlap(const BoundBuffer& a, const BoundBuffer& b) {
  const auto a_begin = reinterpret_cast<uintptr_t>(a.address);
  const auto b_begin = reinterpret_cast<uintptr_t>(b.address);
  return a_begin < b_begin + b.size && b_begin < a_begin + a.size;
}

/// False if the work was cancelled first. Short work is awaited by spinning, long work by sleeping.
bool wait(const Timer& timer, const std::atomic<bool>& cancelled) {
  using namespace std::chrono_literals;
  const auto spin_until = std::chrono::steady_clock::now() + 10ms;
  while (!timer.ended()) {
    if (cancelled) return false;
    if (std::chrono::steady_clock::now() > spin_until) std::this_thread::sleep_for(100us);
  }
  return true;
}

class CudaExecutable final : public runtime::Executable {
 public:
  CudaExecutable(Context& context, ir::Module module, const ir::CompileOptions& options,
                 const runtime::ArtifactCache& cache)
      : context_(context),
        name_(kernel_name(module)),
        threads_(module.invocations()),
        slots_(slots_of(module)) {
    const std::string target =
        fmt::format("cuda sm_{} nvrtc {}", context.capability(), context.nvrtc().version());
    Artifact artifact = Artifact::unpack(cache(target, [&] { return build(module, options).pack(); }));
    shared_bytes_ = artifact.shared_bytes;
    source_ = std::move(artifact.source);
    code_.emplace(context_, artifact.image, name_, shared_bytes_);
  }

  Outcome run(const Dispatch& dispatch) const override {
    const LoadedCode& code = has_written_alias(dispatch.buffers) ? unrestricted_code() : *code_;
    Arguments arguments(slots_, dispatch);
    const Driver& driver = context_.driver();
    const Context::Use use(context_);
    std::unique_ptr<Timer> timer = context_.borrow_timer();
    Outcome outcome;
    do {
      if (*dispatch.cancelled) {
        outcome.finished = false;
        break;
      }
      timer->start(code.gate);
      driver.check(driver.launch(code.kernel, arguments.grid(0), arguments.grid(1), arguments.grid(2),
                                 threads_, 1, 1, shared_bytes_, kStream, arguments.pointers(), nullptr),
                   "launch the kernel");
      timer->stop();
      if (!wait(*timer, *dispatch.cancelled)) {
        context_.abandon(std::move(timer));
        return {.finished = false};
      }
      outcome.device_ms += timer->milliseconds();
    } while (arguments.advance());
    context_.give_back(std::move(timer));
    return outcome;
  }

 private:
  Artifact build(ir::Module& module, const ir::CompileOptions& options) const {
    passes::lower_for_gpu(module, options);
    Artifact artifact{dynamic_shared_bytes(module), emit(module, options).append(Timer::kGateSource)};
    artifact.image = context_.nvrtc().compile(artifact.source, context_.capability());
    return artifact;
  }

  /// Whether a writable buffer overlaps another.
  bool has_written_alias(std::span<const BoundBuffer> buffers) const {
    for (size_t i = 0; i < slots_.size(); ++i) {
      for (size_t k = 0; k < i; ++k) {
        if ((slots_[i].writable || slots_[k].writable) && overlap(buffers[i], buffers[k])) return true;
      }
    }
    return false;
  }

  /// The kernel without its promise that what it only reads stays unchanged.
  const LoadedCode& unrestricted_code() const {
    const std::lock_guard lock(mutex_);
    if (!unrestricted_code_) {
      const std::string image = context_.nvrtc().compile(source_, context_.capability(), {"-D__restrict__="});
      unrestricted_code_.emplace(context_, image, name_, shared_bytes_);
    }
    return *unrestricted_code_;
  }

  Context& context_;
  std::string name_;
  uint32_t threads_;
  std::vector<Slot> slots_;
  uint32_t shared_bytes_ = 0;
  std::string source_;
  std::optional<LoadedCode> code_;
  mutable std::mutex mutex_;
  mutable std::optional<LoadedCode> unrestricted_code_;
};

class CudaBackend final : public runtime::Backend {
 public:
  std::string description() const override { return context_.description(); }

  std::unique_ptr<runtime::Memory> allocate(uint64_t size) override {
    auto memory = std::make_unique<DeviceMemory>(context_, size);
    memory->zero(size);
    return memory;
  }

  std::unique_ptr<runtime::Executable> compile(ir::Module module, const ir::CompileOptions& options,
                                               const runtime::ArtifactCache& cache) override {
    return std::make_unique<CudaExecutable>(context_, std::move(module), options, cache);
  }

 private:
  Context& context_ = Context::get();
};

}  // namespace
}  // namespace lanework::cuda

std::shared_ptr<lanework::runtime::Backend> lanework::runtime::open_cuda() {
  return std::make_shared<cuda::CudaBackend>();
}
