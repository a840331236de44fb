// NumPy's .npy format, versions 1 to 3. Nothing here knows about shaders.
#pragma once

#include <cstddef>
#include <cstdint>
#include <istream>
#include <span>
#include <string>
#include <vector>

namespace lanework::cli::npy {

/// An array's type: that of a whole file, or of a field in a record.
struct Array {
  std::string name;  ///< Of a field; padding has none.
  char kind = 'V';   ///< NumPy's letter: 'f', 'i', 'u' and so on; 'V' for records and padding.
  bool big_endian = false;
  uint64_t item_size = 0;
  std::vector<Array> fields;
  std::vector<uint64_t> shape;

  uint64_t items() const;
  uint64_t bytes() const { return items() * item_size; }
  /// Such as "float32".
  std::string dtype_name() const;
};

/// All that stands in a file before the data.
std::string header_of(const Array& array);

/// Gives a file's data in C order, whatever order it is stored in.
class Reader {
 public:
  /// Reads the header, and refuses a file that does not hold the data that it promises. A file in Fortran
  /// order is read once for each window.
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
  uint64_t window_offset_ = 0;  ///< In the data.
  size_t taken_ = 0;            ///< From the window.
};

}  // namespace lanework::cli::npy
