// What the files of the binding share.
#pragma once

#include <fmt/core.h>
#include <nanobind/nanobind.h>

#include <string>
#include <utility>

#include "lanework/lanework.h"

namespace lanework::python {

namespace nb = nanobind;

template <typename... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(Error::Kind::InvalidCall, fmt::format(format, std::forward<Arguments>(arguments)...));
}

inline std::string type_name_of(nb::handle value) { return nb::type_name(value.type()).c_str(); }

/// Cut short.
inline std::string repr_of(nb::handle value) {
  constexpr size_t kLongest = 60;
  return fmt::format("{:.{}}", nb::repr(value).c_str(), kLongest);
}

/// A function of one of the package's own modules.
inline nb::object helper(const char* module, const char* name) {
  return nb::module_::import_(module).attr(name);
}

/// The plain structs of the public headers.
void bind_records(nb::module_& module);

}  // namespace lanework::python
