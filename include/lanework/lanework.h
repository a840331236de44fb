// lanework's C++ API.
//
//   lanework::Device device("cpu");
//   lanework::Kernel kernel(device, lanework::Module::load("scale.wgsl"));
//   lanework::Buffer data = lanework::Buffer::from(device, std::vector<float>(1024, 1.0f));
//   kernel.dispatch({16}, {{"data", data}});
//   std::vector<float> result = data.to_vector<float>();
//
// Device, Buffer, Module and Kernel are reference-counted handles: copies refer to the same object, which
// keeps its dependencies alive. All are thread-safe, except that the caller must synchronise access to a
// buffer's contents. Every failure is thrown as an Error.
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

/// Returns the library's version, such as "0.1.0".
std::string_view version();

/// The largest group of threads that can multiply matrices with one instruction.
enum class TensorCores : uint8_t { None, Warp, Warpgroup };

class Device {
 public:
  /// Opens "cpu", "cuda" or "interp". If the machine lacks it, an Unavailable error says why.
  explicit Device(std::string_view name = "cpu");

  /// Returns every name that the constructor accepts, whether or not this machine has the device.
  static std::vector<std::string> names();

  const std::string& name() const;
  std::string description() const;
  /// How many workgroups can run side by side: the threads that a dispatch from the calling thread may use,
  /// or a GPU's multiprocessors.
  uint32_t cores() const;
  /// The 32-bit lanes of a vector register, or of a warp. The interpreter has one core and one lane.
  uint32_t lanes() const;
  /// What a tile kernel's products can run on. The interpreter has those that LANEWORK_TENSOR_CORES names.
  TensorCores tensor_cores() const;
  /// Whether it is a CPU that multiplies tiles of bf16 twice as fast as those of f32.
  bool has_bf16_dots() const;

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
  /// Allocates `size` bytes, filled with zeros.
  Buffer(const Device& device, uint64_t size);

  /// Allocates a buffer and copies a vector, an array or a span into it.
  template <std::ranges::contiguous_range Range>
  static Buffer from(const Device& device, const Range& values) {
    static_assert(std::is_trivially_copyable_v<std::ranges::range_value_t<Range>>);
    const auto bytes = std::as_bytes(std::span(values));
    Buffer buffer(device, bytes.size());
    buffer.write(0, bytes);
    return buffer;
  }

  /// Allocates bytes of any contents, for the work that is queued on `stream` while the buffer lives. Neither
  /// allocating nor freeing waits for that work.
  static Buffer temporary(const Device& device, uint64_t size, std::optional<uintptr_t> stream = {});

  /// Wraps the caller's memory without copying. The memory must outlive all work on it, hold whole elements,
  /// and be aligned: to 16 bytes on cuda, and elsewhere to the binding's `alignment`.
  static Buffer wrap(const Device& device, void* address, uint64_t size);

  /// Copies bytes into a read-only host buffer that kernels on any device can use, typically for parameters.
  static Buffer constant(std::span<const std::byte> bytes);

  /// A sampler is bound as a constant that has no bytes.
  Buffer(const Sampler& sampler);

  /// Returns the buffer's device, or nullopt for a buffer made by `constant`.
  std::optional<Device> device() const;
  /// Returns the buffer's address in its device's address space.
  void* address() const;
  uint64_t size() const;
  void write(uint64_t offset, std::span<const std::byte> source) const;
  void read(uint64_t offset, std::span<std::byte> destination) const;

  /// Returns a copy of the contents as elements of `T`, ignoring a partial element at the end.
  template <typename T>
  std::vector<T> to_vector() const {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> values(size() / sizeof(T));
    read(0, std::as_writable_bytes(std::span(values)));
    return values;
  }

 private:
  friend class Kernel;
  friend class Texture;
  struct __attribute__((visibility("hidden"))) State;
  explicit Buffer(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

/// A buffer of texels that knows its shape. It stays a texture when it is copied to a Buffer.
class Texture : public Buffer {
 public:
  /// Allocates the texels, filled with zeros.
  Texture(const Device& device, const TextureShape& shape);
  /// Shares the memory of a buffer, which must have just the shape's bytes.
  Texture(const Buffer& texels, const TextureShape& shape);

  const TextureShape& shape() const;
  /// Returns one level as a texture of its own, in the same memory.
  Texture level(uint32_t index) const;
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

/// Selects a module's entry point and says how to compile it.
struct KernelOptions {
  /// May be empty if the module has one compute entry point.
  std::string entry;
  /// Override values, keyed by name or by decimal `@id`. Each must fit its override's type; a bool is 0 or 1.
  std::map<std::string, double> overrides;
  /// Forbids fusing a multiply with an add, so that devices can be compared exactly.
  bool strict = false;
  /// A power of two from 4 to 128. The cuda device has only 32.
  uint32_t subgroup_size = 32;
  /// How many invocations share a vector on the cpu device: a power of two up to 128, or 0 to let it choose.
  uint32_t lanes = 0;
  /// Whether to use the kernel cache on disk.
  bool cache = true;
  /// For `emit`, `emit_object` and `explain`, which have no arguments to look at: the format of a texture,
  /// and the sampler of a binding, by name. A texture in `mipmapped` may have several levels.
  std::map<std::string, std::string> formats;
  std::map<std::string, Sampler> samplers;
  std::vector<std::string> mipmapped;
};

enum class Format { Cuda, Ir, Asm, Wgsl, Hlsl };

/// What `Module::emit_object` makes.
struct ObjectOptions {
  /// The C function's name.
  std::string name;
  /// "aarch64", "x86-64", or any of "sse2", "avx2" and "avx512". None stands for this machine's architecture.
  std::vector<std::string> targets;
};

/// A kernel that is compiled ahead of time: a position-independent ELF object, and its C header.
struct Object {
  std::string code;
  std::string header;
};

/// Options for the HLSL preprocessor.
struct HlslOptions {
  /// Macros, each as `#define KEY VALUE` before the first line.
  std::map<std::string, std::string> defines;
  /// The folder that `#include` paths are relative to. Without one, `#include` reads no files.
  std::optional<std::string> include_folder;
  /// In-memory files, keyed by path relative to that folder. `#include` looks here before the disk.
  std::map<std::string, std::string> includes;
  /// More folders to search, in order, as `-I` gives them.
  std::vector<std::string> search_folders;
};

enum class Language : uint8_t { Wgsl, Hlsl };

/// A parsed and validated source, independent of any device.
class Module {
 public:
  /// Parses UTF-8 text with no byte order mark. `name` is the file name shown in messages.
  static Module from_wgsl(std::string text, std::string name = "<wgsl>");
  static Module from_hlsl(std::string text, std::string name = "<hlsl>", const HlslOptions& options = {});
  /// Reads CUDA Tile IR bytecode. `sources` has the text of any files that its debug locations name, for
  /// messages and traces to quote.
  static Module from_tile_ir(std::string bytecode, std::string name = "<tile ir>",
                             const std::map<std::string, std::string>& sources = {});
  /// Loads a .tileirbc file, or a shader in UTF-8, with or without a byte order mark, or in UTF-16 with one.
  /// Unless `language` is given, the extension tells it: .wgsl, or .hlsl, .hlsli, .comp or .compute. Only
  /// HLSL takes `defines` and `search_folders`, and its `#include` paths are relative to the file's folder.
  static Module load(const std::string& path, const std::map<std::string, std::string>& defines = {},
                     const std::vector<std::string>& search_folders = {},
                     std::optional<Language> language = {});
  /// Records the tile operations (lanework/tile.h) that `body` performs, as one entry point called `name`.
  static Module from_tiles(std::string name, const std::function<void()>& body,
                           std::source_location where = std::source_location::current());

  const std::string& name() const;
  /// Empty for a tile kernel.
  std::optional<Language> language() const;
  std::string_view text() const;
  /// Returns the files that `text()` included. Pass them as `HlslOptions::includes` to rebuild the module
  /// without an include folder.
  const std::map<std::string, std::string>& includes() const;
  const std::vector<EntryPoint>& entry_points() const;
  const std::vector<Binding>& bindings() const;
  const std::vector<Override>& overrides() const;
  /// Returns the warnings, each a complete message for the user.
  const std::vector<std::string>& warnings() const;

  /// The entry point that `KernelOptions::entry` would choose.
  const EntryPoint& entry_point(std::string_view name = {}) const;
  /// Returns the binding that `target` names. If several variables share a group and binding number, returns
  /// the one that `entry` uses.
  const Binding& binding(const Target& target, const EntryPoint& entry) const;
  /// The override that a key of `KernelOptions::overrides` names.
  const Override& override(std::string_view key) const;

  /// Compiles a kernel to text in the given format. Only `Format::Asm` needs a device, the cpu.
  std::string emit(Format format, const KernelOptions& options = {}) const;
  /// Compiles a kernel to a C function that needs neither lanework nor LLVM.
  Object emit_object(const ObjectOptions& object, const KernelOptions& options = {}) const;
  /// Reports, line by line, how a kernel compiles for this machine's cpu device. LLVM is not needed.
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

/// A buffer, a texture or a sampler, and the binding that it is given to.
struct Argument {
  Target target;
  Buffer buffer;
};

/// A dispatch that is stopped throws a Cancelled error and leaves its buffers partly written. A GPU cannot be
/// stopped: after that error from the cuda device, the process should exit.
struct DispatchOptions {
  /// The maximum number of threads on the cpu and interp devices; 0 means every core.
  uint32_t threads = 0;
  std::optional<std::chrono::duration<double>> timeout;
  std::stop_token stop;
  /// Setting this flag also stops the dispatch, and is safe in a signal handler. `timeout` and `stop` work by
  /// setting it.
  std::atomic<bool>* stop_flag = nullptr;
  /// On cuda, a CUstream of the primary context. The work is queued there, or captured into a graph, and is
  /// not waited for; so it cannot be stopped or timed.
  std::optional<uintptr_t> stream;
};

struct DispatchResult {
  /// How long the work took by the device's own clock, if it has one.
  std::optional<double> device_ms;
  /// Whether more such dispatches may get quicker code, specialised on their uniforms. A benchmark should
  /// repeat until this is false.
  bool is_warming_up = false;
};

struct CheckOptions {
  /// A check that times out or is stopped returns its findings so far.
  std::optional<std::chrono::duration<double>> timeout;
  std::stop_token stop;
  std::atomic<bool>* stop_flag = nullptr;
  /// Called about ten times a second with the number of completed workgroups. It may throw an Error.
  std::function<void(uint64_t workgroups)> progress;
  uint32_t threads = 0;  ///< 0 stands for every core. The findings do not depend on it.
  /// How many other legal orders of invocations and workgroups to try, comparing their results.
  uint32_t schedules = 0;
  /// A file from `CheckLog::write_baseline`, whose findings are accepted.
  std::optional<std::string> baseline;
};

/// Gathers the reports of any number of checks, without repeats. Copies share their contents, and may be used
/// from several threads at once.
class CheckLog {
 public:
  CheckLog();

  /// Returns those of `report.findings` that the log did not have.
  std::vector<Finding> add(const CheckReport& report) const;
  bool has_errors() const;
  /// Such as "1 error and 0 warnings; 3 accepted". It is empty if there is no finding of any sort.
  std::string summary() const;

  enum class OldEntries : uint8_t { Replace, Keep };
  /// Records the findings that no comment accepts. The file keeps its entries for other kernels; `old` is
  /// about those for the kernels in this log. It throws, and writes nothing, if a check did not finish.
  void write_baseline(const std::string& path, OldEntries old = OldEntries::Replace) const;
  /// Writes SARIF 2.1.0. It throws likewise.
  void write_sarif(const std::string& path) const;

 private:
  struct __attribute__((visibility("hidden"))) State;
  std::shared_ptr<State> state_;
};

struct TraceOptions {
  Id invocation{};    ///< The global id.
  uint32_t line = 0;  ///< Shows only lines with this number, in any file; 0 shows all lines.
  /// If false, the dispatch ends after the traced invocation's workgroup and leaves its buffers partly
  /// written.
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
  /// Returns the workgroup size, with overrides applied.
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

  /// Like `dispatch`, but runs in the interpreter and reports data races, out-of-bounds accesses and other
  /// problems.
  CheckReport check(Workgroups workgroups, std::span<const Argument> arguments,
                    const CheckOptions& options = {}) const;
  CheckReport check(Workgroups workgroups, std::initializer_list<Argument> arguments,
                    const CheckOptions& options = {}) const {
    return check(workgroups, std::span(arguments.begin(), arguments.size()), options);
  }

  /// Like `dispatch`, but runs in the interpreter and calls `take` for each line as one invocation executes
  /// it. `take` may throw an Error.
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
