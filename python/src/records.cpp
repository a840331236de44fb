#include "records.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <functional>
#include <unordered_map>

#include "base/scalar.h"
#include "host/texture_array.h"

namespace lanework::python {
namespace {

using namespace nb::literals;

nb::object record(const char* name) { return helper("lanework._records", name); }

nb::tuple as_tuple(Id id) { return nb::make_tuple(id[0], id[1], id[2]); }

template <typename Enum>
std::string_view word_for(Enum value, std::initializer_list<std::string_view> words) {
  return words.begin()[static_cast<size_t>(value)];
}

/// Converts a type, memoising in `known`: expanded as a tree, nested structs can be exponentially larger than
/// their source.
nb::object convert(const Type& type, std::unordered_map<const Type*, nb::object>& known) {
  if (const auto found = known.find(&type); found != known.end()) return found->second;
  const auto convert_member = [&](const Type::Member& member) {
    return record("Member")("name"_a = member.name, "offset"_a = member.offset,
                            "type"_a = convert(*member.type, known));
  };
  const bool has_scalar =
      type.kind != Type::Kind::Array && type.kind != Type::Kind::Struct && type.kind != Type::Kind::Opaque;
  nb::object made = record("Type")(
      "kind"_a = word_for(type.kind, {"scalar", "vector", "matrix", "array", "struct", "atomic", "opaque"}),
      "name"_a = type.name, "scalar"_a = has_scalar ? std::optional(name_of(type.scalar)) : std::nullopt,
      "size"_a = type.size, "align"_a = type.align,
      "element"_a = type.element ? convert(*type.element, known) : nb::none(), "count"_a = type.count,
      "stride"_a = type.stride, "members"_a = tuple_of(type.members, convert_member));
  return known[&type] = made;
}

nb::object convert_texture(const TextureType& type) {
  return record("TextureType")("dimension"_a = host::name_of_dimension(type.dimension),
                               "scalar"_a = name_of(type.scalar), "is_depth"_a = type.is_depth,
                               "format"_a = type.format, "requires_format"_a = type.requires_format);
}

nb::object convert_event(const Finding::Event& event) {
  const auto convert_frame = [](const Finding::Frame& frame) {
    return record("Frame")("function"_a = frame.function, "file"_a = as_text(frame.file),
                           "line"_a = frame.line);
  };
  return record("Event")(
      "action"_a = event.action, "file"_a = as_text(event.file), "line"_a = event.line,
      "column"_a = event.column, "element"_a = event.element, "invocation"_a = as_tuple(event.invocation),
      "local_invocation"_a = as_tuple(event.local_invocation), "workgroup"_a = as_tuple(event.workgroup),
      "path"_a = tuple_of(event.path, convert_frame));
}

}  // namespace

nb::object to_python(const Binding& binding) {
  std::unordered_map<const Type*, nb::object> known;
  return record("Binding")("name"_a = binding.name, "group"_a = binding.group, "binding"_a = binding.binding,
                           "space"_a = word_for(binding.kind, {"uniform", "storage", "handle"}),
                           "writable"_a = binding.writable, "type"_a = convert(*binding.type, known),
                           "texture"_a = binding.texture ? convert_texture(*binding.texture) : nb::none(),
                           "is_comparison"_a = binding.is_comparison);
}

nb::object to_python(const Override& override) {
  return record("Override")("name"_a = override.name, "id"_a = override.id, "type"_a = name_of(override.type),
                            "has_default"_a = override.has_default);
}

nb::object to_python(const EntryPoint& entry, const Module& module) {
  return record("EntryPoint")(
      "name"_a = entry.name, "stage"_a = word_for(entry.stage, {"compute", "vertex", "fragment"}),
      "workgroup_size"_a = as_tuple(entry.workgroup_size),
      "bindings"_a = tuple_of(entry.bindings, [&](uint32_t i) { return module.bindings()[i].name; }),
      "overrides"_a = tuple_of(entry.overrides, [&](uint32_t i) { return module.overrides()[i].name; }));
}

nb::object to_python(const Finding& finding) {
  return record("Finding")(
      "kind"_a = finding.kind, "severity"_a = finding.is_error ? "error" : "warning",
      "file"_a = as_text(finding.file), "line"_a = finding.line, "column"_a = finding.column,
      "message"_a = finding.message, "hint"_a = finding.hint, "text"_a = as_text(finding.text),
      "variable"_a = finding.variable, "element"_a = finding.element, "count"_a = finding.count,
      "invocations"_a = tuple_of(finding.invocations, as_tuple),
      "events"_a = tuple_of(finding.events, convert_event), "same_value"_a = finding.same_value,
      "index"_a = finding.index, "length"_a = finding.length,
      "is_count_partial"_a = finding.is_count_partial);
}

nb::object to_python(const TraceLine::Value& value) {
  return record("TraceValue")("kind"_a = value.kind, "name"_a = value.name, "text"_a = value.text,
                              "scalars"_a = tuple_of(value.scalars, std::identity()));
}

nb::object to_python(const Explanation& explanation) {
  const auto convert_remark = [](const Remark& remark) {
    return record("Remark")("file"_a = as_text(remark.file), "line"_a = remark.line,
                            "column"_a = remark.column, "source"_a = as_text(remark.source),
                            "count"_a = remark.count, "topic"_a = remark.topic, "verdict"_a = remark.verdict,
                            "variable"_a = remark.variable, "bounds_check"_a = remark.bounds_check,
                            "reason"_a = remark.reason, "reason_file"_a = as_text(remark.reason_file),
                            "reason_line"_a = remark.reason_line);
  };
  return record("Explanation")("lanes"_a = explanation.lanes, "register_lanes"_a = explanation.register_lanes,
                               "notes"_a = tuple_of(explanation.notes, std::identity()),
                               "remarks"_a = tuple_of(explanation.remarks, convert_remark));
}

}  // namespace lanework::python
