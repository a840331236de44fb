#include "values.h"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/half.h"
#include "base/limits.h"
#include "base/wording.h"

namespace lanework::python {
namespace {

/// Where in a value a part is, spelt out only for an error.
struct Path {
  const Path* outer = nullptr;
  std::string_view member;
  uint64_t index = 0;

  std::string text() const {
    if (!outer) return "";
    const std::string before = outer->text();
    if (member.empty()) return fmt::format("{}[{}]", before, index);
    return fmt::format("{}{}{}", before, before.empty() ? "" : ".", member);
  }
};

[[noreturn]] void refuse_at(const Path& path, const std::string& message) {
  refuse("{}{}", path.outer ? "at " + path.text() + ": " : "", message);
}

bool is_number(nb::handle value) { return PyFloat_Check(value.ptr()) || PyLong_Check(value.ptr()); }

/// How many scalars a type has, if it holds no struct; else 0.
uint64_t scalars_in(const Type& type) {
  return type.element ? type.count * scalars_in(*type.element) : type.kind == Type::Kind::Struct ? 0 : 1;
}

class Writer {
 public:
  std::vector<std::byte> bytes;

  void grow(uint64_t size) {
    if (size > limits::kBindingBytes)
      refuse("{} bytes are over the limit of {} GiB a binding", size, limits::kBindingBytes >> 30);
    bytes.resize(std::max<uint64_t>(bytes.size(), size));
  }

  void write(nb::handle value, const Type& type, uint64_t offset, const Path& path) {
    // Arrays and scalars of NumPy, PyTorch and CuPy.
    if (!is_plain_value(value) && nb::hasattr(value, "tolist"))
      return write(as_plain(value), type, offset, path);
    if (type.kind == Type::Kind::Struct) return write_struct(value, type, offset, path);
    type.element ? write_parts(value, type, offset, path) : write_scalar(value, type.scalar, offset, path);
  }

 private:
  static nb::object as_plain(nb::handle array) { return helper("lanework._arrays", "as_plain")(array); }

  void write_struct(nb::handle value, const Type& type, uint64_t offset, const Path& path) {
    if (!PyDict_Check(value.ptr())) {
      if (type.members.size() == 1) return write(value, *type.members[0].type, offset, path);
      refuse_at(path, fmt::format("expected a dict with {} for {}, not {}",
                                  quoted_list(names_of(type.members)), type.name, repr_of(value)));
    }
    if (nb::len(value) != type.members.size()) check_names(value, type, path);
    for (const Type::Member& member : type.members) {
      const nb::object part = nb::borrow(PyDict_GetItemString(value.ptr(), member.name.c_str()));
      if (!part.is_valid()) {
        check_names(value, type, path);
        refuse_at(path, fmt::format("the member '{}' of {} is missing", member.name, type.name));
      }
      write(part, *member.type, offset + member.offset, {&path, member.name});
    }
  }

  static void check_names(nb::handle dict, const Type& type, const Path& path) {
    const std::vector<std::string> known = names_of(type.members);
    for (const nb::handle key : dict) {
      std::string name;
      if (!nb::try_cast(key, name)) name = repr_of(key);
      if (std::ranges::find(known, name) == known.end())
        refuse_at(path, fmt::format("{} has no member '{}'; {}", type.name, name,
                                    offer_choices(name, known, "members")));
    }
  }

  void write_parts(nb::handle value, const Type& type, uint64_t offset, const Path& path) {
    if (!PyList_Check(value.ptr()) && !PyTuple_Check(value.ptr()))
      refuse_at(path, fmt::format("expected a list for {}, not {}", type.name, repr_of(value)));
    const uint64_t given = nb::len(value);
    const bool is_flat = scalars_in(*type.element) > 1 && given != 0 && is_number(value[0]);
    const uint64_t each = is_flat ? scalars_in(*type.element) : 1;
    // A struct's size is rounded up, and its array has as many elements as fit.
    const uint64_t least =
        type.count != 0 ? type.count : (bytes.size() - offset + type.stride - 1) / type.stride;
    if (type.count != 0 ? given != least * each : given % each != 0 || given < least * each) {
      const std::string wanted = given % each != 0 && type.count == 0
                                     ? fmt::format("a multiple of {}", each)
                                     : fmt::format("{}{}", type.count == 0 ? "at least " : "", least * each);
      refuse_at(path, fmt::format("{} given, but {} needs {}", counted(given, "value"), type.name, wanted));
    }
    if (type.count == 0) grow(offset + given / each * type.stride);
    for (uint64_t i = 0; i < given / each; ++i) {
      const nb::object part =
          is_flat ? nb::object(value[nb::slice(i * each, (i + 1) * each)]) : nb::object(value[i]);
      write(part, *type.element, offset + i * type.stride, {&path, {}, i});
    }
  }

  void write_scalar(nb::handle value, ScalarType scalar, uint64_t offset, const Path& path) {
    const bool is_float = scalar == ScalarType::F32 || scalar == ScalarType::F16;
    if (!(is_float ? is_number(value) : PyLong_Check(value.ptr()) != 0))
      refuse_at(path, fmt::format("expected {}, not {}", is_float ? "a number" : "an int", repr_of(value)));
    const double number = PyFloat_AsDouble(value.ptr());
    const bool is_huge = PyErr_Occurred() != nullptr;
    PyErr_Clear();
    const auto put = [&](bool fits, std::string_view name, auto convert) {
      if (is_huge || !fits) refuse_at(path, fmt::format("{} does not fit {}", repr_of(value), name));
      const auto stored = convert();
      std::memcpy(&bytes[offset], &stored, sizeof stored);
    };
    const auto stays_finite = [&](float rounded) { return std::isfinite(rounded) || !std::isfinite(number); };
    switch (scalar) {
      case ScalarType::F32:
        return put(stays_finite(static_cast<float>(number)), "f32",
                   [&] { return static_cast<float>(number); });
      case ScalarType::F16:
        return put(stays_finite(half_to_float(to_half(number))), "f16", [&] { return to_half(number); });
      case ScalarType::I32:
        return put(number >= INT32_MIN && number <= INT32_MAX, "i32",
                   [&] { return static_cast<int32_t>(number); });
      case ScalarType::I16:
        return put(number >= INT16_MIN && number <= INT16_MAX, "i16",
                   [&] { return static_cast<int16_t>(number); });
      case ScalarType::U16:
        return put(number >= 0 && number <= UINT16_MAX, "u16", [&] { return static_cast<uint16_t>(number); });
      default:
        return put(number >= 0 && number <= UINT32_MAX, "u32", [&] { return static_cast<uint32_t>(number); });
    }
  }
};

}  // namespace

bool is_plain_value(nb::handle value) {
  return PyDict_Check(value.ptr()) || PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()) ||
         is_number(value);
}

std::vector<std::byte> lay_out(nb::handle value, const Type& type) {
  Writer writer;
  writer.grow(type.size);
  writer.write(value, type, 0, {});
  return std::move(writer.bytes);
}

}  // namespace lanework::python
