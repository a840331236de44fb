#include "front/hlsl/files.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/fault.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/unicode.h"
#include "base/wording.h"
#include "lanework/error.h"

namespace lanework::hlsl {

namespace fs = std::filesystem;

namespace {

constexpr size_t kLongestPath = 4096;
constexpr size_t kMostColumns = 200;

std::string shown(const std::string& path) { return "'" + printable(path, kMostColumns) + "'"; }

/// The files that a path names if letter case is ignored.
std::vector<fs::path> matches_of(const fs::path& folder, const fs::path& rest) {
  constexpr size_t kMostMatches = 16;
  std::vector<fs::path> matches{folder};
  for (const fs::path& part : rest) {
    std::vector<fs::path> next;
    for (const fs::path& outer : matches) {
      std::error_code error;
      if (part.is_absolute() || part == "." || part == ".." || part.empty()) {
        next.push_back(outer / part);
        continue;
      }
      for (fs::directory_iterator entry(outer.empty() ? "." : outer, error), end; entry != end;
           entry.increment(error)) {
        if (next.size() < kMostMatches &&
            equal_but_for_case(entry->path().filename().string(), part.string()))
          next.push_back(outer / entry->path().filename());
      }
    }
    matches = std::move(next);
  }
  std::ranges::sort(matches);
  return matches;
}

}  // namespace

File Files::find(std::string_view header, std::span<const File* const> includers, Span where) {
  std::string spelled(header);
  std::ranges::replace(spelled, '\\', '/');
  // Do not normalise these paths: `link/..` is not `.` if `link` is a symbolic link.
  const std::string beside = fs::path(includers[0]->path).parent_path() / spelled;
  if (const std::optional<File> redirection = open(beside + kRedirection, false, where)) {
    if (std::optional<File> file = open(std::string(redirection->text), false, where))
      return std::move(*file);
  }
  if (std::optional<File> file = open(beside, includers[0]->is_on_disk, where)) return std::move(*file);
  if (std::optional<File> file = open(spelled, options_.folder.has_value(), where)) return std::move(*file);

  std::vector<fs::path> folders;
  const auto add = [&](const fs::path& folder) {
    if (std::ranges::count(folders, folder) == 0 && spelled.size() <= kLongestPath) folders.push_back(folder);
  };
  for (const File* includer : includers) {
    if (includer->is_on_disk) add(fs::path(on_disk(includer->path)).parent_path());
  }
  std::ranges::for_each(options_.search_folders, add);
  for (const bool ignores_case : {false, true}) {
    for (const fs::path& folder : folders) {
      const std::vector<fs::path> matches =
          ignores_case ? matches_of(folder, spelled) : std::vector{folder / spelled};
      std::error_code error;
      if (matches.empty() || !fs::exists(matches[0], error)) continue;
      if (matches.size() > 1) {
        throw CompileError(where,
                           fmt::format("{} is ambiguous: it matches both {} and {}, but for letter case",
                                       shown(std::string(header)), shown(matches[0]), shown(matches[1])));
      }
      const std::string path = fs::proximate(matches[0], fs::path(on_disk(".")), error);
      std::optional<File> file = open(path, true, where);
      if (!file) continue;
      found_[beside + kRedirection] = spellings_.emplace_back(path);
      return std::move(*file);
    }
  }

  Diagnostic fault{.span = where, .message = "cannot find " + shown(std::string(header))};
  std::vector<std::string> tried;
  for (const fs::path& folder : folders) tried.push_back(shown(folder / spelled));
  if (!tried.empty()) fault.notes = {"there is no " + one_of({tried.begin(), tried.end()})};
  if (!options_.folder && options_.search_folders.empty())
    fault.notes = {"source that is given as text includes no file unless the caller names a folder"};
  throw CompileError(std::move(fault));
}

std::string Files::on_disk(const std::string& path) const {
  return fs::path(options_.folder.value_or("")) / path;
}

std::optional<File> Files::open(const std::string& path, bool may_read_disk, Span where) {
  if (path.size() > kLongestPath) return std::nullopt;
  if (!found_.contains(path)) {
    auto given = options_.includes.find(path);
    if (given == options_.includes.end()) given = options_.includes.find(fs::path(path).lexically_normal());
    const bool is_given = given != options_.includes.end();
    std::optional<std::string> text = is_given        ? given->second
                                      : may_read_disk ? read(path, where)
                                                      : std::nullopt;
    if (!text) return std::nullopt;
    found_[path] = spellings_.emplace_back(as_utf8(std::move(*text)));
    if (!is_given) from_disk_.insert(path);
  }
  return File{path, fs::path(on_disk(path)).lexically_normal(), found_[path],
              options_.folder.has_value() || from_disk_.contains(path)};
}

std::optional<std::string> Files::read(const std::string& path, Span where) const {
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
