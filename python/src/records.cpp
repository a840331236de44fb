#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python.h"

namespace lanework::python {
namespace {

nb::tuple as_tuple(Id id) { return nb::make_tuple(id[0], id[1], id[2]); }

template <typename Enum>
std::string_view word_for(Enum value, std::initializer_list<std::string_view> words) {
  return words.begin()[static_cast<size_t>(value)];
}

std::string_view name_of(ScalarType scalar) { return word_for(scalar, {"bool", "i32", "u32", "f32", "f16"}); }

/// A class whose `repr` shows the named attributes.
template <typename Record>
nb::class_<Record> record(nb::handle scope, const char* name, const char* doc,
                          std::vector<const char*> shown) {
  nb::class_<Record> made(scope, name, doc);
  made.attr("__module__") = "lanework";
  made.def("__repr__", [name, shown = std::move(shown)](nb::handle self) {
    std::string fields;
    for (const char* field : shown)
      fields += fmt::format("{}{}={}", fields.empty() ? "" : ", ", field, nb::repr(self.attr(field)).c_str());
    return fmt::format("{}({})", name, fields);
  });
  return made;
}

void bind_reflection(nb::module_& module) {
  record<Type>(module, "Type", "A type with its layout in memory. Sizes and offsets are in bytes.",
               {"name", "size", "align"})
      .def_prop_ro("kind",
                   [](const Type& type) {
                     return word_for(type.kind,
                                     {"scalar", "vector", "matrix", "array", "struct", "atomic", "opaque"});
                   })
      .def_ro("name", &Type::name)
      .def_prop_ro("scalar",
                   [](const Type& type) {
                     const bool has_one = type.kind != Type::Kind::Array && type.kind != Type::Kind::Struct &&
                                          type.kind != Type::Kind::Opaque;
                     return has_one ? std::optional(name_of(type.scalar)) : std::nullopt;
                   })
      .def_ro("size", &Type::size)
      .def_ro("align", &Type::align)
      .def_ro("element", &Type::element)
      .def_ro("count", &Type::count)
      .def_ro("stride", &Type::stride)
      .def_ro("members", &Type::members);
  record<Type::Member>(module, "Member", "A member of a struct.", {"name", "offset", "type"})
      .def_ro("name", &Type::Member::name)
      .def_ro("offset", &Type::Member::offset)
      .def_ro("type", &Type::Member::type);
  record<Binding>(module, "Binding", "A resource variable.", {"name", "group", "binding", "writable", "type"})
      .def_ro("name", &Binding::name)
      .def_ro("group", &Binding::group)
      .def_ro("binding", &Binding::binding)
      .def_prop_ro(
          "space",
          [](const Binding& binding) { return word_for(binding.kind, {"uniform", "storage", "handle"}); })
      .def_ro("writable", &Binding::writable)
      .def_ro("type", &Binding::type)
      .def(
          "dtype",
          [](nb::handle self, nb::handle length) {
            return helper("lanework._layout", "dtype_for")(self, length);
          },
          nb::arg("length").none() = nb::none(),
          "The NumPy dtype of one element, or of the whole value if it is no array. A struct that ends in a "
          "run-time sized array needs that array's length.");
  record<Override>(module, "Override", "A constant that `compile` may set.",
                   {"name", "id", "type", "has_default"})
      .def_ro("name", &Override::name)
      .def_ro("id", &Override::id)
      .def_prop_ro("type", [](const Override& override) { return name_of(override.type); })
      .def_ro("has_default", &Override::has_default);
  record<EntryPoint>(module, "EntryPoint", "An entry point of a source.", {"name", "stage", "workgroup_size"})
      .def_ro("name", &EntryPoint::name)
      .def_prop_ro(
          "stage",
          [](const EntryPoint& entry) { return word_for(entry.stage, {"compute", "vertex", "fragment"}); })
      .def_prop_ro("workgroup_size", [](const EntryPoint& entry) { return as_tuple(entry.workgroup_size); })
      .def_ro("_bindings", &EntryPoint::bindings)
      .def_ro("_overrides", &EntryPoint::overrides);
}

void bind_findings(nb::module_& module) {
  using Event = Finding::Event;
  record<Finding::Frame>(module, "Frame", "A function on the path to an event.", {"function", "line"})
      .def_ro("function", &Finding::Frame::function)
      .def_ro("line", &Finding::Frame::line);
  record<Event>(module, "Event", "What one invocation did.", {"action", "line", "element", "invocation"})
      .def_ro("action", &Event::action)
      .def_ro("line", &Event::line)
      .def_ro("column", &Event::column)
      .def_ro("element", &Event::element)
      .def_prop_ro("invocation", [](const Event& event) { return as_tuple(event.invocation); })
      .def_prop_ro("local_invocation", [](const Event& event) { return as_tuple(event.local_invocation); })
      .def_prop_ro("workgroup", [](const Event& event) { return as_tuple(event.workgroup); })
      .def_ro("path", &Event::path);
  record<Finding>(module, "Finding",
                  "One fault, with its repeats. `str` gives it whole, with its source lines.",
                  {"kind", "line", "message"})
      .def_ro("kind", &Finding::kind)
      .def_prop_ro("severity", [](const Finding& finding) { return finding.is_error ? "error" : "warning"; })
      .def_ro("line", &Finding::line)
      .def_ro("column", &Finding::column)
      .def_ro("message", &Finding::message)
      .def_ro("hint", &Finding::hint)
      .def_ro("variable", &Finding::variable)
      .def_ro("element", &Finding::element)
      .def_ro("count", &Finding::count)
      .def_prop_ro("invocations",
                   [](const Finding& finding) {
                     nb::list ids;
                     for (const Id id : finding.invocations) ids.append(as_tuple(id));
                     return ids;
                   })
      .def_ro("events", &Finding::events)
      .def_ro("same_value", &Finding::same_value)
      .def_ro("index", &Finding::index)
      .def_ro("length", &Finding::length)
      .def("__str__", [](const Finding& finding) { return finding.text; });
  record<TraceLine::Value>(module, "TraceValue", "A value that a line read or produced.",
                           {"kind", "name", "text"})
      .def_ro("kind", &TraceLine::Value::kind)
      .def_ro("name", &TraceLine::Value::name)
      .def_ro("text", &TraceLine::Value::text)
      .def_ro("scalars", &TraceLine::Value::scalars);
  record<TraceLine>(module, "TraceLine", "One execution of a line. `str` gives its source and values.",
                    {"line", "values"})
      .def_ro("line", &TraceLine::line)
      .def_ro("function", &TraceLine::function)
      .def_ro("depth", &TraceLine::depth)
      .def_ro("values", &TraceLine::values)
      .def("__str__", [](const TraceLine& line) { return line.text; });
}

void bind_explanation(nb::module_& module) {
  record<Remark>(module, "Remark", "What became of the like operations on one line.",
                 {"line", "topic", "verdict", "variable"})
      .def_ro("line", &Remark::line)
      .def_ro("column", &Remark::column)
      .def_ro("count", &Remark::count)
      .def_ro("topic", &Remark::topic)
      .def_ro("verdict", &Remark::verdict)
      .def_ro("variable", &Remark::variable)
      .def_ro("bounds_check", &Remark::bounds_check)
      .def_ro("reason", &Remark::reason)
      .def_ro("reason_line", &Remark::reason_line);
  record<Explanation>(module, "Explanation", "How a kernel compiles for the cpu device.",
                      {"lanes", "notes", "remarks"})
      .def_ro("lanes", &Explanation::lanes)
      .def_ro("register_lanes", &Explanation::register_lanes)
      .def_ro("notes", &Explanation::notes)
      .def_ro("remarks", &Explanation::remarks)
      .def("__str__", [](const Explanation& explanation) {
        std::string text;
        for (const std::string& note : explanation.notes) text += note + '\n';
        for (const Remark& remark : explanation.remarks) {
          text += fmt::format("\nline {}: {} {}", remark.line, remark.verdict, remark.topic);
          if (!remark.variable.empty())
            text += fmt::format(" of {}, bounds check {}", remark.variable, remark.bounds_check);
          if (!remark.reason.empty()) text += ": " + remark.reason;
        }
        return text;
      });
}

}  // namespace

void bind_records(nb::module_& module) {
  bind_reflection(module);
  bind_findings(module);
  bind_explanation(module);
}

}  // namespace lanework::python
