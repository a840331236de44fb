// The interface that each device implements. The public API checks every argument before it calls these.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ir/module.h"
#include "ir/options.h"
#include "ir/textures.h"
#include "lanework/explanation.h"
#include "passes/gpu/lower.h"
#include "runtime/bound_buffer.h"

namespace lanework::runtime {

/// A zeroed allocation on a device, aligned to at least 64 bytes.
class Memory {
 public:
  virtual ~Memory() = default;
  /// The address that kernels on the device use.
  virtual void* address() const = 0;
  virtual void read(uint64_t offset, std::span<std::byte> destination) const = 0;
  virtual void write(uint64_t offset, std::span<const std::byte> source) = 0;
};

struct Dispatch {
  std::array<uint32_t, 3> workgroups{1, 1, 1};   ///< All are nonzero.
  std::span<const BoundBuffer> buffers;          ///< By slot.
  uint32_t threads = 0;                          ///< 0 stands for every core.
  const std::atomic<bool>* cancelled = nullptr;  ///< Never null.
  std::span<const uint32_t> constants;  ///< The slots whose buffers are in host memory, even on a GPU.
  std::optional<uintptr_t> stream;      ///< Only for a device that is not on the host.
  std::span<const ir::Handle> handles;  ///< What the kernel's textures and samplers must be lowered for.
};

inline uint64_t count_workgroups(const Dispatch& dispatch) {
  return uint64_t{dispatch.workgroups[0]} * dispatch.workgroups[1] * dispatch.workgroups[2];
}

/// The id of the item with this number, where x varies fastest.
inline std::array<uint32_t, 3> id_of(uint64_t number, std::array<uint32_t, 3> size) {
  return {static_cast<uint32_t>(number % size[0]), static_cast<uint32_t>(number / size[0] % size[1]),
          static_cast<uint32_t>(number / size[0] / size[1])};
}

struct Outcome {
  bool finished = true;        ///< False if it was cancelled.
  double device_ms = 0;        ///< Measured by the device's own clock; 0 if it has none.
  double stalled_ms = 0;       ///< Spent waiting for a compilation.
  bool is_warming_up = false;  ///< As in a DispatchResult.
  std::string failure;         ///< The message for the assertions that failed, if any did.
};

/// A kernel that is ready to run, from any number of threads at once.
class Executable {
 public:
  virtual ~Executable() = default;
  /// Returns when the work has ended, or is queued on the stream.
  virtual Outcome run(const Dispatch& dispatch) const = 0;
};

/// Returns this kernel's cached bytes for a target, or on a miss calls `build` and stores the result.
/// `target` must name everything that the bytes depend on, other than the kernel, its options and lanework's
/// build. If `build` declines, by returning nothing, nothing is stored. An Executable may keep a copy, and
/// call it from any thread.
using ArtifactCache =
    std::function<std::string(std::string_view target, const std::function<std::string()>& build)>;

inline std::string no_cache(std::string_view /*target*/, const std::function<std::string()>& build) {
  return build();
}

// Memory for the devices that run on the host.
std::unique_ptr<Memory> allocate_on_host(uint64_t size);
std::unique_ptr<Memory> wrap_on_host(void* address);

class Backend {
 public:
  virtual ~Backend() = default;
  /// One line for `lanework devices`.
  virtual std::string description() const = 0;
  /// See the functions of `Device` with these names.
  virtual uint32_t cores() const { return 1; }
  virtual uint32_t lanes() const { return 1; }
  virtual bool has_bf16_dots() const { return false; }

  /// The model of a GPU.
  virtual std::optional<passes::GpuModel> gpu() const { return std::nullopt; }
  /// Whether it optimises a kernel, and so gains from knowing its arguments.
  virtual bool optimises() const { return true; }
  /// Whether the host can use the addresses of its memory.
  virtual bool is_on_host() const { return true; }
  virtual std::unique_ptr<Memory> allocate(uint64_t size) = 0;
  /// See `Buffer::temporary`. Only a device that has streams implements it.
  virtual std::unique_ptr<Memory> allocate_in_order(uint64_t size, std::optional<uintptr_t> /*stream*/) {
    return allocate(size);
  }
  /// Wraps memory that the caller owns.
  virtual std::unique_ptr<Memory> wrap(void* address) { return wrap_on_host(address); }

  // These operations are queued on the calling thread's own stream, if the device has streams. Either side of
  // a copy may be on the host.
  virtual std::optional<uintptr_t> own_stream() const { return std::nullopt; }
  virtual void copy(void* to, const void* from, uint64_t size) { std::memcpy(to, from, size); }
  virtual void zero(void* address, uint64_t size) { std::memset(address, 0, size); }
  /// Waits for all work on that stream, or on another.
  virtual void finish(std::optional<uintptr_t> /*stream*/ = std::nullopt) {}

  /// From now on `compile` may give slower code sooner, and improve it once it has run for a while.
  virtual void allow_drafts() {}
  /// Takes the module in its whole form.
  virtual std::unique_ptr<Executable> compile(ir::Module module, const ir::CompileOptions& options,
                                              const ArtifactCache& cache) = 0;
};

// Each throws an Unavailable error that says why, if the device is absent.
std::shared_ptr<Backend> open_cpu();
std::shared_ptr<Backend> open_cuda();
std::shared_ptr<Backend> open_interp();
/// Opens one of those by its name, and checks the environment's settings for it.
std::shared_ptr<Backend> open_backend(std::string_view name);

/// The cpu device's machine code for a kernel, as text.
std::string cpu_assembly(ir::Module module, const ir::CompileOptions& options);
Explanation cpu_explanation(ir::Module module, const ir::CompileOptions& options);

}  // namespace lanework::runtime
