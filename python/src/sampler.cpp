#include "sampler.h"

#include <nanobind/stl/string.h>

#include <nlohmann/json.hpp>

#include "host/sampler.h"
#include "values.h"

namespace lanework::python {
namespace {

using Json = nlohmann::json;

std::string text_of(nb::handle value) {
  std::string text;
  return nb::try_cast(value, text) ? text : repr_of(value);
}

/// What JSON cannot hold becomes its text, which no member takes.
Json json_of(nb::handle value, bool may_be_list) {
  if (value.is_none()) return {};
  if (PyBool_Check(value.ptr())) return value.is(Py_True);
  if (!is_plain_value(value) && nb::hasattr(value, "tolist"))
    return json_of(helper("lanework._arrays", "as_plain")(value), may_be_list);
  if (may_be_list && (PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()))) {
    Json list = Json::array();
    for (const nb::handle item : value) list.push_back(json_of(item, false));
    return list;
  }
  if (double number = 0; nb::try_cast(value, number)) return number;
  return text_of(value);
}

}  // namespace

Sampler sampler_from(nb::handle value) {
  if (!PyDict_Check(value.ptr()))
    refuse(R"(expected a sampler, as a dict such as {{"filter": "linear"}}, not a {})", type_name_of(value));
  Json members = Json::object();
  for (const auto [key, item] : nb::borrow<nb::dict>(value)) members[text_of(key)] = json_of(item, true);
  return host::sampler_from_json(members);
}

}  // namespace lanework::python
