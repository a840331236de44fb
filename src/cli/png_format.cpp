#include "cli/png_format.h"

#include <png.h>

#include <array>
#include <memory>
#include <vector>

#include "base/limits.h"
#include "cli/report.h"

namespace lanework::cli::png {
namespace {

constexpr uint64_t kMostPixels = uint64_t{1} << 26;
constexpr size_t kSignatureBytes = 8;

/// libpng's state for one file. Its callbacks must not return after an error, so they throw.
class Session {
 public:
  explicit Session(bool is_reading) : is_reading_(is_reading) {
    const png_error_ptr fail_to_read = [](png_structp, const char* why) { refuse("it is damaged: {}", why); };
    const png_error_ptr fail_to_write = [](png_structp, const char* why) { refuse("{}", why); };
    const png_error_ptr ignore = [](png_structp, const char*) {};
    png = is_reading ? png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, fail_to_read, ignore)
                     : png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, fail_to_write, ignore);
    info = png_create_info_struct(png);
    if (!info) throw Error(Error::Kind::Unavailable, "libpng could not start");
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    is_reading_ ? png_destroy_read_struct(&png, &info, nullptr) : png_destroy_write_struct(&png, &info);
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  bool is_reading_;
};

void take_bytes(png_structp png, png_bytep to, size_t count) {
  auto& file = *static_cast<std::istream*>(png_get_io_ptr(png));
  if (!file.read(reinterpret_cast<char*>(to), static_cast<std::streamsize>(count))) refuse("it is cut short");
}

void give_bytes(png_structp png, png_bytep from, size_t count) {
  static_cast<AtomicFile*>(png_get_io_ptr(png))->write(std::as_bytes(std::span(from, count)));
}

}  // namespace

Picture read(std::istream& file, const Device& device) {
  std::array<png_byte, kSignatureBytes> signature{};
  file.read(reinterpret_cast<char*>(signature.data()), signature.size());
  if (png_sig_cmp(signature.data(), 0, signature.size()) != 0) {
    refuse("it is not a PNG file{}", signature[0] == 0xff && signature[1] == 0xd8 ? ", but a JPEG" : "");
  }
  const Session session(/*is_reading=*/true);
  png_structp png = session.png;
  png_set_read_fn(png, &file, take_bytes);
  png_set_sig_bytes(png, kSignatureBytes);
  png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);  // All that holds no samples.
  png_read_info(png, session.info);

  const uint32_t width = png_get_image_width(png, session.info);
  const uint32_t height = png_get_image_height(png, session.info);
  if (uint64_t{width} * height > kMostPixels || std::max(width, height) > limits::kTextureExtent) {
    refuse("it is {}x{}, over the limit for a PNG of {} pixels, and {} on a side", width, height, kMostPixels,
           limits::kTextureExtent);
  }
  png_set_expand(png);
  png_set_gray_to_rgb(png);
  png_set_add_alpha(png, UINT16_MAX, PNG_FILLER_AFTER);
  png_set_swap(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, session.info);

  const size_t row_bytes = png_get_rowbytes(png, session.info);
  const auto rows = std::make_unique_for_overwrite<png_byte[]>(row_bytes * height);
  for (int pass = 0; pass < passes; ++pass) {
    for (uint32_t y = 0; y < height; ++y) png_read_row(png, &rows[y * row_bytes], nullptr);
  }
  png_read_end(png, nullptr);
  const Buffer samples(device, row_bytes * height);
  samples.write(0, std::as_bytes(std::span(rows.get(), samples.size())));
  return {samples, width, height, 4, png_get_bit_depth(png, session.info)};
}

void write(const Picture& picture, AtomicFile& file) {
  const Session session(/*is_reading=*/false);
  png_structp png = session.png;
  png_set_write_fn(png, &file, give_bytes, [](png_structp) {});
  const int kind = picture.channels == 1   ? PNG_COLOR_TYPE_GRAY
                   : picture.channels == 3 ? PNG_COLOR_TYPE_RGB
                                           : PNG_COLOR_TYPE_RGBA;
  png_set_IHDR(png, session.info, picture.width, picture.height, static_cast<int>(picture.bits), kind,
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, session.info);
  png_set_swap(png);
  std::vector<png_byte> row(png_get_rowbytes(png, session.info));
  for (uint32_t y = 0; y < picture.height; ++y) {
    picture.samples.read(y * row.size(), std::as_writable_bytes(std::span(row)));
    png_write_row(png, row.data());
  }
  png_write_end(png, nullptr);
}

}  // namespace lanework::cli::png
