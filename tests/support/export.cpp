#include "support/export.h"

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "support/judges.h"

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

bool is_hlsl(const Module& module) {
  return std::string_view(module.name()).find("hlsl") != std::string_view::npos;
}

bool has_same_place(const Binding& a, const Binding& b) {
  return a.group == b.group && a.binding == b.binding;
}

/// Returns the export's binding that corresponds to one of the original's. The export may have changed the
/// name or, in WGSL, a binding number that was shared, but never both.
const Binding& counterpart(const Binding& original, const Module& copy) {
  const bool is_storage_texture = original.texture && original.texture->requires_format;
  for (const bool by_name : {true, false}) {
    for (const Binding& binding : copy.bindings()) {
      // HLSL has no storage texture that is only read.
      if (binding.kind == original.kind && (binding.writable == original.writable || is_storage_texture) &&
          (by_name ? binding.name == original.name : has_same_place(binding, original)))
        return binding;
    }
  }
  throw std::runtime_error("the export has no binding for " + original.name);
}

std::vector<Binding> bindings_of(const Module& module, const KernelOptions& options) {
  std::vector<Binding> bindings;
  for (const uint32_t index : module.entry_point(options.entry).bindings)
    bindings.push_back(module.bindings()[index]);
  return bindings;
}

void check_bindings(const Module& module, const KernelOptions& options, const Module& copy) {
  const std::vector<Binding> before = bindings_of(module, options);
  for (const Binding& original : before) {
    const Binding& binding = counterpart(original, copy);
    const auto sharers =
        std::ranges::count_if(before, [&](const Binding& other) { return has_same_place(other, original); });
    const bool is_placed = has_same_place(binding, original) || (sharers > 1 && !is_hlsl(copy));
    const bool is_alike = is_hlsl(module) || is_hlsl(copy) ||
                          (binding.name == original.name && has_same_layout(*binding.type, *original.type));
    if (!is_placed || !is_alike)
      throw std::runtime_error("the export has another binding for " + original.name);
  }
}

}  // namespace

bool reads_back(const std::string& judge) { return judge == "wgsl" || judge == "hlsl"; }

Format format_for(const std::string& judge) {
  return judge == "wgsl" || judge == "dawn" ? Format::Wgsl : Format::Hlsl;
}

std::vector<std::string> present_judges() {
  std::vector<std::string> judges{"wgsl", "hlsl", "dawn", "slang"};
  std::erase_if(judges, [](const std::string& judge) {
    return !reads_back(judge) && !why_judge_is_absent(judge).empty();
  });
  return judges;
}

Module exported(Format format, const Module& module, const KernelOptions& options) {
  const std::string source = module.emit(format, options);
  try {
    Module copy = format == Format::Wgsl ? Module::from_wgsl(source, "export.wgsl")
                                         : Module::from_hlsl(source, "export.hlsl");
    if (format == Format::Wgsl && !is_hlsl(module)) copy.entry_point(module.entry_point(options.entry).name);
    check_bindings(module, options, copy);
    return copy;
  } catch (const Error& error) {
    throw std::runtime_error(error.what());  // Not an Error: that means the original was rejected.
  }
}

std::string refusal_of_export(const std::string& judge, const Module& module, const KernelOptions& options) {
  const Module copy = exported(format_for(judge), module, options);
  return reads_back(judge) ? "" : refusal_by(judge, std::string(copy.text()), copy.entry_point().name);
}

Buffers run_export(const std::string& judge, const Module& module, Buffers buffers, Workgroups workgroups,
                   const KernelOptions& options) {
  const Module copy = exported(format_for(judge), module, options);
  // A binding with no counterpart in the original holds the number of workgroups.
  Buffers given;
  for (const Binding& binding : copy.bindings())
    given[binding.name] = bytes_of<uint32_t>({workgroups.x, workgroups.y, workgroups.z, 0});

  std::vector<std::pair<std::string, Bytes*>> results;
  for (const Binding& original : bindings_of(module, options)) {
    const Binding& binding = counterpart(original, copy);
    const auto found =
        std::ranges::find_if(buffers, [&](const auto& one) { return Target(one.first).matches(original); });
    if (found == buffers.end()) throw std::runtime_error("no buffer was given for " + original.name);
    Bytes& bytes = given[binding.name] = found->second;
    bytes.resize((std::max<size_t>(bytes.size(), binding.type->size) + 3) / 4 * 4);
    results.emplace_back(binding.name, &found->second);
  }
  given = reads_back(judge) ? run(Device("interp"), copy, std::move(given), workgroups,
                                  {.strict = options.strict, .subgroup_size = options.subgroup_size})
                            : run_on(judge, copy, std::move(given), workgroups);
  for (const auto& [name, bytes] : results)
    std::ranges::copy_n(given.at(name).begin(), std::ssize(*bytes), bytes->begin());
  return buffers;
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
