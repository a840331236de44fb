#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "host/dtype.h"
#include "python.h"

namespace lanework::python {

using host::Dtype;

/// A view of another library's array, which it keeps alive.
struct Array {
  enum class Home : uint8_t { Host, Cuda, Elsewhere };

  /// Imports an array through the buffer protocol or DLPack, or returns nullopt if it supports neither. On a
  /// GPU, the array's pending work is ordered before whatever is later queued on `stream`.
  static std::optional<Array> of(nb::handle object, std::optional<uintptr_t> stream);

  /// Tells the array's library that a kernel is about to write it. Only PyTorch needs to know.
  static void note_write(nb::handle object);

  static bool is_numpy(nb::handle object);
  static bool is_torch(nb::handle object);

  uint64_t extent(uint32_t axis) const { return extents[axis]; }
  /// In bytes. Only for an array that is not contiguous.
  int64_t stride(uint32_t axis) const { return strides[axis] * stride_unit; }
  std::string place() const;

  void* address = nullptr;
  uint64_t bytes = 0;
  Dtype dtype;
  uint32_t axes = 0;
  const int64_t* extents = nullptr;
  const int64_t* strides = nullptr;
  int64_t stride_unit = 1;  ///< In bytes.
  Home home = Home::Host;
  int ordinal = 0;  ///< The GPU's index.
  bool is_contiguous = true;
  bool is_writable = true;
  bool is_raw = false;  ///< It is untyped memory, such as `bytes`.

  // One of these keeps the array alive.
  std::shared_ptr<Py_buffer> view;
  nb::ndarray<nb::ro> tensor;
  nb::object owner;
};

}  // namespace lanework::python
