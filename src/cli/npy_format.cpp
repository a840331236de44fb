#include "cli/npy_format.h"

#include <algorithm>
#include <charconv>
#include <string_view>

#include "cli/report.h"
#include "host/npy_header.h"

namespace lanework::cli::npy {
namespace {

constexpr uint64_t kLongestHeader = 1 << 20;
constexpr uint64_t kMostBytes = uint64_t{1} << 48;
constexpr uint32_t kDeepestRecord = 256;

uint64_t multiply(uint64_t a, uint64_t b) {
  if (b != 0 && a > kMostBytes / b) refuse("its header describes an impossibly large array");
  return a * b;
}

uint64_t checked_bytes(const Array& array) {
  uint64_t count = 1;
  for (const uint64_t size : array.shape) count = multiply(count, size);
  return multiply(count, array.dtype.bytes);
}

/// The header is a Python literal, such as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  void parse(Array& array, bool& fortran_order) {
    bool has_dtype = false;
    bool has_shape = false;
    sequence("{", "}", [&] {
      const std::string_view key = string();
      expect(":");
      if (key == "descr" && !std::exchange(has_dtype, true)) {
        dtype(array, 0);
      } else if (key == "shape" && !std::exchange(has_shape, true)) {
        array.shape = shape();
      } else if (key == "fortran_order") {
        fortran_order = accept("True");
        if (!fortran_order) expect("False");
      } else {
        fail("one each of 'descr', 'fortran_order' and 'shape'");
      }
    });
    if (!has_dtype || !has_shape) fail("'descr' and 'shape'");
  }

 private:
  [[noreturn]] static void fail(std::string_view expected) {
    refuse("its header is damaged: expected {}", expected);
  }

  bool at(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.starts_with(token);
  }

  bool accept(std::string_view token) {
    if (!at(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("'{}'", token));
  }

  template <typename Item>
  void sequence(std::string_view open, std::string_view close, Item&& item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (!at(close)) expect(",");
    }
  }

  std::string_view string() {
    const size_t end = at("'") || at("\"") ? rest_.find(rest_.front(), 1) : std::string_view::npos;
    if (end == std::string_view::npos) fail("a string");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  static uint64_t take_number(std::string_view& text) {
    uint64_t number = 0;
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc()) fail("a number");
    text.remove_prefix(stop - text.data());
    return number;
  }

  std::vector<uint64_t> shape() {
    std::vector<uint64_t> sizes;
    sequence("(", ")", [&] {
      sizes.push_back(take_number(rest_));
      accept("L");  // Python 2's long integers.
    });
    return sizes;
  }

  void dtype(Array& array, uint32_t depth) {
    if (depth > kDeepestRecord) fail("less deeply nested records");
    if (!at("[")) return plain_dtype(array, string());
    sequence("[", "]", [&] {
      Array field;
      expect("(");
      field.name = string();
      expect(",");
      dtype(field, depth + 1);
      if (accept(",") && at("(")) field.shape = shape();
      expect(")");
      array.dtype.bytes = multiply(array.dtype.bytes + checked_bytes(field), 1);
      array.fields.push_back(std::move(field));
    });
  }

  static void plain_dtype(Array& array, std::string_view code) {
    array.big_endian = code.starts_with('>');
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    if (code.find_first_of("fiubcV") != 0) refuse("it does not hold numbers");
    array.dtype.kind = code.front();
    code.remove_prefix(1);
    array.dtype.bytes = multiply(take_number(code), 1);
    if (!code.empty()) fail("a dtype such as '<f4'");
  }

  std::string_view rest_;
};

}  // namespace

Reader::Reader(std::istream& file, uint64_t window_bytes) : file_(file), window_bytes_(window_bytes) {
  const auto take = [&](size_t size) {
    std::string bytes(size, '\0');
    if (!file_.read(bytes.data(), std::ssize(bytes))) refuse("it ends inside its header");
    data_offset_ += size;
    return bytes;
  };
  for (const char expected : host::kNpyMagic) {
    if (file_.get() != static_cast<unsigned char>(expected))
      refuse("it is not a .npy file, as numpy.save writes them");
  }
  data_offset_ = host::kNpyMagic.size();
  const int version = static_cast<unsigned char>(take(2)[0]);
  if (version < 1 || version > 3) refuse("it has version {} of the .npy format; expected 1, 2 or 3", version);
  uint64_t length = 0;
  for (int shift = 0; const unsigned char byte : take(version == 1 ? 2 : 4)) {
    length |= uint64_t{byte} << std::exchange(shift, shift + 8);
  }
  if (length > kLongestHeader) refuse("its header is over the limit of {} MiB", kLongestHeader >> 20);
  HeaderParser(take(length)).parse(array_, transposed_);
  transposed_ &= array_.shape.size() > 1;

  const std::streamoff end = file_.seekg(0, std::ios::end).tellg();
  if (end < 0) refuse("it is not a regular file");
  file_offset_ = end;
  const uint64_t promised = checked_bytes(array_);
  if (file_offset_ - data_offset_ < promised) {
    refuse("it is cut short: its header promises {} bytes of data, but {} follow", promised,
           file_offset_ - data_offset_);
  }
}

void Reader::read(std::span<std::byte> destination) {
  while (!destination.empty()) {
    if (taken_ == window_.size()) refill();
    const size_t count = std::min(destination.size(), window_.size() - taken_);
    std::copy_n(&window_[taken_], count, destination.begin());
    taken_ += count;
    destination = destination.subspan(count);
  }
}

void Reader::refill() {
  constexpr uint64_t kPlainWindow = 256 << 10;
  window_offset_ += window_.size();
  taken_ = 0;
  const uint64_t left = array_.bytes() - window_offset_;
  if (left == 0) refuse("it holds too little data");
  if (!transposed_) {
    window_.resize(std::min({left, window_bytes_, kPlainWindow}));
    return read_file(data_offset_ + window_offset_, window_);
  }
  const uint64_t count = std::max<uint64_t>(std::min(left, window_bytes_) / array_.dtype.bytes, 1);
  window_.resize(count * array_.dtype.bytes);
  transpose_into_window(window_offset_ / array_.dtype.bytes, count);
}

// In Fortran order, items that differ only in their first index (a column) are contiguous. In C order they
// are a row apart. So the window needs one short contiguous read from each column.
void Reader::transpose_into_window(uint64_t first, uint64_t count) {
  std::vector<uint64_t> shape = array_.shape;
  std::erase(shape, 1);
  if (shape.empty()) shape = {1};
  const uint64_t size = array_.dtype.bytes;
  const uint64_t row = array_.items() / shape[0];
  std::vector<std::byte> run;
  for (uint64_t column = 0; column < row; ++column) {
    uint64_t place = 0;  // The column's index within a row, in C order.
    for (uint64_t axis = 1, rest = column; axis < shape.size(); rest /= shape[axis++]) {
      place = place * shape[axis] + rest % shape[axis];
    }
    const auto rows_before = [&](uint64_t item) { return (item + row - 1 - place) / row; };
    const uint64_t begin = rows_before(first);
    const uint64_t end = rows_before(first + count);
    if (begin == end) continue;
    run.resize((end - begin) * size);
    read_file(data_offset_ + (column * shape[0] + begin) * size, run);
    for (uint64_t i = begin; i < end; ++i) {
      std::copy_n(&run[(i - begin) * size], size, &window_[(i * row + place - first) * size]);
    }
  }
}

void Reader::read_file(uint64_t offset, std::span<std::byte> destination) {
  constexpr uint64_t kShortGap = 4096;  // Seeking drops the stream's buffer.
  if (offset >= file_offset_ && offset - file_offset_ <= kShortGap) {
    file_.ignore(static_cast<std::streamsize>(offset - file_offset_));
  } else {
    file_.seekg(static_cast<std::streamoff>(offset));
  }
  if (!file_.read(reinterpret_cast<char*>(destination.data()), std::ssize(destination)))
    refuse("reading it failed");
  file_offset_ = offset + destination.size();
}

}  // namespace lanework::cli::npy
