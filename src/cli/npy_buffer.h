// Between .npy arrays and buffers. An array maps to a type in one of two ways:
//  - by value: its scalars in order, with the layout's padding added or left out. That is how structured
//  arrays and
//    rows of three go, and how buffers are saved;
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
  /// The array whose raw bytes the buffer holds; it is saved as such an array again.
  std::optional<npy::Array> raw_array;
  /// What the user should know about how the data was read.
  std::string note;
};

Contents load_npy(std::istream& file, const Type& type, const Device& device);
void save_npy(const Contents& contents, const Type& type, AtomicFile& file);

}  // namespace lanework::cli
