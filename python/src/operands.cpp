#include "operands.h"

#include <nanobind/stl/optional.h>

#include <algorithm>
#include <utility>

#include "outputs.h"

namespace lanework::python {
namespace {

/// Returns the bytes that an array spans, or nullopt if a stride is negative or not a whole number of
/// elements.
std::optional<uint64_t> span_of(const Array& array) {
  if (array.is_contiguous) return array.bytes;
  uint64_t span = array.dtype.bytes;
  for (uint32_t axis = 0; axis < array.axes; ++axis) {
    if (array.extent(axis) == 1) continue;
    if (array.stride(axis) < 0 || array.stride(axis) % array.dtype.bytes != 0) return std::nullopt;
    span += (array.extent(axis) - 1) * array.stride(axis);
  }
  return span;
}

bool is_channels_last(const Array& array) {
  if (array.is_contiguous || array.axes < 3) return false;
  int64_t expected = array.dtype.bytes;
  const auto follows = [&](uint32_t axis) {
    return std::exchange(expected, expected * static_cast<int64_t>(array.extent(axis))) ==
               array.stride(axis) ||
           array.extent(axis) == 1;
  };
  bool holds = follows(1);
  for (uint32_t axis = array.axes; holds && axis-- > 0;) holds = axis == 1 || follows(axis);
  return holds;
}

uintptr_t start_of(const Array& array) { return reinterpret_cast<uintptr_t>(array.address); }

}  // namespace

const Device& device_for_ops(bool is_gpu) {
  static std::array<const Device*, 2> opened{};  // Guarded by the GIL, and never destroyed.
  const Device*& device = opened[is_gpu ? 1 : 0];
  if (!device)
    device = new Device(nb::cast<Device>(helper("lanework._kernel", "_open")(is_gpu ? "cuda" : "cpu")));
  return *device;
}

Array array_of(nb::handle object, std::optional<uintptr_t> stream) {
  std::optional<Array> array = Array::of(object, stream);
  if (!array) refuse("expected an array, not a {}", type_name_of(object));
  return std::move(*array);
}

ops::Storage storage_of(Dtype dtype) {
  for (const ops::Storage storage : {ops::Storage::F32, ops::Storage::F16, ops::Storage::BF16})
    if (dtype == Dtype::of(storage)) return storage;
  refuse("the array holds {} values; expected float32 or a 16-bit float", dtype.name());
}

ops::Extents shape_of(const Array& array) { return {array.extents, array.extents + array.axes}; }

Operands::Operands(std::span<const nb::handle> arrays) : arrays_(arrays) { held_.reserve(arrays.size()); }

ops::Tensor Operands::input(const char* name, nb::handle value, Layout layout) {
  if (held_.empty()) first_name_ = name;
  return naming(name, [&] {
    Held held = import(value);
    const std::optional<uint64_t> span = span_of(held.array);
    const bool keeps_channels_last = layout == Layout::ChannelsLastToo && is_channels_last(held.array);
    if (span && is_aligned(held.array) &&
        (held.array.is_contiguous || layout == Layout::Strided || keeps_channels_last)) {
      has_channels_last_ |= keeps_channels_last;
      held.span = *span;
      return hold(std::move(held));
    }
    return hold(import(helper("lanework._arrays", "packed_copy")(value)));
  });
}

std::optional<ops::Tensor> Operands::optional_input(const char* name, nb::handle value) {
  return value.is_none() ? std::nullopt : std::optional(input(name, value));
}

ops::Tensor Operands::output(nb::handle given, const ops::Extents& shape, ops::Storage storage) {
  return naming("out", [&] {
    if (given.is_none()) {
      const Held& first = held_.front();
      return new_output(first.object, first.array, shape, Dtype::of(storage));
    }
    out_ = given;
    Held held = import(given);
    const Array& out = held.array;
    if (!out.is_writable) refuse("the array is read-only");
    if ((has_channels_last_ ? is_channels_last(out) : out.is_contiguous) && is_aligned(out) &&
        !overlaps_an_input(out))
      return hold(std::move(held));
    for (uint32_t axis = 0; axis < out.axes && !out.is_contiguous; ++axis)
      if (out.extent(axis) > 1 && out.stride(axis) == 0)
        refuse("the array is broadcast, so its elements overlap");
    return new_output(given, out, shape_of(out), out.dtype);
  });
}

ops::Tensor Operands::new_output(nb::handle like, const Array& model, const ops::Extents& shape,
                                 Dtype dtype) {
  if (!has_channels_last_ || shape.size() < 3) return hold(import(empty_like(like, model, shape, dtype)));
  ops::Extents in_memory = shape;
  std::rotate(in_memory.begin() + 1, in_memory.begin() + 2, in_memory.end());
  return hold(
      import(helper("lanework._arrays", "with_channels_second")(empty_like(like, model, in_memory, dtype))));
}

ops::Tensor Operands::output_in_place_of(nb::handle given, const ops::Tensor& first) {
  may_overwrite_first_ = true;
  return output(given, first.shape, first.storage);
}

Operands::Held Operands::import(nb::handle value) {
  // Other libraries export through `__dlpack__`, which must be given the stream.
  if (!Array::is_numpy(value) && !Array::is_torch(value)) find_queue();
  Array array = array_of(value, stream_);
  if (array.home == Array::Home::Elsewhere || (array.home == Array::Home::Cuda && array.ordinal != 0))
    refuse("the array is on {}; expected the cpu or cuda:0", array.place());
  if (held_.empty()) is_on_gpu_ = array.home == Array::Home::Cuda;
  if (is_on_gpu_ != (array.home == Array::Home::Cuda))
    refuse("the array is on {}, but {} is on {}", array.place(), first_name_, held_.front().array.place());
  if (is_on_gpu_) find_queue();
  storage_of(array.dtype);
  const uint64_t bytes = array.bytes;
  return {nb::borrow(value), std::move(array), bytes};
}

void Operands::find_queue() {
  if (queue_.is_valid()) return;
  nb::list arrays;
  for (const nb::handle array : arrays_) arrays.append(array);
  queue_ = helper("lanework._cuda", "queue_for")(arrays);
  stream_ = nb::cast<std::optional<uintptr_t>>(queue_.attr("stream"));
}

bool Operands::is_aligned(const Array& array) const {
  return start_of(array) % (is_on_gpu_ ? 16 : array.dtype.bytes) == 0;
}

bool Operands::overlaps_an_input(const Array& out) const {
  for (const Held& input : held_) {
    const uintptr_t start = start_of(input.array);
    const bool is_same = start == start_of(out) && input.span == out.bytes;
    if (is_same && may_overwrite_first_ && &input == &held_.front()) continue;
    if (start < start_of(out) + out.bytes && start_of(out) < start + input.span) return true;
  }
  return false;
}

ops::Tensor Operands::hold(Held held) {
  const Array& array = held.array;
  ops::Tensor tensor{Buffer::wrap(device_for_ops(is_on_gpu_), array.address, held.span), shape_of(array),
                     storage_of(array.dtype)};
  for (uint32_t axis = 0; axis < array.axes && !array.is_contiguous; ++axis)
    tensor.strides.push_back(array.extent(axis) == 1 ? 0 : array.stride(axis) / array.dtype.bytes);
  elements_ += array.bytes / array.dtype.bytes;
  held_.push_back(std::move(held));
  return tensor;
}

std::optional<uintptr_t> Operands::prepare_stream() {
  if (out_) Array::note_write(out_);
  if (stream_ && queue_.attr("is_mixed").is(Py_True)) {
    queue_.attr("wait")();
    stream_.reset();
  }
  return stream_;
}

nb::object Operands::finish() {
  const nb::object& written = held_.back().object;
  if (!out_) return written;
  if (!written.is(out_)) helper("lanework._arrays", "assign")(out_, written);
  return nb::borrow(out_);
}

}  // namespace lanework::python
