// Reads NumPy's .npy format, versions 1 to 3. Nothing here knows about shaders.
#pragma once

#include <cstddef>
#include <cstdint>
#include <istream>
#include <span>
#include <string>
#include <vector>

#include "host/dtype.h"

namespace lanework::cli::npy {

using Array = host::ArrayType;

/// Gives a file's data in C order, whatever order it is stored in.
class Reader {
 public:
  /// Reads the header, and rejects a file that is shorter than the header says. A file in Fortran order takes
  /// one pass for each `window_bytes` of data.
  explicit Reader(std::istream& file, uint64_t window_bytes = 32 << 20);

  const Array& array() const { return array_; }
  void read(std::span<std::byte> destination);

 private:
  void read_file(uint64_t offset, std::span<std::byte> destination);
  void refill();
  void transpose_into_window(uint64_t first, uint64_t count);

  std::istream& file_;
  uint64_t window_bytes_;
  uint64_t file_offset_ = 0;
  uint64_t data_offset_ = 0;
  Array array_;
  bool transposed_ = false;
  std::vector<std::byte> window_;
  uint64_t window_offset_ = 0;  ///< The window's offset in the array's data.
  size_t taken_ = 0;            ///< The bytes already consumed from the window.
};

}  // namespace lanework::cli::npy
