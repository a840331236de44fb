#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/scalar.h"
#include "ops/kernels.h"

namespace lanework::ops {

constexpr uint32_t ceil_div(uint64_t count, uint64_t size) {
  return static_cast<uint32_t>((count + size - 1) / size);
}
/// Multiplies the extents, saturating at UINT64_MAX.
uint64_t product_of(std::span<const uint64_t> extents);
/// Formats a shape as "[2, 3]".
std::string to_string(const Extents& shape);

/// Whether a tensor is dense with axis 1 innermost, and is not also in C order.
bool is_channels_last(const Tensor& tensor);

/// One call of an operation: it checks the arguments, and makes the dispatches.
class Call {
 public:
  enum class Takes : uint8_t { COrder, ChannelsLastToo, AnyStrides };
  enum class Scratch : uint8_t { Sums, Prepared };

  /// Checks the first tensor, and takes the call's device from it.
  Call(std::string_view operation, std::string_view name, const Tensor& first, Takes takes,
       const Options& options);

  const Device& device() const { return device_; }
  bool is_on_cpu() const { return device_.name() == "cpu"; }

  [[noreturn]] void refuse(const std::string& message) const;
  void check_device(std::string_view name, const Device& device) const;
  void check(std::string_view name, const Tensor& tensor) const;
  /// Checks that an optional vector has the given length and does not overlap the output.
  void check_vector(std::string_view name, const std::optional<Tensor>& vector, uint64_t length,
                    const Tensor& out) const;
  void check_output(const Tensor& out, const Extents& shape) const;
  void check_apart(std::string_view name, const Tensor& input, const Tensor& out) const;
  void check_eps(float eps) const;
  /// Returns the extent of axis 1. Throws if `x` has fewer than two axes.
  uint64_t channels_of(const Tensor& x) const;
  /// Checks that `out` has the shape, storage and layout of `x`, and is either `x` itself or disjoint from
  /// it. Returns whether the operation is in place.
  bool check_output_like(const Tensor& x, const Tensor& out) const;

  /// Memory of any contents for the call's dispatches. On the cpu device, this thread's next request for the
  /// same use may reuse it.
  Buffer temporary(uint64_t bytes, Scratch use = Scratch::Sums) const;

  void launch(const Compiled& compiled, Workgroups workgroups, std::span<const Argument> arguments) const;
  void launch(const Compiled& compiled, Workgroups workgroups,
              std::initializer_list<Argument> arguments) const {
    launch(compiled, workgroups, std::span(arguments.begin(), arguments.size()));
  }

 private:
  Device device_of(std::string_view name, const Tensor& tensor) const;
  void check_order(std::string_view name, const Tensor& tensor) const;

  std::string_view operation_;
  std::string_view first_;
  Takes takes_;
  const Options& options_;
  Device device_;
};

}  // namespace lanework::ops
