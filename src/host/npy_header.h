#pragma once

#include <string>
#include <string_view>

#include "host/dtype.h"

namespace lanework::host {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Returns the bytes that precede the data in a .npy file.
std::string npy_header(const ArrayType& array);

}  // namespace lanework::host
