#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "python.h"

namespace lanework::python {

struct Dtype {
  char kind =
      '?';  ///< NumPy's: 'f', 'i', 'u', 'b' or 'c'; 'V' if it has fields; 'B' for a bfloat; '?' for others.
  uint32_t bytes = 0;

  static Dtype of(ScalarType scalar);
  std::string name() const;
  bool operator==(const Dtype&) const = default;
};

/// Another library's array, whose memory stays where it is while this lives.
struct Array {
  enum class Home : uint8_t { Host, Cuda, Both, Elsewhere };

  /// Through the buffer protocol or DLPack; empty if it has neither. On a GPU, its pending work is put before
  /// whatever is queued on `stream`.
  static std::optional<Array> of(nb::handle object, std::optional<uintptr_t> stream);

  std::string place() const;

  void* address = nullptr;
  uint64_t bytes = 0;
  Dtype dtype;
  uint32_t axes = 0;
  uint64_t first_extent = 1;
  uint64_t last_extent = 1;
  Home home = Home::Host;
  int ordinal = 0;  ///< Of a GPU.
  bool is_contiguous = true;
  bool is_writable = true;
  bool is_raw = false;  ///< It is a `bytes` or the like, and claims no type.

  // One of these keeps it.
  std::shared_ptr<Py_buffer> view;
  nb::ndarray<nb::ro> tensor;
};

}  // namespace lanework::python
