// Kernel::check and Kernel::trace.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/wording.h"
#include "check/checker.h"
#include "check/names.h"
#include "check/tracer.h"
#include "passes/gpu/lower.h"
#include "passes/pipeline.h"
#include "runtime/state.h"

namespace lanework {
namespace {

using runtime::BoundBuffer;
using runtime::refuse;

/// Host copies of a device's buffers. Buffers that overlap on the device overlap in the same way here.
class HostCopies {
 public:
  HostCopies(std::span<const BoundBuffer> bound, std::span<const Buffer* const> buffers)
      : buffers_(buffers), copies_(bound.begin(), bound.end()) {
    const auto begin_of = [&](size_t slot) { return reinterpret_cast<uintptr_t>(bound[slot].address); };
    std::vector<size_t> slots(bound.size());
    std::iota(slots.begin(), slots.end(), 0);
    std::ranges::sort(slots, {}, begin_of);
    for (auto first = slots.begin(), last = first; first != slots.end(); first = last) {
      const uintptr_t begin = begin_of(*first) / kAlignment * kAlignment;
      uintptr_t end = begin_of(*first) + 1;
      for (; last != slots.end() && begin_of(*last) < end; ++last)
        end = std::max(end, begin_of(*last) + bound[*last].size);
      auto* start =
          static_cast<std::byte*>(memory_.emplace_back(runtime::allocate_on_host(end - begin))->address());
      for (const size_t slot : std::span(first, last)) {
        copies_[slot].address = start + (begin_of(slot) - begin);
        if (buffers_[slot]) buffers_[slot]->read(0, bytes_of(slot));
        if (!buffers_[slot]) copies_[slot] = bound[slot];  // A descriptor is on the host already.
      }
    }
  }

  std::span<const BoundBuffer> copies() const { return copies_; }
  void write_back(size_t slot) const { buffers_[slot]->write(0, bytes_of(slot)); }

 private:
  static constexpr uintptr_t kAlignment = 16;

  std::span<std::byte> bytes_of(size_t slot) const {
    return {static_cast<std::byte*>(copies_[slot].address), copies_[slot].size};
  }

  std::span<const Buffer* const> buffers_;
  std::vector<BoundBuffer> copies_;
  std::vector<std::unique_ptr<runtime::Memory>> memory_;
};

/// Runs a kernel's work in the interpreter, whatever its device.
template <typename KernelState, typename Interpret>
runtime::Outcome run_on_host(const KernelState& kernel, Workgroups workgroups,
                             std::span<const Argument> arguments, const DispatchOptions& options,
                             Interpret interpret) {
  return kernel.run(workgroups, arguments, options, [&](runtime::Dispatch dispatch, auto buffers) {
    if (kernel.device->backend->is_on_host()) return interpret(dispatch);
    const HostCopies host(dispatch.buffers, buffers);
    dispatch.buffers = host.copies();
    runtime::Outcome outcome = interpret(dispatch);
    for (size_t slot = 0; slot < buffers.size(); ++slot) {
      const Binding* binding = kernel.slots[slot].binding;
      if (binding ? binding->writable : buffers[slot] != nullptr) host.write_back(slot);
    }
    return outcome;
  });
}

/// Lets tests check the compiler's layouts and barriers for a GPU, on a machine that has none.
void lay_out_for_gpu(ir::Module& kernel, const runtime::Dispatch& dispatch) {
  const std::vector<passes::Probe> probes = passes::find_probes(kernel, /*needs_alignment=*/true);
  kernel.set_aliasing(runtime::aliasing_of(dispatch.buffers, runtime::writable_slots(kernel)));
  passes::specialize(kernel, probes,
                     runtime::facts_about(probes, dispatch.buffers, [](uint32_t) { return true; }));
  passes::lower_tiles(kernel, passes::tiles_on_gpu(std::nullopt, {}));
  passes::emulate_tensor_cores(kernel);
}

void check_invocation(Id invocation, Workgroups workgroups, Id workgroup_size) {
  const std::array<uint64_t, 3> size{uint64_t{workgroups.x} * workgroup_size[0],
                                     uint64_t{workgroups.y} * workgroup_size[1],
                                     uint64_t{workgroups.z} * workgroup_size[2]};
  if (std::ranges::equal(invocation, size, std::less())) return;
  refuse(fmt::format("there is no invocation {}: the dispatch has {} by {} by {}", check::spell(invocation),
                     size[0], size[1], size[2]));
}

void check_line(uint32_t line, const Source& source) {
  const size_t size = source.own_text().size();
  const bool has_other_numbers = std::ranges::any_of(source.provenance().stretches, [&](const auto& stretch) {
    return stretch.inclusion.known() || (stretch.begin != 0 && stretch.begin < size);
  });
  if (const uint32_t lines = source.line_of(size - 1); line > lines && !has_other_numbers)
    refuse(fmt::format("there is no line {}: '{}' has {}", line, source.name(), counted(lines, "line")));
}

}  // namespace

CheckReport Kernel::check(Workgroups workgroups, std::span<const Argument> arguments,
                          const CheckOptions& options) const {
  const runtime::Recipe& recipe = state_->recipe;
  const ir::EntryInfo& entry = recipe.program->interface().entries[recipe.entry];
  const bool is_for_gpu = std::getenv("LANEWORK_CHECK_GPU_LAYOUT") != nullptr;
  const auto baseline = options.baseline
                            ? std::make_shared<check::Baseline>(check::Baseline::read(*options.baseline))
                            : nullptr;
  CheckReport report{.shader = state_->source().name(), .entry = entry.name};
  const auto interpret = [&](const runtime::Dispatch& dispatch) {
    const runtime::Recipe own = state_->recipe_for(dispatch);
    const auto make_kernel = [&] {
      ir::Module kernel = own.make_kernel();
      if (is_for_gpu && kernel.has_tiles()) lay_out_for_gpu(kernel, dispatch);
      return kernel;
    };
    report = check::Checker({.make_kernel = make_kernel,
                             .entry = entry.name,
                             .subgroup_size = recipe.options.subgroup_size,
                             .has_tile_warnings = entry.has_warnings,
                             .cache = is_for_gpu || !state_->is_cached ? runtime::no_cache : own.cache(),
                             .baseline = baseline,
                             .schedules = options.schedules})
                 .check(dispatch, options.progress);
    return runtime::Outcome{report.finished};
  };
  report.finished = run_on_host(*state_, workgroups, arguments,
                                {.threads = options.threads,
                                 .timeout = options.timeout,
                                 .stop = options.stop,
                                 .stop_flag = options.stop_flag},
                                interpret)
                        .finished;
  return report;
}

void Kernel::trace(Workgroups workgroups, std::span<const Argument> arguments, const TraceOptions& options,
                   const std::function<void(const TraceLine&)>& take) const {
  check_invocation(options.invocation, workgroups, workgroup_size());
  check_line(options.line, state_->source());
  const auto interpret = [&](const runtime::Dispatch& dispatch) {
    const ir::Module kernel = state_->recipe_for(dispatch).make_kernel(ir::Purpose::Tracing);
    return kernel.has_tiles()
               ? check::trace_tiles(kernel, dispatch, options, take)
               : check::trace(kernel, state_->recipe.options.subgroup_size, dispatch, options, take);
  };
  const DispatchOptions limits{
      .timeout = options.timeout, .stop = options.stop, .stop_flag = options.stop_flag};
  if (!run_on_host(*state_, workgroups, arguments, limits, interpret).finished)
    state_->throw_cancelled(limits);
}

}  // namespace lanework
