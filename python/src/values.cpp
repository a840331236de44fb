#include "values.h"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "host/nested_value.h"

namespace lanework::python {
namespace {

bool is_number(nb::handle value) { return PyFloat_Check(value.ptr()) || PyLong_Check(value.ptr()); }

class PythonNode {
 public:
  static constexpr std::string_view kRecord = "a dict";

  /// Arrays and scalars of NumPy, PyTorch and CuPy are first converted to plain Python values.
  explicit PythonNode(nb::handle value)
      : value_(!is_plain_value(value) && nb::hasattr(value, "tolist")
                   ? helper("lanework._arrays", "as_plain")(value)
                   : nb::borrow(value)) {}

  bool is_list() const { return PyList_Check(value_.ptr()) || PyTuple_Check(value_.ptr()); }
  bool is_record() const { return PyDict_Check(value_.ptr()); }
  uint64_t size() const { return nb::len(value_); }
  PythonNode at(uint64_t index) const { return PythonNode(nb::object(value_[index])); }

  std::optional<PythonNode> find(const std::string& name) const {
    const nb::object part = nb::borrow(PyDict_GetItemString(value_.ptr(), name.c_str()));
    return part.is_valid() ? std::optional(PythonNode(part)) : std::nullopt;
  }

  std::vector<std::string> keys() const {
    std::vector<std::string> names;
    for (const nb::handle key : value_) {
      if (!nb::try_cast(key, names.emplace_back())) names.back() = repr_of(key);
    }
    return names;
  }

  std::optional<host::Number> number(Scalar /*wanted*/) const {
    if (PyFloat_Check(value_.ptr())) return host::Number{PyFloat_AsDouble(value_.ptr())};
    if (!PyLong_Check(value_.ptr())) return std::nullopt;
    int overflow = 0;
    const int64_t small = PyLong_AsLongLongAndOverflow(value_.ptr(), &overflow);
    if (overflow == 0) return host::Number{static_cast<double>(small), small};
    // 2^64 stands in for any int that is out of range of every integer type.
    host::Number number{std::numeric_limits<double>::infinity(), Integer{1} << 64};
    if (const double real = PyLong_AsDouble(value_.ptr()); !PyErr_Occurred()) number.real = real;
    PyErr_Clear();
    if (const uint64_t large = PyLong_AsUnsignedLongLong(value_.ptr()); !PyErr_Occurred())
      number.whole = large;
    PyErr_Clear();
    return number;
  }

  std::string describe() const { return repr_of(value_); }

 private:
  nb::object value_;
};

/// Converts the result of `describe` in lanework/_layout.py.
host::ArrayType array_type_of(nb::handle description) {
  host::ArrayType array{
      .name = nb::cast<std::string>(description[0]),
      .dtype = {nb::cast<std::string>(description[1])[0], nb::cast<uint64_t>(description[2])},
      .big_endian = nb::cast<bool>(description[3])};
  for (const nb::handle field : nb::object(description[4])) array.fields.push_back(array_type_of(field));
  for (const nb::handle extent : nb::object(description[5]))
    array.shape.push_back(nb::cast<uint64_t>(extent));
  return array;
}

}  // namespace

bool is_plain_value(nb::handle value) {
  return PyDict_Check(value.ptr()) || PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()) ||
         is_number(value);
}

std::vector<std::byte> lay_out(nb::handle value, const Type& type) {
  host::Packer packer(PythonNode(value), type);
  std::vector<std::byte> bytes(packer.size());
  packer.run([&](uint64_t offset, uint32_t) { return &bytes[offset]; });
  return bytes;
}

host::ArrayType array_type_of(nb::handle value, const Array& array) {
  if (array.dtype.kind == 'V') return array_type_of(helper("lanework._layout", "describe")(value));
  return {.dtype = array.dtype, .shape = {array.extents, array.extents + array.axes}};
}

std::vector<std::byte> repack(nb::handle value, const Array& array, const host::Repacker& repacker) {
  const bool is_readable = array.address && array.is_contiguous;
  const Array source = is_readable
                           ? array
                           : Array::of(helper("lanework._arrays", "packed_bytes")(value), std::nullopt)
                                 .value();  // NOLINT(bugprone-unchecked-optional-access)
  std::vector<std::byte> bytes(repacker.size());
  repacker.run([&](uint64_t from, uint64_t to, uint32_t count) {
    return static_cast<std::byte*>(
        std::memcpy(&bytes[to], static_cast<const std::byte*>(source.address) + from, count));
  });
  return bytes;
}

}  // namespace lanework::python
