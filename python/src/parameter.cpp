#include "parameter.h"

#include <algorithm>

#include "values.h"

namespace lanework::python {
namespace {

void find_scalars(const Type& type, std::set<const Type*>& seen, std::set<ScalarType>& scalars) {
  if (!seen.insert(&type).second) return;
  if (type.element) return find_scalars(*type.element, seen, scalars);
  if (type.kind != Type::Kind::Struct) scalars.insert(type.scalar);
  for (const Type::Member& member : type.members) find_scalars(*member.type, seen, scalars);
}

}  // namespace

Parameter::Parameter(const Binding& binding, Device device)
    : binding_(binding),
      device_(std::move(device)),
      is_on_gpu_(device_.name() == "cuda"),
      cell_(binding.type.get()) {
  std::set<const Type*> seen;
  find_scalars(*binding.type, seen, scalars_);
  while (cell_->members.size() == 1) cell_ = cell_->members[0].type.get();
  for (; cell_->element; cell_ = cell_->element.get())
    has_padded_threes_ |= cell_->stride != cell_->element->size;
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
    refuse("expected an array{} for {}, not a {}", binding_.writable ? "" : ", a dict or a sequence",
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
  if (is_shared) return Buffer::wrap(device_, array.address, array.bytes);
  return Buffer::constant({static_cast<const std::byte*>(array.address), array.bytes});
}

bool Parameter::is_at_home(const Array& array) const {
  if (array.home == Array::Home::Both) return true;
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
  if (array.dtype.kind == 'V') {
    nb::object laid_out =
        helper("lanework._layout", "conform")(value, nb::cast(&binding_, nb::rv_policy::reference));
    if (!laid_out.is(value)) replace_by(std::move(laid_out));
  } else if (!array.is_raw) {
    check_dtype(array);
    if (has_padded_threes_ && cell_->members.empty() && array.axes > 1 && array.last_extent == 3) {
      if (binding_.writable)
        refuse("each vec3 of {} takes the room of four, so expected a last axis of 4, not 3",
               binding_.type->name);
      replace_by(helper("lanework._arrays", "padded_to_four")(value));
    }
    check_rows(array);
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

void Parameter::check_dtype(const Array& array) const {
  const std::string& type = binding_.type->name;
  if (scalars_.size() > 1) {
    if (array.dtype == Dtype{'u', 1}) return;
    refuse(
        "the array holds only {} values, but {} mixes types; expected a structured array, {}or its bytes as "
        "uint8",
        array.dtype.name(), type, binding_.writable ? "" : "a dict, ");
  }
  const Dtype wanted = Dtype::of(*scalars_.begin());
  if (array.dtype == wanted) return;
  const bool may_be_meant = wanted.kind != 'f' && array.dtype.bytes <= wanted.bytes &&
                            (array.dtype.kind == 'i' || array.dtype.kind == 'u');
  refuse("the array holds {} values, but {} needs {}{}", array.dtype.name(), type, wanted.name(),
         may_be_meant ? fmt::format("; to pass its bits, view it as {}", wanted.name()) : "");
}

/// Rows that are not whole structs most likely lack the layout's padding, and would be misread.
void Parameter::check_rows(const Array& array) const {
  const Type* outer = binding_.type.get();
  while (outer->members.size() == 1) outer = outer->members[0].type.get();
  if (cell_->members.empty() || cell_ == outer || array.axes < 2 || array.bytes == 0) return;
  if (const uint64_t row = array.bytes / array.first_extent; row % cell_->size != 0) {
    refuse(
        "the array's rows have {} bytes, but {} takes {}; expected a structured array, or a flat one in that "
        "layout",
        row, cell_->name, cell_->size);
  }
}

}  // namespace lanework::python
