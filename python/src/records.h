// The plain structs of the public headers, as the dataclasses of lanework/_records.py.
#pragma once

#include "python.h"

namespace lanework::python {

nb::object to_python(const Binding& binding);
nb::object to_python(const Override& override);
nb::object to_python(const EntryPoint& entry, const Module& module);
nb::object to_python(const Finding& finding);
nb::object to_python(const TraceLine::Value& value);
nb::object to_python(const Explanation& explanation);

template <typename Items, typename Convert>
nb::tuple tuple_of(const Items& items, Convert convert) {
  nb::list list;
  for (const auto& item : items) list.append(convert(item));
  return nb::tuple(list);
}

template <typename Items>
nb::tuple tuple_of(const Items& items) {
  return tuple_of(items, [](const auto& item) { return to_python(item); });
}

}  // namespace lanework::python
