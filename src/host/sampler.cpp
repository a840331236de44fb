#include "host/sampler.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>

#include "base/wording.h"
#include "host/refuse.h"

namespace lanework::host {
namespace {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

constexpr size_t kMostColumns = 40;

Words words_for(Sampler::Filter) { return {"nearest", "linear"}; }
Words words_for(Sampler::Reduction) { return {"average", "minimum", "maximum"}; }
Words words_for(Sampler::AddressMode) {
  return {"clamp-to-edge", "repeat", "mirror-repeat", "clamp-to-border", "mirror-once"};
}
Words words_for(Sampler::Compare) {
  return {"never", "less", "equal", "less-equal", "greater", "not-equal", "greater-equal", "always"};
}

/// Calls `visit(name, shorthand, member)` for each member. The shorthand sets several members at once.
template <typename AnySampler, typename Visit>
void for_each_member(AnySampler& sampler, const Visit& visit) {
  visit("magFilter", "filter", sampler.mag_filter);
  visit("minFilter", "filter", sampler.min_filter);
  visit("mipmapFilter", "filter", sampler.mipmap_filter);
  visit("addressModeU", "addressMode", sampler.address_modes[0]);
  visit("addressModeV", "addressMode", sampler.address_modes[1]);
  visit("addressModeW", "addressMode", sampler.address_modes[2]);
  visit("lodMinClamp", nullptr, sampler.lod_min_clamp);
  visit("lodMaxClamp", nullptr, sampler.lod_max_clamp);
  visit("compare", nullptr, sampler.compare);
  visit("borderColor", nullptr, sampler.border_color);
  visit("reduction", nullptr, sampler.reduction);
}

std::string describe(const Json& json) {
  if (json.is_structured())
    return json.is_array() ? "a list of " + counted(json.size(), "value") : "an object";
  return printable(json.dump(-1, ' ', false, Json::error_handler_t::replace), kMostColumns);
}

std::string in_camel_case(std::string_view key) {
  std::string name;
  for (size_t i = 0; i < key.size(); ++i) {
    const bool starts_word = key[i] == '_' && i + 1 < key.size();
    name += starts_word ? static_cast<char>(std::toupper(static_cast<unsigned char>(key[++i]))) : key[i];
  }
  return name;
}

template <typename Enum>
void read(const std::string& key, const Json& json, Enum& value) {
  const Words words = words_for(value);
  std::string word = json.is_string() ? json.get<std::string>() : "";
  std::ranges::replace(word, '_', '-');
  const auto found = std::ranges::find(words, word);
  if (found == words.end())
    refuse("a sampler's '{}' cannot be {}; {}", key, describe(json), offer_choices(word, words, "choices"));
  value = static_cast<Enum>(found - words.begin());
}

void read(const std::string& key, const Json& json, std::optional<Sampler::Compare>& value) {
  if (!json.is_null()) read(key, json, value.emplace());
}

void read(const std::string& key, const Json& json, float& value) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  if (!json.is_number()) refuse("a sampler's '{}' needs a number, not {}", key, describe(json));
  if (!std::isfinite(json.get<double>())) refuse("a sampler's '{}' must be finite", key);
  value = static_cast<float>(std::clamp(json.get<double>(), -kLargest, kLargest));
}

void read(const std::string& key, const Json& json, std::array<float, 4>& value) {
  if (!json.is_array() || json.size() != value.size())
    refuse("a sampler's '{}' needs a list of 4 numbers, not {}", key, describe(json));
  for (size_t i = 0; i < value.size(); ++i) read(key, json[i], value[i]);
}

template <typename Value>
Json written(const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return words_for(value)[static_cast<size_t>(value)];
  } else {
    return value;
  }
}

Json written(const std::optional<Sampler::Compare>& value) { return value ? written(*value) : Json(); }

Json all_members(const Sampler& sampler) {
  Json json;
  for_each_member(sampler,
                  [&](const char* name, const char*, const auto& value) { json[name] = written(value); });
  return json;
}

}  // namespace

std::string to_json(const Sampler& sampler) {
  Json json = all_members(sampler);
  for (const Json defaults = all_members({}); const auto& item : defaults.items()) {
    if (json[item.key()] == item.value()) json.erase(item.key());
  }
  return json.dump();
}

Sampler sampler_from_json(const Json& json) {
  if (!json.is_object())
    refuse(R"(expected a sampler such as {{"filter": "linear"}}, not {})", describe(json));
  Sampler sampler;
  Words known = {"filter", "addressMode"};
  for_each_member(sampler, [&](const char* name, const char*, const auto&) { known.emplace_back(name); });
  known.insert(known.end(), {"maxAnisotropy", "label"});

  std::map<std::string, std::string> keys;  // As they are typed, by name.
  for (const auto& item : json.items()) {
    const std::string name = in_camel_case(item.key());
    if (std::ranges::count(known, name) == 0) {
      refuse("a sampler has no member '{}'; {}", printable(item.key(), kMostColumns),
             offer_choices(name, known, "members"));
    }
    if (!keys.emplace(name, item.key()).second) refuse("a sampler's '{}' is given twice", name);
  }
  for_each_member(sampler, [&](const char* name, const char* shorthand, auto& value) {
    for (const char* wanted : {shorthand, name}) {
      if (const auto key = wanted ? keys.find(wanted) : keys.end(); key != keys.end())
        read(key->second, json[key->second], value);
    }
  });
  return sampler;
}

}  // namespace lanework::host
