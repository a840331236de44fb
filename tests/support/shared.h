// The folder of external data: $LANEWORK_SHARED, or `shared` beside the checkout.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace lanework::test {

/// Returns the path of a file or folder in it, such as "seeds/tfjs_gemm.wgsl", if that exists.
std::optional<std::filesystem::path> find_shared(std::string_view relative);

std::string read_text(const std::filesystem::path& path);

}  // namespace lanework::test

/// Declares `name` as the path, or skips the test.
#define FIND_SHARED_OR_SKIP(name, relative)                                      \
  const auto name##_if_found = ::lanework::test::find_shared(relative);          \
  if (!name##_if_found) GTEST_SKIP() << "shared/" << (relative) << " is absent"; \
  const std::filesystem::path& name = *name##_if_found  // NOLINT(bugprone-macro-parentheses)
