// What the build has made of the folder `embedded`.
#pragma once

#include <string_view>

namespace lanework::aot {

/// The part of the C header that all kernels share.
std::string_view common_header();

// LLVM bitcode. It is empty if the build found no clang.
std::string_view portable_bitcode();
std::string_view x86_64_bitcode();
std::string_view aarch64_bitcode();

}  // namespace lanework::aot
