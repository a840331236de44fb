#pragma once

#include <map>
#include <optional>
#include <vector>

#include "array.h"
#include "host/plain_array.h"
#include "python.h"

namespace lanework::python {

/// Memory on the kernel's device that is bound as it is. The caller keeps it alive, and has checked its type.
struct Extent {
  uintptr_t address = 0;
  uint64_t bytes = 0;
};

/// Converts Python values to buffers, textures or samplers for one binding.
class Parameter {
 public:
  Parameter(const Binding& binding, Device device);

  /// Returns a buffer that shares the array's memory if possible, and otherwise copies an input. Arrays that
  /// must outlive the buffer are added to `held`.
  Buffer buffer_for(nb::handle value, std::optional<uintptr_t> stream, std::vector<Array>& held) const;

 private:
  Buffer convert(nb::handle value, std::optional<uintptr_t> stream, std::vector<Array>& held) const;
  /// Takes an array or a `lanework.Texture`.
  Buffer texture_for(nb::handle value, std::optional<uintptr_t> stream, std::vector<Array>& held) const;
  /// Returns the array repacked into the binding's layout, or nullopt if it needs no repacking or is on a
  /// GPU.
  std::optional<std::vector<std::byte>> repacked(nb::handle value, const Array& array) const;
  Array conform(nb::handle value, Array array, std::optional<uintptr_t> stream) const;
  Array make_dense(nb::handle value, Array array, uint32_t alignment, std::optional<uintptr_t> stream) const;
  /// Throws if the array is read-only but must be written, or is on another device, unless it `may_travel`.
  void check_access(const Array& array, bool may_travel) const;
  bool is_at_home(const Array& array) const;

  const Binding& binding_;
  Device device_;
  bool is_on_gpu_;
  host::PlainArrayRules rules_;
  /// Caches the format and size of the last structured array that needed no copy, since that check is slow.
  mutable std::pair<std::string, uint64_t> known_layout_;
};

}  // namespace lanework::python
