#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/constant.h"

namespace lanework::text {

/// A larger part of a constant is declared on its own, since it may be shared many times over.
constexpr uint64_t kMostScalarsInPlace = 16;

/// A finite scalar. Only an unsigned integer and an f16 have a suffix.
std::string literal(Scalar scalar, Bits bits);

/// What stands between the brackets of a table: one line, or several that are indented.
std::string in_rows(const std::vector<std::string>& parts);

}  // namespace lanework::text
