#include "aot/signature.h"

#include <algorithm>
#include <tuple>

#include "ir/log.h"
#include "runtime/slots.h"
#include "runtime/state.h"

namespace lanework::aot {
namespace {

Resource resource_of(const ir::Variable& variable, const Binding& binding, ir::Handle handle) {
  Slot slot{.is_writable = binding.writable,
            .alignment = binding.alignment,
            .least_bytes = binding.type->size,
            .most_bytes = binding.most_bytes};
  if (const std::optional<ir::Texture>& type = variable.type->texture) {
    if (!handle.format) handle.format = &type->usual_format();
    slot.kind = Slot::Kind::Texture;
    slot.dimension = type->dimension;
    slot.has_levels = handle.has_levels;
  }
  if (const TexelFormat* format = handle.format) {
    slot.alignment = std::min(format->alignment(), 4U);
    slot.least_bytes = slot.elements.stride = format->bytes();
    slot.most_bytes = runtime::most_texels(format->bytes()) * format->bytes();
  } else {
    slot.elements = runtime::Elements::of(*binding.type);
  }
  return {&binding, handle, slot};
}

uint32_t words_of_log(const ir::Log& log) {
  const auto print = std::ranges::find(log.messages, false, &ir::Message::is_assertion);
  if (print != log.messages.end())
    throw CompileError(print->span, "a kernel that prints cannot be compiled to an object");
  return log.words();
}

}  // namespace

Signature::Signature(const Module& module, const EntryPoint& entry, const ir::Module& kernel,
                     const ir::Handles& handles) {
  ir::SideTable<ir::Variable, ir::Handle> handle_of;
  const std::vector<ir::Variable*> with_handles = ir::handle_variables(kernel);
  for (size_t i = 0; i < handles.size(); ++i) handle_of[with_handles[i]] = handles[i];

  for (const auto& [kind, variable] : runtime::slots_of(kernel)) {
    switch (kind) {
      using enum runtime::SlotUse::Kind;
      case Argument: {
        const Binding& binding = runtime::binding_of(*variable, module, entry);
        arguments.emplace_back(resource_of(*variable, binding, handle_of[variable])).slot.place =
            slots.size();
        slots.emplace_back();
        break;
      }
      case Descriptor: slots.push_back({.kind = Slot::Kind::Descriptor}); break;
      case Global: {
        const uint64_t offset = globals.size();
        globals.resize(offset + llvm::round_up(variable->type->size, llvm::kCacheLine));
        variable->initializer.store(&globals[offset]);
        slots.push_back({.kind = Slot::Kind::Global, .place = offset, .least_bytes = variable->type->size});
        break;
      }
      case Log:
        log_words = words_of_log(*kernel.log);
        slots.push_back({.kind = Slot::Kind::Log});
        break;
      case Sampler: samplers.push_back({&runtime::binding_of(*variable, module, entry), handle_of[variable]});
    }
  }

  // HLSL's b0, t0 and u0 share a number. They keep the order of `Module::bindings`.
  std::ranges::sort(arguments, {}, [](const Resource& argument) {
    return std::tuple(argument.binding->group, argument.binding->binding, argument.binding);
  });
  for (size_t i = 0; i < arguments.size(); ++i) {
    Slot& slot = arguments[i].slot;
    const uint64_t position = std::exchange(slot.place, i);
    slots[position] = slot;
  }
}

}  // namespace lanework::aot
