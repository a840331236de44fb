#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/constant.h"

namespace lanework::text {

/// A part of a constant with more scalars than this gets its own declaration, since it may be shared many
/// times.
constexpr uint64_t kMostScalarsInPlace = 16;

/// Prints a finite scalar. Only unsigned integers and f16 get a suffix.
std::string literal(Scalar scalar, Bits bits);

/// Joins the elements of a table with commas, on one line or on several indented lines.
std::string in_rows(const std::vector<std::string>& parts);

}  // namespace lanework::text
