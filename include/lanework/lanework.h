// lanework's C++ API.
//
//   lanework::Device device("cpu");
//   lanework::Kernel kernel(device, lanework::Module::load("scale.wgsl"));
//   lanework::Buffer data = lanework::Buffer::from(device, std::vector<float>(1024, 1.0f));
//   kernel.dispatch({16}, {{"data", data}});
//   std::vector<float> result = data.to_vector<float>();
//
// Device, Buffer, Module and Kernel are shared handles: a copy names the same object, which lives until the
// last handle goes and keeps alive what it needs. All may be used from several threads at once; only the
// bytes of a buffer are the caller's to guard. Every failure is thrown as an Error.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <source_location>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "lanework/check.h"
#include "lanework/error.h"
#include "lanework/explanation.h"
#include "lanework/reflection.h"

#pragma GCC visibility push(default)

namespace lanework {

/// Such as "0.1.0".
std::string_view version();

class Device {
 public:
  /// Opens "cpu", "cuda" or "interp". If the machine lacks it, an Unavailable error says why.
  explicit Device(std::string_view name = "cpu");

  /// Every name that the constructor knows, whether or not this machine has the device.
  static std::vector<std::string> names();

  const std::string& name() const;
  std::string description() const;
  /// How many workgroups can run side by side: the threads that a dispatch from the calling thread may use,
  /// or a GPU's multiprocessors.
  uint32_t cores() const;
  /// The 32-bit lanes of a vector register, or of a warp. The interpreter has one core and one lane.
  uint32_t lanes() const;

 private:
  friend class Buffer;
  friend class Kernel;
  struct __attribute__((visibility("hidden"))) State;
  explicit Device(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

/// Memory on a device.
class Buffer {
 public:
  /// Holds `size` zero bytes.
  Buffer(const Device& device, uint64_t size);

  /// Holds a copy of the bytes of a vector, an array or a span.
  template <std::ranges::contiguous_range Range>
  static Buffer from(const Device& device, const Range& values) {
    static_assert(std::is_trivially_copyable_v<std::ranges::range_value_t<Range>>);
    const auto bytes = std::as_bytes(std::span(values));
    Buffer buffer(device, bytes.size());
    buffer.write(0, bytes);
    return buffer;
  }

  /// Memory of the caller's, with no copy. It must stay until all work on it has ended, hold whole elements,
  /// and be aligned: to 16 bytes on cuda, and elsewhere to 4, or to 2 for an array of f16.
  static Buffer wrap(const Device& device, void* address, uint64_t size);

  /// Holds a copy of some bytes on the host, which a kernel on any device may read: its parameters, as a
  /// rule.
  static Buffer constant(std::span<const std::byte> bytes);

  /// A constant has none.
  std::optional<Device> device() const;
  /// As kernels on its device see it.
  void* address() const;
  uint64_t size() const;
  void write(uint64_t offset, std::span<const std::byte> source) const;
  void read(uint64_t offset, std::span<std::byte> destination) const;

  /// A copy of every whole `T` in the buffer.
  template <typename T>
  std::vector<T> to_vector() const {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> values(size() / sizeof(T));
    read(0, std::as_writable_bytes(std::span(values)));
    return values;
  }

 private:
  friend class Kernel;
  struct __attribute__((visibility("hidden"))) State;
  explicit Buffer(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

/// Names a binding: "weights", "0:2" or {0, 2}.
class Target {
 public:
  Target(std::string_view text);
  Target(const std::string& text) : Target(std::string_view(text)) {}
  Target(const char* text) : Target(std::string_view(text)) {}
  Target(uint32_t group, uint32_t binding) : place_({group, binding}) {}

  bool is_name() const { return !place_; }
  bool matches(const Binding& binding) const;
  std::string to_string() const;

 private:
  std::string name_;
  std::optional<std::array<uint32_t, 2>> place_;
};

/// Which kernel to make of a module, and how.
struct KernelOptions {
  /// May be empty if the module has one compute entry point.
  std::string entry;
  /// By name, or by `@id` in decimal. A value must fit the override's type; a bool is 0 or 1.
  std::map<std::string, double> overrides;
  /// Forbids fusing a multiply with an add, so that devices can be compared exactly.
  bool strict = false;
  /// A power of two from 4 to 128. The cuda device has only 32.
  uint32_t subgroup_size = 32;
  /// How many invocations share a vector on the cpu device: a power of two up to 128, or 0 to let it choose.
  uint32_t lanes = 0;
  /// Whether to use the kernel cache on disk.
  bool cache = true;
};

enum class Format { Cuda, Ir, Asm, Wgsl, Hlsl };

/// What HLSL's preprocessor is given.
struct HlslOptions {
  /// Macros, each as `#define KEY VALUE` before the first line.
  std::map<std::string, std::string> defines;
  /// The folder that the text is taken to lie in. Without one, `#include` reads no file.
  std::optional<std::string> include_folder;
  /// Texts that `#include` finds before any file, by their paths from that folder.
  std::map<std::string, std::string> includes;
};

/// A checked source, for no device in particular.
class Module {
 public:
  /// From UTF-8 text with no byte order mark. Messages call it by `name`.
  static Module from_wgsl(std::string text, std::string name = "<wgsl>");
  static Module from_hlsl(std::string text, std::string name = "<hlsl>", const HlslOptions& options = {});
  /// From a .wgsl or .hlsl file in UTF-8, with or without a byte order mark, or in UTF-16 with one. Only HLSL
  /// takes `defines`, and its `#include`s start from the file's folder.
  static Module load(const std::string& path, const std::map<std::string, std::string>& defines = {});
  /// From what `body` does with the tiles of lanework/tile.h. Its one entry point has the name.
  static Module from_tiles(std::string name, const std::function<void()>& body,
                           std::source_location where = std::source_location::current());

  const std::string& name() const;
  std::string_view text() const;
  /// What that text included. Given as `HlslOptions::includes`, it makes the module again without a folder.
  const std::map<std::string, std::string>& includes() const;
  const std::vector<EntryPoint>& entry_points() const;
  const std::vector<Binding>& bindings() const;
  const std::vector<Override>& overrides() const;
  /// Each is a whole message, fit to show to a user.
  const std::vector<std::string>& warnings() const;

  /// The entry point that `KernelOptions::entry` would choose.
  const EntryPoint& entry_point(std::string_view name = {}) const;
  /// The binding that a target names. Where several variables share a place, the entry point's own is meant.
  const Binding& binding(const Target& target, const EntryPoint& entry) const;
  /// The override that a key of `KernelOptions::overrides` names.
  const Override& override(std::string_view key) const;

  /// A kernel as text. Only `Format::Asm` needs a device, the cpu.
  std::string emit(Format format, const KernelOptions& options = {}) const;
  /// How a kernel compiles for this machine's cpu device, line by line. It needs no LLVM.
  Explanation explain(const KernelOptions& options = {}) const;

 private:
  friend class Kernel;
  struct __attribute__((visibility("hidden"))) State;
  explicit Module(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

struct Workgroups {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;
};

/// A buffer, and the binding that it is given to.
struct Argument {
  Target target;
  Buffer buffer;
};

/// A dispatch that is stopped throws a Cancelled error and leaves its buffers partly written. A GPU cannot be
/// stopped: after that error from the cuda device, the process should exit.
struct DispatchOptions {
  /// At most this many threads run the work on the host's devices; 0 stands for every core.
  uint32_t threads = 0;
  std::optional<std::chrono::duration<double>> timeout;
  std::stop_token stop;
  /// Setting this stops it too, which even a signal handler may do. The other two ways set it.
  std::atomic<bool>* stop_flag = nullptr;
  /// On cuda, a CUstream of the primary context. The work is queued there, or captured into a graph, and is
  /// not waited for; so it cannot be stopped or timed.
  std::optional<uintptr_t> stream;
};

struct DispatchResult {
  /// How long the work took by the device's own clock, if it has one.
  std::optional<double> device_ms;
};

struct CheckOptions {
  /// A check that is stopped gives what it has found so far.
  std::optional<std::chrono::duration<double>> timeout;
  std::stop_token stop;
  std::atomic<bool>* stop_flag = nullptr;
  /// Is told how many workgroups are done, about ten times a second. It may throw an Error.
  std::function<void(uint64_t workgroups)> progress;
};

struct TraceOptions {
  Id invocation{};    ///< The global id.
  uint32_t line = 0;  ///< The number of the line to show, in whichever file; or 0 for all.
  /// Otherwise the dispatch ends with the invocation's workgroup, and leaves its buffers partly written.
  bool runs_whole_dispatch = true;
  std::optional<std::chrono::duration<double>> timeout;
  std::stop_token stop;
  std::atomic<bool>* stop_flag = nullptr;
};

/// An entry point, compiled for a device.
class Kernel {
 public:
  Kernel(const Device& device, const Module& module, const KernelOptions& options = {});

  const EntryPoint& entry_point() const;
  /// With overrides applied.
  std::array<uint32_t, 3> workgroup_size() const;

  /// Runs the kernel and returns when it has ended. Every binding that the entry point uses needs a buffer on
  /// the kernel's device, at least as large as its type; the module's other bindings may be given and are
  /// ignored.
  DispatchResult dispatch(Workgroups workgroups, std::span<const Argument> arguments,
                          const DispatchOptions& options = {}) const;
  DispatchResult dispatch(Workgroups workgroups, std::initializer_list<Argument> arguments,
                          const DispatchOptions& options = {}) const {
    return dispatch(workgroups, std::span(arguments.begin(), arguments.size()), options);
  }

  /// Does what `dispatch` does, but in the interpreter, and looks for races, overruns and other faults.
  CheckReport check(Workgroups workgroups, std::span<const Argument> arguments,
                    const CheckOptions& options = {}) const;
  CheckReport check(Workgroups workgroups, std::initializer_list<Argument> arguments,
                    const CheckOptions& options = {}) const {
    return check(workgroups, std::span(arguments.begin(), arguments.size()), options);
  }

  /// Likewise, and hands over each line that one invocation runs, as it goes. `take` may throw an Error.
  void trace(Workgroups workgroups, std::span<const Argument> arguments, const TraceOptions& options,
             const std::function<void(const TraceLine&)>& take) const;
  void trace(Workgroups workgroups, std::initializer_list<Argument> arguments, const TraceOptions& options,
             const std::function<void(const TraceLine&)>& take) const {
    trace(workgroups, std::span(arguments.begin(), arguments.size()), options, take);
  }

 private:
  struct __attribute__((visibility("hidden"))) State;
  std::shared_ptr<const State> state_;
};

}  // namespace lanework

#pragma GCC visibility pop
