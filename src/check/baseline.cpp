#include "check/baseline.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/file.h"
#include "base/wording.h"
#include "check/findings.h"
#include "lanework/error.h"

namespace lanework::check {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr const char* kVersionKey = "lanework_baseline";
constexpr int kVersion = 1;
constexpr uint64_t kMostBytes = 64 << 20;
constexpr std::string_view kSpaces = " \t\r";

[[noreturn]] void refuse(const std::string& message) { throw Error(Error::Kind::InvalidCall, message); }

std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// As it is after being written and read, which replaces bytes that are not UTF-8.
std::string as_stored(const std::string& text) { return Json::parse(dump(text)); }

std::vector<std::string> bare(std::vector<std::string> code) {
  for (std::string& line : code) {
    std::erase_if(line, [](char letter) { return kSpaces.find(letter) != std::string_view::npos; });
    line = as_stored(line);
  }
  std::ranges::sort(code);
  return code;
}

Json object_in(std::string_view line) {
  if (line.starts_with("<<<<<<<")) refuse("it has an unresolved merge conflict");
  try {
    Json json = Json::parse(line);
    if (json.is_object()) return json;
  } catch (const Json::parse_error& error) {
    refuse(fmt::format("its JSON is not valid at byte {} of the line", error.byte));
  } catch (const Json::out_of_range&) {
    refuse("it has a number that is too large");
  }
  refuse("expected a JSON object");
}

void check_header(const Json& header) {
  if (!header.contains(kVersionKey))
    refuse(fmt::format(R"(expected {{"{}":{}}}, with which a baseline starts)", kVersionKey, kVersion));
  if (header[kVersionKey] != kVersion)
    refuse(fmt::format("its version is {}, but this lanework reads only version {}",
                       dump(header[kVersionKey]), kVersion));
}

std::string text_at(const Json& object, const char* key) {
  if (!object.contains(key) || !object[key].is_string())
    refuse(fmt::format("expected a string for '{}'", key));
  return object[key];
}

}  // namespace

Baseline::Baseline(std::string path)
    : path_(std::move(path)), folder_(fs::weakly_canonical(fs::absolute(path_).parent_path())) {}

Baseline Baseline::read(const std::string& path) {
  const std::optional<std::string> text = read_text_file(path, kMostBytes);
  if (!text)
    refuse(fmt::format("the baseline '{}' is larger than the limit of {} MiB", path, kMostBytes >> 20));
  Baseline baseline(path);
  std::istringstream lines(*text);
  bool has_header = false;
  uint32_t number = 1;
  for (std::string line; std::getline(lines, line, text->find('\n') != std::string::npos ? '\n' : '\r');
       ++number) {
    if (line.find_first_not_of(kSpaces) == std::string::npos) continue;
    try {
      if (std::exchange(has_header, true)) {
        baseline.read_entry(line);
      } else {
        check_header(object_in(line));
      }
    } catch (const Error& error) {
      refuse(fmt::format("{}:{}: the baseline is damaged: {}", path, number, error.what()));
    }
  }
  if (!has_header) refuse(fmt::format("{}:1: the baseline is damaged: it is empty", path));
  return baseline;
}

Baseline Baseline::read_or_start(const std::string& path) {
  std::error_code error;
  return fs::is_regular_file(path, error) ? read(path) : Baseline(path);
}

void Baseline::read_entry(std::string_view line) {
  const std::vector<std::string> fields{"shader", "entry", "kind", "variable", "code", "count", "note"};
  const Json json = object_in(line);
  for (const auto& [key, value] : json.items()) {
    if (std::ranges::count(fields, key) == 0)
      refuse(fmt::format("unknown field '{}'; {}", key, offer_choices(key, fields, "fields")));
  }
  const std::string kind = text_at(json, "kind");
  if (!kind_named(kind)) refuse(unknown_kind(kind));
  const Json code = json.value("code", Json());
  if (!code.is_array() || !std::ranges::all_of(code, &Json::is_string))
    refuse("expected an array of strings for 'code'");
  const Json count = json.value("count", Json(1U));
  if (!count.is_number_unsigned() || count == 0 || count > UINT32_MAX)
    refuse("expected a positive whole number for 'count'");

  Entry& entry = entries_[{text_at(json, "shader"), text_at(json, "entry"), kind, text_at(json, "variable"),
                           bare(code)}];
  entry = {code, std::max(entry.count, count.get<uint32_t>()),
           json.contains("note") ? text_at(json, "note") : entry.note};
}

std::string Baseline::name_of(const std::string& shader) const {
  std::error_code error;
  if (!fs::is_regular_file(shader, error)) return as_stored(shader);
  return as_stored((fs::canonical(fs::absolute(shader).parent_path()) / fs::path(shader).filename())
                       .lexically_relative(folder_));
}

Baseline::Identity Baseline::identity_of(const std::string& shader, const std::string& entry,
                                         const Finding& finding) const {
  return {name_of(shader), entry, finding.kind, as_stored(finding.fingerprint.variable),
          bare(finding.fingerprint.code)};
}

bool Baseline::accepts(const std::string& shader, const std::string& entry, const Finding& finding) const {
  const auto found = entries_.find(identity_of(shader, entry, finding));
  return found != entries_.end() && finding.fingerprint.ordinal <= found->second.count;
}

void Baseline::retire(const std::string& shader, const std::string& entry) {
  const std::string name = name_of(shader);
  for (auto& [identity, known] : entries_) {
    if (identity.shader == name && identity.entry == entry) known.count = 0;
  }
}

void Baseline::record(const std::string& shader, const std::string& entry, const Finding& finding) {
  Entry& known = entries_[identity_of(shader, entry, finding)];
  known.count = std::max(known.count, finding.fingerprint.ordinal);
  if (known.code.empty()) known.code = finding.fingerprint.code;
}

void Baseline::write() const {
  AtomicFile file(path_);
  file.write(dump({{kVersionKey, kVersion}}) + "\n");
  for (const auto& [identity, entry] : entries_) {
    if (entry.count == 0) continue;
    Json json{{"shader", identity.shader},
              {"entry", identity.entry},
              {"kind", identity.kind},
              {"variable", identity.variable},
              {"code", entry.code}};
    if (entry.count != 1) json["count"] = entry.count;
    if (!entry.note.empty()) json["note"] = entry.note;
    file.write(dump(json) + "\n");
  }
  file.commit();
}

}  // namespace lanework::check
