#pragma once

#include <optional>
#include <string_view>

#include "base/file.h"
#include "lanework/lanework.h"

namespace lanework {

/// The language that a file's extension stands for, if any.
inline std::optional<Language> language_of_file(std::string_view path) {
  const std::string extension = extension_of(path);
  if (extension == ".wgsl") return Language::Wgsl;
  if (extension == ".hlsl" || extension == ".hlsli" || extension == ".comp" || extension == ".compute")
    return Language::Hlsl;
  return std::nullopt;
}

}  // namespace lanework
