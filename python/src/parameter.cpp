#include "parameter.h"

#include <nanobind/stl/string.h>

#include <algorithm>

#include "host/texture_array.h"
#include "records.h"
#include "sampler.h"
#include "values.h"

namespace lanework::python {

namespace {

std::span<const uint64_t> shape_of(const Array& array) {
  return {reinterpret_cast<const uint64_t*>(array.extents), array.axes};
}

/// The alignment that kernels on a GPU assume of a buffer.
constexpr uint32_t kWideAlignment = 16;

Array array_of_copy(nb::handle copy, std::optional<uintptr_t> stream) {
  return Array::of(copy, stream).value();  // NOLINT(bugprone-unchecked-optional-access)
}

bool is_texture(nb::handle value) { return nb::isinstance(value, helper("lanework._texture", "Texture")); }

}  // namespace

Parameter::Parameter(const Binding& binding, Device device)
    : binding_(binding),
      device_(std::move(device)),
      is_on_gpu_(device_.name() == "cuda"),
      rules_(*binding.type) {}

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
  if (binding_.kind == Binding::Kind::Handle)
    return binding_.texture ? texture_for(value, stream, held) : Buffer(sampler_from(value));
  if (is_plain_value(value)) {
    if (binding_.writable)
      refuse("the kernel can write it, so expected an array, not a {}", type_name_of(value));
    return Buffer::constant(lay_out(value, *binding_.type));
  }
  if (Extent extent; nb::try_cast(value, extent, /*convert=*/false))
    return Buffer::wrap(device_, std::bit_cast<void*>(extent.address), extent.bytes);
  std::optional<Array> given = Array::of(value, stream);
  if (!given) {
    if (binding_.texture && is_texture(value)) return texture_for(value, stream, held);
    refuse("expected an array{} for {}, not a {}", binding_.writable ? "" : ", a dict or a list",
           binding_.type->name, type_name_of(value));
  }
  const bool is_shared = is_at_home(*given);
  // Kernel parameters may be in host memory, whichever device the kernel runs on.
  const bool are_parameters =
      !binding_.writable && given->home == Array::Home::Host &&
      (binding_.kind == Binding::Kind::Uniform || given->dtype.kind == 'V' || given->is_raw);
  check_access(*given, are_parameters);
  if (const auto bytes = repacked(value, *given)) return Buffer::constant(*bytes);

  const Array& array = held.emplace_back(conform(value, std::move(*given), stream));
  if (binding_.writable && !array.view) Array::note_write(value);
  if (is_shared) return Buffer::wrap(device_, array.address, array.bytes);
  return Buffer::constant({static_cast<const std::byte*>(array.address), array.bytes});
}

Buffer Parameter::texture_for(nb::handle value, std::optional<uintptr_t> stream,
                              std::vector<Array>& held) const {
  std::optional<Array> array = Array::of(value, stream);
  const bool is_bare = array.has_value();
  if (!is_bare && !is_texture(value))
    refuse("expected an array or a lanework.Texture for {}, not a {}", binding_.type->name,
           type_name_of(value));
  const nb::tuple levels = is_bare ? nb::make_tuple(value) : nb::tuple(value.attr("levels"));
  std::string format =
      is_bare || value.attr("format").is_none() ? "" : nb::cast<std::string>(value.attr("format"));

  std::vector<TextureShape> shapes;
  for (const nb::handle level : levels) {
    try {
      if (!is_bare) array = Array::of(level, stream);
      if (!array) refuse("expected an array, not a {}", type_name_of(level));
      check_access(*array, false);
      const host::ArrayType type{.dtype = array->dtype,
                                 .shape = {array->extents, array->extents + array->axes}};
      format = shapes.emplace_back(host::texture_shape_of(type, binding_, format)).format;
    } catch (const Error& error) {
      if (levels.size() == 1) throw;
      refuse("level {}: {}", shapes.size(), error.what());
    }
  }
  const TextureShape shape = host::join_levels(shapes);
  const nb::object texels = levels.size() == 1 ? levels[0] : helper("lanework._arrays", "joined")(levels);
  if (levels.size() != 1) array = Array::of(texels, stream);

  const uint32_t own = texel_format(format).alignment();
  const uint32_t alignment = !is_on_gpu_                              ? std::min(own, 4U)
                             : binding_.kind == Binding::Kind::Handle ? own
                                                                      : kWideAlignment;
  const Array& dense = held.emplace_back(make_dense(texels, std::move(*array), alignment, stream));
  if (binding_.writable && !dense.view) Array::note_write(texels);
  return Texture(Buffer::wrap(device_, dense.address, dense.bytes), shape);
}

void Parameter::check_access(const Array& array, bool may_travel) const {
  if (!may_travel && !is_at_home(array))
    refuse("the array is on {}, but the kernel runs on {}", array.place(), is_on_gpu_ ? "cuda:0" : "the cpu");
  if (binding_.writable && !array.is_writable) refuse("the kernel can write it, but the array is read-only");
}

bool Parameter::is_at_home(const Array& array) const {
  return is_on_gpu_ ? array.home == Array::Home::Cuda && array.ordinal == 0 : array.home == Array::Home::Host;
}

std::optional<std::vector<std::byte>> Parameter::repacked(nb::handle value, const Array& array) const {
  const bool has_fields = array.dtype.kind == 'V';
  if (array.is_raw || (!has_fields && (binding_.type->is_untyped || !rules_.lacks_padding(shape_of(array)))))
    return std::nullopt;
  const char* format = array.view && has_fields ? array.view->format : nullptr;
  if (format && array.bytes == known_layout_.second && known_layout_.first == format) return std::nullopt;

  const host::ArrayType type = array_type_of(value, array);
  if (binding_.type->is_untyped) {
    rules_.check_raw_records(type);
    if (format) known_layout_ = {format, array.bytes};
    return std::nullopt;
  }
  const host::Repacker repacker(type, *binding_.type);
  if (format && repacker.is_laid_out_alike()) {
    known_layout_ = {format, array.bytes};
    return std::nullopt;
  }
  if (binding_.writable && has_fields) {
    refuse(
        "the kernel can write it, so expected the shader's own layout, which kernel.bindings['{}'].dtype() "
        "gives",
        binding_.name);
  }
  if (binding_.writable) {
    refuse("each row of {} is padded, so expected a last axis of {}, not {}", binding_.type->name,
           rules_.padded_row(), array.extent(array.axes - 1));
  }
  if (array.home != Array::Home::Host) return std::nullopt;  // Only its own library can copy it.
  return repack(value, array, repacker);
}

Array Parameter::conform(nb::handle value, Array array, std::optional<uintptr_t> stream) const {
  nb::object current = nb::borrow(value);
  if (array.dtype.kind != 'V' && !array.is_raw) {
    rules_.check_dtype(array.dtype, binding_.writable ? "" : "a dict");
    if (rules_.lacks_padding(shape_of(array))) {
      current = helper("lanework._arrays", "with_last_axis")(value, rules_.padded_row());
      array = array_of_copy(current, stream);
    }
    rules_.check_shape(shape_of(array), array.dtype);
  }
  const bool is_wide = is_on_gpu_ && array.home != Array::Home::Host;
  return make_dense(current, std::move(array), is_wide ? kWideAlignment : binding_.alignment, stream);
}

/// Returns the array itself if a kernel can use its memory. Otherwise copies an input, and throws for an
/// output.
Array Parameter::make_dense(nb::handle value, Array array, uint32_t alignment,
                            std::optional<uintptr_t> stream) const {
  const bool is_aligned = reinterpret_cast<uintptr_t>(array.address) % alignment == 0;
  if (binding_.writable && !array.is_contiguous)
    refuse("the kernel can write it, so expected a C-contiguous array, but this one is not contiguous");
  if (binding_.writable && !is_aligned)
    refuse("the kernel can write it, so expected an array aligned to {} bytes, but this one is misaligned",
           alignment);
  if (array.is_contiguous && is_aligned) return array;
  return array_of_copy(helper("lanework._arrays", "packed_copy")(value), stream);
}

}  // namespace lanework::python
