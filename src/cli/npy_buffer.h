// Conversion between .npy arrays and buffers. An array maps to a type in one of two ways:
//  - by value: scalar by scalar, adding or removing the layout's padding. This is used for structured arrays,
//    for rows of three, and for saving buffers;
//  - raw: its bytes are the buffer's bytes.
#pragma once

#include <istream>
#include <optional>
#include <string>

#include "base/file.h"
#include "cli/npy_format.h"
#include "lanework/lanework.h"

namespace lanework::cli {

/// A binding's data.
struct Contents {
  Buffer buffer;
  /// Set if the buffer holds an array's raw bytes, so that it is saved with the same dtype and shape.
  std::optional<npy::Array> raw_array;
  /// What the user should know about how the data was read.
  std::string note;
  /// The same memory, if it is bound as a texture.
  std::optional<Texture> texture;

  static Contents of(const Texture& texture) { return {.buffer = texture, .texture = texture}; }
};

Contents load_npy(std::istream& file, const Type& type, const Device& device);
/// If `format` is empty, it follows from the binding and the array.
Contents load_npy_texture(std::istream& file, const Binding& binding, std::string_view format,
                          const Device& device);
void save_npy(const Contents& contents, const Type& type, AtomicFile& file);

}  // namespace lanework::cli
