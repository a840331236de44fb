#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>

#include "webgpu/commands.h"
#include "webgpu/watch.h"

namespace lanework::webgpu {
namespace {

uint64_t nanoseconds_now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Executes commands in order. On a GPU it queues them on one stream, and waits only when the host needs a
/// result.
class Executor {
 public:
  explicit Executor(const Device& device) : device_(device), backend_(device.backend()) {}

  void operator()(const command::Copy& copy) {
    backend_.copy(copy.to.address(), copy.from.address(), copy.to.size);
  }

  void operator()(const command::CopyTexels& copy) { copy.run(&backend_); }

  void operator()(const command::Clear& clear) {
    const Range& range = clear.range;
    if (!range.buffer->is_on_host) return backend_.zero(range.address(), range.size);
    backend_.finish();
    std::memset(range.address(), 0, range.size);
  }

  void operator()(const command::Dispatch& command) {
    runtime::Dispatch dispatch{.workgroups = workgroups_of(command), .cancelled = &device_.is_cancelled};
    const auto [fewest, most] = std::ranges::minmax(dispatch.workgroups);
    if (fewest == 0 || most > device_.limits().maxComputeWorkgroupsPerDimension) return;
    if (!command.code->can_number(dispatch.workgroups)) return;
    buffers_.clear();
    for (const Range& range : command.ranges)
      buffers_.push_back({range.address(), range.size, range.buffer->size - range.offset - range.size});
    constants_.clear();
    for (const Ref<TextureView>& view : command.views) {
      buffers_.push_back(view->texels);
      constants_.push_back(buffers_.size());
      buffers_.push_back({&view->descriptor, sizeof(view->descriptor)});
    }
    dispatch.buffers = buffers_;
    dispatch.constants = constants_;
    dispatch.handles = command.code->recipe.handles;

    const Settings& settings = device_.adapter->settings;
    if (!settings.dump_folder.empty()) dump(*command.code, dispatch, settings.dump_folder);
    if (settings.is_checked()) return run_checked(*command.code, dispatch, *settings.watch);
    if (pass_start_ == 0) dispatch.stream = backend_.own_stream();
    pass_milliseconds_ += command.code->executable().run(dispatch).device_ms;
  }

  /// On a GPU, a pass's duration is the sum of its dispatches' times by the GPU's clock.
  void operator()(const command::Timestamp& stamp) {
    using Place = command::Timestamp::Place;
    backend_.finish();
    uint64_t time = nanoseconds_now();
    if (stamp.place == Place::AfterPass && !backend_.is_on_host())
      time = pass_start_ + std::llround(pass_milliseconds_ * 1e6);
    pass_start_ = stamp.place == Place::BeforePass ? time : 0;
    pass_milliseconds_ = 0;
    if (stamp.index != WGPU_QUERY_SET_INDEX_UNDEFINED) stamp.set->results[stamp.index] = time;
  }

  void operator()(const command::Resolve& resolve) {
    backend_.copy(resolve.to.address(), &resolve.set->results[resolve.first], resolve.to.size);
    backend_.finish();
  }

 private:
  std::array<uint32_t, 3> workgroups_of(const command::Dispatch& command) {
    std::array<uint32_t, 3> workgroups = command.workgroups;
    if (!command.indirect.buffer) return workgroups;
    backend_.copy(workgroups.data(), command.indirect.address(), sizeof(workgroups));
    backend_.finish();
    return workgroups;
  }

  const Device& device_;
  runtime::Backend& backend_;
  std::vector<runtime::BoundBuffer> buffers_;
  std::vector<uint32_t> constants_;
  uint64_t pass_start_ = 0;  ///< Zero outside a pass with timestamps.
  double pass_milliseconds_ = 0;
};

/// Compiles all kernels first if the commands include a timestamp, so that timings exclude compilation.
void compile_if_timed(const Device& device, std::span<const Command> commands) {
  const auto is_timestamp = [](const Command& any) {
    return std::holds_alternative<command::Timestamp>(any);
  };
  if (device.adapter->settings.is_checked() || std::ranges::none_of(commands, is_timestamp)) return;
  for (const Command& command : commands) {
    const auto* dispatch = std::get_if<command::Dispatch>(&command);
    try {
      if (dispatch && !device.is_cancelled) dispatch->code->executable();
    } catch (const Refusal&) {
      return;  // The dispatch reports the same failure when it runs.
    }
  }
}

}  // namespace

void execute(const Device& device, std::span<const Command> commands) {
  compile_if_timed(device, commands);
  Executor executor(device);
  for (const Command& command : commands) {
    if (!device.is_cancelled) std::visit(executor, command);
  }
  device.backend().finish();
}

}  // namespace lanework::webgpu
