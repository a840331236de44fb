#include "support/export.h"

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "support/dawn.h"

namespace lanework::test {
namespace {

bool has_same_layout(const Type& a, const Type& b) {
  const auto figures = [](const Type& type) {
    return std::tie(type.kind, type.size, type.align, type.count, type.stride);
  };
  const auto is_same_member = [](const Type::Member& x, const Type::Member& y) {
    return x.offset == y.offset && has_same_layout(*x.type, *y.type);
  };
  return figures(a) == figures(b) && (!a.element || has_same_layout(*a.element, *b.element)) &&
         std::ranges::equal(a.members, b.members, is_same_member);
}

bool is_same(const Binding& a, const Binding& b) {
  const auto facts = [](const Binding& one) {
    return std::tie(one.name, one.group, one.binding, one.writable);
  };
  return facts(a) == facts(b) && has_same_layout(*a.type, *b.type);
}

std::vector<Binding> bindings_of(const Module& module, const EntryPoint& entry) {
  std::vector<Binding> bindings;
  for (const uint32_t index : entry.bindings) bindings.push_back(module.bindings()[index]);
  std::ranges::sort(bindings, {}, &Binding::name);
  return bindings;
}

}  // namespace

std::vector<std::string> present_judges() {
  if (!why_dawn_is_absent().empty()) return {"interp"};
  return {"interp", "dawn"};
}

Module exported(const Module& module, const KernelOptions& options) {
  const std::string source = module.emit(Format::Wgsl, options);
  try {
    Module copy = Module::from_wgsl(source, "export");
    const EntryPoint& before = module.entry_point(options.entry);
    const EntryPoint& after = copy.entry_point(before.name);
    if (!std::ranges::equal(bindings_of(module, before), bindings_of(copy, after), is_same))
      throw std::runtime_error("the export has other bindings");
    return copy;
  } catch (const Error& error) {
    throw std::runtime_error(error.what());  // A caller must not take it for a refusal of the original.
  }
}

Buffers run_export(const std::string& judge, const Module& module, Buffers buffers, Workgroups workgroups,
                   const KernelOptions& options) {
  const Module copy = exported(module, options);
  if (judge == "dawn") return run_on_dawn(copy, std::move(buffers), workgroups);
  return run(Device(judge), copy, std::move(buffers), workgroups);
}

void dispatch_export(const std::string& judge, const Module& module, const KernelOptions& options,
                     Workgroups workgroups, std::span<const Argument> arguments) {
  Buffers buffers;
  for (const auto& [target, buffer] : arguments) buffers[target.to_string()] = buffer.to_vector<std::byte>();
  buffers = run_export(judge, module, std::move(buffers), workgroups, options);
  for (const auto& [target, buffer] : arguments) {
    if (module.binding(target, module.entry_point(options.entry)).writable)
      buffer.write(0, buffers.at(target.to_string()));
  }
}

}  // namespace lanework::test
