#include <fmt/format.h>

#include <algorithm>
#include <memory_resource>
#include <utility>

#include "base/background.h"
#include "base/error.h"
#include "base/limits.h"
#include "runtime/argument_rules.h"
#include "runtime/deadline.h"
#include "runtime/recipe.h"
#include "runtime/slots.h"
#include "runtime/state.h"

namespace lanework {
namespace {

using runtime::describe;
using runtime::refuse;

void check_size(const Binding& binding, uint64_t size) {
  if (size < binding.type->size) {
    refuse(fmt::format("{} is too small: it has {} bytes, but {} needs at least {}", describe(binding), size,
                       binding.type->name, binding.type->size));
  }
  if (size > binding.most_bytes) {
    refuse(fmt::format("{} has {} bytes, over the limit of {} GiB a binding", describe(binding), size,
                       binding.most_bytes >> 30));
  }
}

std::string need_of(const Binding& binding) {
  return fmt::format("a {}{}", binding.kind == Binding::Kind::Handle ? "" : "buffer of ", binding.type->name);
}

void check_alignment(const Binding& binding, const void* address, uint32_t alignment) {
  if (reinterpret_cast<uintptr_t>(address) % alignment == 0) return;
  refuse(fmt::format("{} is misaligned: its address, {}, must be a multiple of {} bytes", describe(binding),
                     address, alignment));
}

void check_wrapped(const Binding& binding, const runtime::BoundBuffer& buffer, bool needs_wide_alignment) {
  const Type& type = *binding.type;
  check_alignment(binding, buffer.address, needs_wide_alignment ? 16 : binding.alignment);
  const runtime::Elements elements = runtime::Elements::of(type);
  if (const uint64_t missing = elements.missing_from(buffer.size); missing != 0) {
    refuse(fmt::format(
        "{} ends inside an element: it has {} bytes, but {} needs {}, as its elements take {} each",
        describe(binding), buffer.size, type.name, buffer.size + missing, elements.stride));
  }
}

void check_call(Workgroups workgroups, const DispatchOptions& options) {
  if (runtime::has_too_many_workgroups(workgroups.x, workgroups.y, workgroups.z)) {
    refuse(fmt::format("{},{},{} workgroups are over the limit of 2^62 a dispatch", workgroups.x,
                       workgroups.y, workgroups.z));
  }
  if (options.timeout && !(options.timeout->count() > 0)) {
    refuse(fmt::format("the timeout must be a positive number of seconds, not {}", options.timeout->count()));
  }
}

}  // namespace

const Binding& runtime::binding_of(const ir::Variable& resource, const Module& module,
                                   const EntryPoint& entry) {
  // Match both number and name: HLSL's b0, t0 and u0 share a number, and a tile kernel's names may repeat.
  const auto index = std::ranges::find_if(entry.bindings, [&](uint32_t used) {
    const Binding& binding = module.bindings()[used];
    return binding.binding == resource.binding && binding.group == resource.group &&
           binding.name == resource.name;
  });
  ensure(index != entry.bindings.end(), "a resource that its entry point does not list");
  return module.bindings()[*index];
}

void Kernel::State::check_argument(const Binding& binding, const Buffer::State& given) const {
  if (given.sampler.has_value() != binding.is_sampler() ||
      (binding.kind == Binding::Kind::Handle && !given.texture && !given.sampler)) {
    refuse(fmt::format("{} is given {}, but needs {}", describe(binding),
                       given.sampler   ? "a sampler"
                       : given.texture ? "a texture"
                                       : "a buffer",
                       need_of(binding)));
  }
  if (given.sampler) return runtime::check_sampler(binding, *given.sampler);
  if (!given.device) {
    if (binding.writable) refuse(describe(binding) + " can be written, so it cannot be given a constant");
  } else if (given.device != device) {
    refuse(fmt::format("{} is given a buffer on the {} device, but the kernel is on the {} device",
                       describe(binding), given.device->name, device->name));
  }
  void* address = given.memory->address();
  if (!given.texture || !binding.texture) {
    check_size(binding, given.size);
    if (given.is_wrapped) check_wrapped(binding, {address, given.size}, needs_wide_alignment);
    return;
  }
  runtime::check_format(binding, *binding.texture, *given.texture->format);
  runtime::check_shape(binding, *binding.texture, given.texture->shape);
  const uint32_t alignment = given.texture->format->alignment();
  check_alignment(binding, address,
                  !needs_wide_alignment                   ? std::min(alignment, 4U)
                  : binding.kind == Binding::Kind::Handle ? alignment
                                                          : 16);
}

void Kernel::State::bind(std::span<const Argument> arguments, std::span<const Buffer*> buffers) const {
  for (const auto& [target, buffer] : arguments) {
    const Binding& binding = module.binding(target, *entry);
    const auto slot = std::ranges::find(slots, &binding, &Slot::binding);
    if (slot == slots.end()) continue;
    if (std::exchange(buffers[slot - slots.begin()], &buffer)) refuse(describe(binding) + " is given twice");
    check_argument(binding, *buffer.state_);
  }
  for (size_t i = 0; i < slots.size(); ++i) {
    const Slot& slot = slots[i];
    if (slot.global) buffers[i] = &*slot.global;
    if (buffers[i] || !slot.binding) continue;
    refuse(fmt::format("{} is missing: '{}' needs {}", describe(*slot.binding), entry->name,
                       need_of(*slot.binding)));
  }
}

ir::Handles Kernel::State::handles_of(std::span<const Buffer* const> buffers) const {
  ir::Handles handles;
  for (size_t i = 0; i < handle_slots.size(); ++i) {
    const Buffer::State& given = *buffers[handle_slots[i]]->state_;
    if (!given.texture && !given.sampler) continue;
    handles.resize(handle_slots.size());
    if (given.texture) handles[i] = {given.texture->format, given.texture->shape.levels > 1};
    if (given.sampler) handles[i].sampler = *given.sampler;
  }
  return handles;
}

runtime::Recipe Kernel::State::recipe_for(const runtime::Dispatch& dispatch) const {
  runtime::Recipe own = recipe;
  own.handles.assign(dispatch.handles.begin(), dispatch.handles.end());
  return own;
}

runtime::Outcome Kernel::State::run(Workgroups workgroups, std::span<const Argument> arguments,
                                    const DispatchOptions& options, const Work& work,
                                    const Prepare& prepare) const {
  check_call(workgroups, options);
  if (options.stream && device->backend->is_on_host())
    refuse(fmt::format("the {} device has no streams", device->name));
  if (options.stream && options.timeout) refuse("work that is queued on a stream cannot have a timeout");
  return runtime::reporting_errors(source(), [&] {
    std::array<std::byte, 1024> stack;  // Enough that a usual dispatch allocates nothing.
    std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
    std::pmr::vector<const Buffer*> buffers(slots.size(), &memory);
    bind(arguments, buffers);
    const auto [x, y, z] = workgroups;
    if (x == 0 || y == 0 || z == 0) return runtime::Outcome{};

    const ir::Handles handles = handles_of(buffers);
    buffers.resize(buffer_count);
    std::optional<Buffer> own_log;
    if (log) buffers.back() = &own_log.emplace(Device(device), sizeof(uint64_t) * log->words());
    std::pmr::vector<runtime::BoundBuffer> bound(buffer_count, &memory);
    std::pmr::vector<uint32_t> constants(&memory);
    for (uint32_t slot = 0; slot < buffer_count; ++slot) {
      if (slots[slot].is_descriptor) {
        const ir::TextureDescriptor& descriptor = buffers[slot - 1]->state_->texture->descriptor;
        bound[slot] = {const_cast<ir::TextureDescriptor*>(&descriptor), sizeof descriptor};
      } else {
        bound[slot] = {buffers[slot]->address(), buffers[slot]->size()};
      }
      if (slots[slot].is_descriptor || !buffers[slot]->state_->device) constants.push_back(slot);
    }

    std::atomic<bool> own_flag = false;
    std::atomic<bool>& cancelled = options.stop_flag ? *options.stop_flag : own_flag;
    const std::stop_callback on_stop(options.stop, [&] { cancelled = true; });
    const runtime::Dispatch dispatch{.workgroups = {x, y, z},
                                     .buffers = bound,
                                     .threads = options.threads,
                                     .cancelled = &cancelled,
                                     .constants = constants,
                                     .stream = options.stream,
                                     .handles = handles};
    if (prepare) prepare(dispatch);
    if (cancelled) return runtime::Outcome{.finished = false};
    std::optional<runtime::Deadline> deadline;
    if (options.timeout) deadline.emplace(*options.timeout, cancelled);
    runtime::Outcome outcome = work(dispatch, buffers);
    if (own_log && (outcome.finished || device->backend->is_on_host())) {
      device->backend->finish(options.stream);
      outcome.failure = runtime::deliver(*log, *own_log, workgroups, source());
    }
    return outcome;
  });
}

void Kernel::State::throw_cancelled(const DispatchOptions& options) const {
  throw Error(Error::Kind::Cancelled,
              options.timeout && !options.stop.stop_requested()
                  ? fmt::format("'{}' timed out after {} s", entry->name, options.timeout->count())
                  : fmt::format("'{}' was cancelled", entry->name));
}

// The slots are those that `lower_textures` will make.
void Kernel::State::assign_slots(const ir::Module& kernel, const Device& owner) {
  ir::SideTable<ir::Variable, size_t> slot_of;
  for (const auto& [kind, variable] : runtime::slots_of(kernel)) {
    using enum runtime::SlotUse::Kind;
    Slot& slot = slots.emplace_back(Slot{.is_descriptor = kind == Descriptor});
    if (kind == Argument || kind == Sampler) {
      slot.binding = &runtime::binding_of(*variable, module, *entry);
      slot_of[variable] = slots.size() - 1;
    }
    if (kind == Global) slot.global = module.state_->globals.on(owner, *variable);
    if (kind != Sampler) ++buffer_count;
  }
  for (const ir::Variable* handle : ir::handle_variables(kernel)) handle_slots.push_back(slot_of[handle]);
}

Kernel::Kernel(const Device& device, const Module& module, const KernelOptions& options) {
  const ExitDelay delay;
  runtime::reporting_errors(*module.state_->source, [&] {
    const auto state =
        std::make_shared<State>(State{device.state_, module, module.state_->recipe_for(module, options)});
    const auto make = [&self = *state](const ir::Handles& handles) {
      return self.recipe_for({.handles = handles}).make_kernel();
    };
    ir::Module kernel = state->recipe.make_whole_kernel();
    state->entry = &module.entry_points()[state->recipe.entry];
    state->workgroup_size = kernel.workgroup_size;
    state->needs_wide_alignment =
        !device.state_->backend->is_on_host() && (kernel.form & ir::form::kUnalignedBuffers) == 0;
    state->log = kernel.log;
    state->assign_slots(kernel, device);
    state->is_cached = options.cache;
    state->variants = std::make_unique<runtime::Variants>(
        *device.state_->backend, std::move(kernel), make, state->recipe.options,
        options.cache ? state->recipe.cache() : runtime::no_cache);
    state_ = state;
  });
}

const EntryPoint& Kernel::entry_point() const { return *state_->entry; }

std::array<uint32_t, 3> Kernel::workgroup_size() const { return state_->workgroup_size; }

const runtime::Executable* Kernel::State::variant_for(const std::shared_ptr<const State>& self,
                                                      const runtime::Dispatch& dispatch, bool can_stop) {
  const runtime::Variants::Key key = self->variants->key_for(dispatch);
  if (const runtime::Executable* known = self->variants->find(key)) return known;
  if (!can_stop) return self->variants->compile(key);
  Background compilation([self, key] { return self->variants->compile(key); });
  while (!compilation.ends_soon()) {
    if (*dispatch.cancelled) return nullptr;
  }
  return compilation.take();
}

DispatchResult Kernel::dispatch(Workgroups workgroups, std::span<const Argument> arguments,
                                const DispatchOptions& options) const {
  const runtime::Executable* executable = nullptr;
  const runtime::Outcome outcome = state_->run(
      workgroups, arguments, options,
      [&](const runtime::Dispatch& dispatch, auto /*buffers*/) { return executable->run(dispatch); },
      [&](const runtime::Dispatch& dispatch) {
        executable = State::variant_for(state_, dispatch, options.stop_flag || options.stop.stop_possible());
      });
  if (!outcome.finished) state_->throw_cancelled(options);
  if (!outcome.failure.empty()) throw Error(Error::Kind::FailedAssertion, outcome.failure);
  return {outcome.device_ms > 0 ? std::optional(outcome.device_ms) : std::nullopt, outcome.is_warming_up};
}

}  // namespace lanework
