#include "parameter.h"

#include <algorithm>

#include "records.h"
#include "values.h"

namespace lanework::python {

Parameter::Parameter(const Binding& binding, Device device)
    : binding_(binding),
      device_(std::move(device)),
      is_on_gpu_(device_.name() == "cuda"),
      rules_(*binding.type) {
  const Type* cell = &rules_.outer();
  for (; cell->element; cell = cell->element.get())
    has_padded_threes_ |= cell->element->count == 3 && 3 * cell->stride == 4 * cell->element->size;
  has_padded_threes_ &= cell->members.empty();
}

Buffer Parameter::buffer_for(nb::handle value, std::optional<uintptr_t> stream,
                             std::vector<Array>& held) const try {
  return convert(value, stream, held);
} catch (const Error& error) {
  if (error.kind() != Error::Kind::InvalidCall) throw;
  refuse("binding '{}': {}", binding_.name, error.what());
} catch (const nb::python_error& error) {
  if (!error.matches(helper("lanework._errors", "ArgumentError"))) throw;
  refuse("binding '{}': {}", binding_.name, nb::str(error.value()).c_str());
}

Buffer Parameter::convert(nb::handle value, std::optional<uintptr_t> stream, std::vector<Array>& held) const {
  if (is_plain_value(value)) {
    if (binding_.writable)
      refuse("the kernel can write it, so expected an array, not a {}", type_name_of(value));
    return Buffer::constant(lay_out(value, *binding_.type));
  }
  std::optional<Array> given = Array::of(value, stream);
  if (!given) {
    refuse("expected an array{} for {}, not a {}", binding_.writable ? "" : ", a dict or a list",
           binding_.type->name, type_name_of(value));
  }
  const bool is_shared = is_at_home(*given);
  // Parameters are on the host, wherever the kernel runs.
  const bool are_parameters =
      !binding_.writable && given->home == Array::Home::Host &&
      (binding_.kind == Binding::Kind::Uniform || given->dtype.kind == 'V' || given->is_raw);
  if (!is_shared && !are_parameters) {
    refuse("the array is on {}, but the kernel runs on {}", given->place(),
           is_on_gpu_ ? "cuda:0" : "the cpu");
  }
  const Array& array = held.emplace_back(conform(value, std::move(*given), stream));
  if (binding_.writable && !array.view) Array::note_write(value);
  if (is_shared) return Buffer::wrap(device_, array.address, array.bytes);
  return Buffer::constant({static_cast<const std::byte*>(array.address), array.bytes});
}

bool Parameter::is_at_home(const Array& array) const {
  return is_on_gpu_ ? array.home == Array::Home::Cuda && array.ordinal == 0 : array.home == Array::Home::Host;
}

/// The array itself, if it is laid out as the shader's type is; else, for an input, a copy that is.
Array Parameter::conform(nb::handle value, Array array, std::optional<uintptr_t> stream) const {
  if (binding_.writable && !array.is_writable) refuse("the kernel can write it, but the array is read-only");
  nb::object current = nb::borrow(value);
  const auto replace_by = [&](nb::object copy) {
    array = Array::of(copy, stream).value();  // NOLINT(bugprone-unchecked-optional-access)
    current = std::move(copy);
  };
  if (binding_.type->is_untyped) {
    check_width(array);
  } else if (array.dtype.kind == 'V') {
    nb::object laid_out = conform_fields(value, array);
    if (!laid_out.is(value)) replace_by(std::move(laid_out));
  } else if (!array.is_raw) {
    check_dtype(array);
    if (has_padded_threes_ && array.axes > 1 && array.extent(array.axes - 1) == 3) {
      if (binding_.writable)
        refuse("each vec3 of {} takes the room of four, so expected a last axis of 4, not 3",
               binding_.type->name);
      replace_by(helper("lanework._arrays", "padded_to_four")(value));
    }
    check_shape(array);
  }

  const uintptr_t alignment =
      is_on_gpu_ && array.home != Array::Home::Host ? 16 : std::min(binding_.type->align, 4U);
  const bool is_aligned = reinterpret_cast<uintptr_t>(array.address) % alignment == 0;
  if (binding_.writable && !array.is_contiguous)
    refuse("the kernel can write it, so expected a C-contiguous array, but this one is not contiguous");
  if (binding_.writable && !is_aligned)
    refuse("the kernel can write it, so expected an array aligned to {} bytes, but this one is misaligned",
           alignment);
  if (!array.is_contiguous || !is_aligned) replace_by(helper("lanework._arrays", "packed_copy")(current));
  return array;
}

/// A byte-address buffer takes anything that a kernel could load from it.
void Parameter::check_width(const Array& array) const {
  if (array.dtype.kind == 'V' || array.is_raw || array.dtype.bytes <= binding_.type->stride) return;
  refuse("the array holds {} values, but {} takes none that are wider than 32 bits", array.dtype.name(),
         binding_.type->name);
}

void Parameter::check_dtype(const Array& array) const {
  const std::string& type = binding_.type->name;
  if (rules_.mixes_scalars()) {
    if (array.dtype == Dtype{'u', 1}) return;
    refuse(
        "the array holds only {} values, but {} mixes types; expected a structured array, {}or its bytes as "
        "uint8",
        array.dtype.name(), type, binding_.writable ? "" : "a dict, ");
  }
  const Dtype wanted = Dtype::of(rules_.scalars().begin()->first);
  if (array.dtype == wanted) return;
  const bool may_be_meant = wanted.kind != 'f' && array.dtype.bytes <= wanted.bytes &&
                            (array.dtype.kind == 'i' || array.dtype.kind == 'u');
  refuse("the array holds {} values, but {} needs {}{}", array.dtype.name(), type, wanted.name(),
         may_be_meant ? fmt::format("; to pass its bits, view it as {}", wanted.name()) : "");
}

void Parameter::check_shape(const Array& array) const {
  using Fit = PlainArrayRules::Fit;
  const Fit fit =
      rules_.fit_of({reinterpret_cast<const uint64_t*>(array.extents), array.axes}, array.dtype.bytes);
  const std::string& type = binding_.type->name;
  if (fit == Fit::TooLarge)
    refuse("the array has {} bytes, but {} takes {}", array.bytes, type, rules_.outer().size);
  if (fit == Fit::WrongRows) {
    refuse(
        "the array's last axes do not make up the {} bytes of one {}; expected a structured array, or one in "
        "that layout",
        rules_.row_bytes(), &rules_.row() == &rules_.outer() ? type : rules_.row().name);
  }
}

nb::object Parameter::conform_fields(nb::handle value, const Array& array) const {
  const char* format = array.view ? array.view->format : "";
  if (array.view && array.bytes == known_layout_.second && known_layout_.first == format)
    return nb::borrow(value);
  nb::object laid_out = helper("lanework._layout", "conform")(value, to_python(binding_));
  if (laid_out.is(value)) known_layout_ = {format, array.bytes};
  return laid_out;
}

}  // namespace lanework::python
