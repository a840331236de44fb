#include "ops/call.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <utility>

#include "base/limits.h"

namespace lanework::ops {
namespace {

/// Kernels index with i32, and the last tile may extend past the end of the tensor.
constexpr uint64_t kMostElements = (uint64_t{1} << 31) - tile::Shape::kMostElements;

uint64_t multiply(uint64_t a, uint64_t b) {
  uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

/// Returns the number of elements from a tensor's first to its last, including gaps between strides.
uint64_t span_of(const Tensor& tensor) {
  const uint64_t elements = product_of(tensor.shape);
  if (tensor.strides.empty() || elements == 0) return elements;
  uint64_t span = 1;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis)
    span += std::min(multiply(tensor.shape[axis] - 1, tensor.strides[axis]), kMostElements);
  return span;
}

/// Whether a tensor has no gaps, with its axes in C order but for `innermost`.
bool is_dense(const Tensor& tensor, size_t innermost) {
  if (tensor.strides.empty() || product_of(tensor.shape) == 0) return true;
  uint64_t expected = 1;
  const auto follows = [&](size_t axis) {
    return std::exchange(expected, expected * tensor.shape[axis]) == tensor.strides[axis] ||
           tensor.shape[axis] == 1;
  };
  bool holds = follows(innermost);
  for (size_t axis = tensor.shape.size(); holds && axis-- > 0;) holds = axis == innermost || follows(axis);
  return holds;
}

bool is_in_c_order(const Tensor& tensor) { return is_dense(tensor, tensor.shape.size() - 1); }

uintptr_t address_of(const Tensor& tensor) { return reinterpret_cast<uintptr_t>(tensor.buffer.address()); }

}  // namespace

uint64_t product_of(std::span<const uint64_t> extents) {
  uint64_t product = 1;
  for (const uint64_t extent : extents) product = multiply(product, extent);
  return product;
}

std::string to_string(const Extents& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

bool is_channels_last(const Tensor& tensor) {
  return tensor.shape.size() > 2 && !is_in_c_order(tensor) && is_dense(tensor, 1);
}

Call::Call(std::string_view operation, std::string_view name, const Tensor& first, Takes takes,
           const Options& options)
    : operation_(operation), first_(name), takes_(takes), options_(options), device_(device_of(name, first)) {
  check(name, first);
}

void Call::refuse(const std::string& message) const {
  throw Error(Error::Kind::InvalidCall, fmt::format("{}: {}", operation_, message));
}

Device Call::device_of(std::string_view name, const Tensor& tensor) const {
  std::optional<Device> device = tensor.buffer.device();
  if (!device) refuse(fmt::format("'{}' is a constant, but must be on a device", name));
  return std::move(*device);
}

void Call::check_device(std::string_view name, const Device& device) const {
  if (device.name() != device_.name())
    refuse(fmt::format("'{}' is on the {} device, but '{}' is on the {} device", name, device.name(), first_,
                       device_.name()));
}

void Call::check(std::string_view name, const Tensor& tensor) const {
  check_device(name, device_of(name, tensor));
  if (tensor.storage != Storage::F32 && tensor.storage != Storage::F16 && tensor.storage != Storage::BF16)
    refuse(fmt::format("'{}' holds {}; expected f32, f16 or bf16", name, name_of(tensor.storage)));
  if (!tensor.strides.empty() && tensor.strides.size() != tensor.shape.size())
    refuse(fmt::format("'{}' has the shape {} but the strides {}", name, to_string(tensor.shape),
                       to_string(tensor.strides)));
  if (takes_ != Takes::AnyStrides) check_order(name, tensor);

  const uint64_t span = span_of(tensor);
  if (std::max(span, product_of(tensor.shape)) > kMostElements ||
      tensor.buffer.size() > limits::kBindingBytes) {
    refuse(fmt::format(
        "'{}', of shape {}, is over the limit of 4 GiB and {} elements a tensor; pass it in pieces", name,
        to_string(tensor.shape), kMostElements));
  }
  const uint32_t size = size_of(tensor.storage);
  if (span * size > tensor.buffer.size())
    refuse(fmt::format("'{}', of shape {}, needs {} bytes, but its buffer has {}", name,
                       to_string(tensor.shape), span * size, tensor.buffer.size()));
  const uint32_t alignment = device_.name() == "cuda" ? 16 : size;
  if (span != 0 && address_of(tensor) % alignment != 0)
    refuse(fmt::format("'{}' is misaligned: its address must be a multiple of {} bytes", name, alignment));
}

void Call::check_order(std::string_view name, const Tensor& tensor) const {
  if (is_in_c_order(tensor) || (takes_ == Takes::ChannelsLastToo && is_channels_last(tensor))) return;
  refuse(fmt::format("'{}' must be contiguous, but its strides are {}", name, to_string(tensor.strides)));
}

void Call::check_vector(std::string_view name, const std::optional<Tensor>& vector, uint64_t length,
                        const Tensor& out) const {
  if (!vector) return;
  check(name, *vector);
  check_order(name, *vector);
  if (vector->shape.size() != 1 || vector->shape[0] != length)
    refuse(fmt::format("'{}' has the shape {}; expected [{}]", name, to_string(vector->shape), length));
  check_apart(name, *vector, out);
}

void Call::check_output(const Tensor& out, const Extents& shape) const {
  if (out.shape != shape)
    refuse(fmt::format("'out' has the shape {}; expected {}", to_string(out.shape), to_string(shape)));
  check("out", out);
  check_order("out", out);
}

void Call::check_apart(std::string_view name, const Tensor& input, const Tensor& out) const {
  const auto end_of = [](const Tensor& tensor) {
    return address_of(tensor) + span_of(tensor) * size_of(tensor.storage);
  };
  if (std::max(address_of(input), address_of(out)) < std::min(end_of(input), end_of(out)))
    refuse(fmt::format("'out' shares memory with '{}'", name));
}

void Call::check_eps(float eps) const {
  if (!(eps >= 0)) refuse(fmt::format("'eps' is {}; expected 0 or more", eps));
}

uint64_t Call::channels_of(const Tensor& x) const {
  if (x.shape.size() < 2)
    refuse(fmt::format("'x' has the shape {}; expected [n, channels, ...]", to_string(x.shape)));
  return x.shape[1];
}

bool Call::check_output_like(const Tensor& x, const Tensor& out) const {
  check_output(out, x.shape);
  if (out.storage != x.storage) refuse("'out' must hold the same type as 'x'");
  if (is_channels_last(out) != is_channels_last(x))
    refuse("'out' must have its channels last if 'x' has, and only then");
  const bool is_in_place = address_of(x) == address_of(out);
  if (!is_in_place) check_apart("x", x, out);
  return is_in_place;
}

Buffer Call::temporary(uint64_t bytes, Scratch use) const {
  constexpr uint64_t kMostKept = 16 << 20;
  thread_local std::array<std::optional<Buffer>, 2> kept;
  if (!is_on_cpu() || bytes > kMostKept || options_.instead)
    return Buffer::temporary(device_, bytes, options_.dispatch.stream);
  std::optional<Buffer>& buffer = kept.at(static_cast<size_t>(use));
  if (!buffer || buffer->size() < bytes) buffer.emplace(device_, bytes);
  return Buffer::wrap(device_, buffer->address(), bytes);
}

void Call::launch(const Compiled& compiled, Workgroups workgroups,
                  std::span<const Argument> arguments) const {
  static const KernelOptions kDefaults;
  if (options_.instead)
    return options_.instead({compiled.module, kDefaults, compiled.kernel, workgroups, arguments});
  compiled.kernel.dispatch(workgroups, arguments, options_.dispatch);
}

}  // namespace lanework::ops
