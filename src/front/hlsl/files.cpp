#include "front/hlsl/files.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/limits.h"
#include "base/unicode.h"
#include "base/wording.h"
#include "lanework/error.h"

namespace lanework::hlsl {

namespace fs = std::filesystem;

File Files::find(std::string_view header, const File& includer, Span where) {
  constexpr size_t kLongestPath = 4096;
  constexpr size_t kMostColumns = 200;
  std::string spelled(header);
  std::ranges::replace(spelled, '\\', '/');
  // Do not normalise these paths: `link/..` is not `.` if `link` is a symbolic link.
  const std::string beside = fs::path(includer.path).parent_path() / spelled;
  for (const std::string& path : {beside, spelled}) {
    if (path.size() > kLongestPath) continue;
    if (!found_.contains(path)) {
      std::optional<std::string> text = read(path, where);
      if (!text) continue;
      found_[path] = spellings_.emplace_back(as_utf8(std::move(*text)));
    }
    return {path, fs::path(on_disk(path)).lexically_normal(), found_[path]};
  }

  const auto shown = [&](const std::string& path) {
    return "'" + printable(on_disk(path), kMostColumns) + "'";
  };
  Diagnostic fault{.span = where,
                   .message = fmt::format("cannot find '{}'", printable(header, kMostColumns))};
  if (options_.folder) {
    fault.notes = {"there is no " + shown(beside) + (beside == spelled ? "" : " or " + shown(spelled))};
  } else {
    fault.notes = {"source that is given as text includes no file unless the caller names a folder"};
  }
  throw CompileError(std::move(fault));
}

std::string Files::on_disk(const std::string& path) const {
  return fs::path(options_.folder.value_or("")) / path;
}

std::optional<std::string> Files::read(const std::string& path, Span where) const {
  for (const std::string& key : {path, fs::path(path).lexically_normal().string()}) {
    if (const auto given = options_.includes.find(key); given != options_.includes.end())
      return given->second;
  }
  if (!options_.folder) return std::nullopt;

  std::error_code error;
  const fs::file_status status = fs::status(on_disk(path), error);
  if (status.type() == fs::file_type::not_found || error == std::errc::filename_too_long) return std::nullopt;
  // Reading a pipe or a device might never finish.
  if (!error && !fs::is_regular_file(status))
    throw CompileError(where, fmt::format("cannot include '{}': it is not a plain file", on_disk(path)));
  try {
    std::optional<std::string> text = read_text_file(on_disk(path), limits::kSourceBytes);
    if (!text) throw too_much_source(where);
    return text;
  } catch (const Error& failure) {
    throw CompileError(where, failure.what());
  }
}

std::string as_utf8(std::string text) {
  std::string repaired;
  size_t copied = 0;
  for (size_t at = 0; at < text.size();) {
    const uint32_t length = decode(std::string_view(text).substr(at)).length;
    if (length == 0) {
      repaired.append(text, copied, at - copied).append("\ufffd");
      copied = at + 1;
    }
    at += std::max(length, 1u);
  }
  if (copied == 0) return text;
  return repaired.append(text, copied);
}

CompileError too_much_source(Span where) {
  return {where, fmt::format("with what it includes, the source is larger than the limit of {} MiB",
                             limits::kSourceBytes >> 20)};
}

}  // namespace lanework::hlsl
