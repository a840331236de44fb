#include "check/sarif.h"

#include <fmt/format.h>

#include <cctype>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "check/findings.h"
#include "check/names.h"
#include "lanework/lanework.h"

namespace lanework::check {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<std::string_view, kKindNames.size()> kMeanings{
    "Two invocations access the same bytes, one writes, and nothing orders them.",
    "An index is past the length of its array, vector or matrix.",
    "Only some of a workgroup reach a barrier.",
    "An assumption does not hold.",
    "An assertion does not hold.",
    "An operation makes a NaN or an infinity from finite operands.",
    "An output has elements that were left unwritten.",
    "Workgroup memory is read before anything is written to it.",
    "The results depend on the order of the invocations."};

/// In SARIF a brace starts a placeholder, unless it is doubled.
Json message(std::string_view text) {
  std::string escaped;
  for (const char letter : text) escaped.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return {{"text", escaped}};
}

/// A file under the working directory, or a label, gets a relative reference.
std::string uri_of(const std::string& name) {
  namespace fs = std::filesystem;
  std::error_code error;
  const bool is_absolute_file = name.starts_with('/') && fs::is_regular_file(name, error);
  const std::string relative = is_absolute_file ? fs::relative(name, error).string() : name;
  const bool is_outside = is_absolute_file && relative.starts_with("../");
  std::string uri = is_outside ? "file://" : "";
  for (const char letter : is_outside ? name : relative) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = (byte < 128 && std::isalnum(byte) != 0) ||
                          std::string_view("-._~").find(letter) != std::string_view::npos ||
                          (letter == '/' && !uri.empty());
    uri += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

Json location_of(const auto& place) {
  return {
      {"physicalLocation",
       {{"artifactLocation", {{"uri", uri_of(place.file)}}},
        {"region", {{"startLine", std::max(place.line, 1U)}, {"startColumn", std::max(place.column, 1U)}}}}}};
}

Json result_of(const Finding& finding) {
  const Kind kind = *kind_named(finding.kind);
  Json result{{"ruleId", finding.kind},
              {"ruleIndex", static_cast<int>(kind)},
              {"level", finding.is_error ? "error" : "warning"},
              {"message", message(fmt::format("{}. Hint: {}.", finding.message, finding.hint))},
              {"locations", Json::array({location_of(finding)})},
              {"occurrenceCount", std::max<uint64_t>(finding.count, 1)},
              {"suppressions", Json::array()}};
  for (size_t i = 0; i < finding.events.size(); ++i) {
    const Finding::Event& event = finding.events[i];
    Json location = location_of(event);
    location["message"] =
        message(fmt::format("{}{}{}", event.action, event.element.empty() ? "" : " of " + event.element,
                            kind == Kind::OrderDependent ? "" : " by invocation " + spell(event.invocation)));
    if (i == 0) {
      result["locations"][0]["message"] = location["message"];
    } else {
      location["id"] = i;
      result["relatedLocations"].push_back(location);
    }
  }
  if (finding.acceptance != Finding::Acceptance::None)
    result["suppressions"].push_back(
        {{"kind", finding.acceptance == Finding::Acceptance::Comment ? "inSource" : "external"}});
  return result;
}

}  // namespace

std::string sarif_of(std::span<const Finding* const> findings) {
  Json rules = Json::array();
  for (size_t i = 0; i < kKindNames.size(); ++i) {
    rules.push_back(
        {{"id", kKindNames[i]},
         {"shortDescription", message(kMeanings[i])},
         {"defaultConfiguration", {{"level", static_cast<Kind>(i) < Kind::Nan ? "error" : "warning"}}}});
  }
  Json results = Json::array();
  for (const Finding* finding : findings) results.push_back(result_of(*finding));
  const Json run{{"tool", {{"driver", {{"name", "lanework"}, {"version", version()}, {"rules", rules}}}}},
                 {"columnKind", "unicodeCodePoints"},
                 {"results", results}};
  const Json log{
      {"$schema",
       "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"},
      {"version", "2.1.0"},
      {"runs", Json::array({run})}};
  return log.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace lanework::check
