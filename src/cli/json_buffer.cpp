#include "cli/json_buffer.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "base/wording.h"
#include "cli/buffer_stream.h"
#include "cli/layout.h"
#include "cli/report.h"

namespace lanework::cli {
namespace {

using Json = nlohmann::json;

/// Python writes NaN and Infinity bare, and so does --print; JSON allows them only in strings.
std::string quote_non_finite(std::string_view text) {
  constexpr std::array<std::string_view, 3> kWords = {"NaN", "Infinity", "-Infinity"};
  std::string quoted;
  bool in_string = false;
  while (!text.empty()) {
    const auto* word = std::ranges::find_if(kWords, [&](std::string_view w) { return text.starts_with(w); });
    size_t size = in_string && text.front() == '\\' ? std::min<size_t>(2, text.size()) : 1;
    if (!in_string && word != kWords.end()) {
      size = word->size();
      quoted += fmt::format("\"{}\"", *word);
    } else {
      in_string ^= text.front() == '"';
      quoted += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return quoted;
}

/// A first pass for what the library's tree builder lets by: it keeps the last of two values with one key.
struct DuplicateKeyFinder : nlohmann::json_sax<Json> {
  std::vector<std::set<std::string>> objects;

  bool start_object(size_t) override { return objects.emplace_back(), true; }
  bool end_object() override { return objects.pop_back(), true; }
  bool key(std::string& name) override {
    if (!objects.back().insert(name).second) refuse("the member '{}' is given twice", name);
    return true;
  }
  bool parse_error(size_t, const std::string&, const Json::exception& error) override {
    constexpr size_t kLongestMessage = 200;
    const std::string_view message = error.what();
    refuse("invalid JSON: {}", message.substr(message.find("] ") + 2, kLongestMessage));
  }

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const std::string&) override { return true; }
  bool string(std::string&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool start_array(size_t) override { return true; }
  bool end_array() override { return true; }
};

Json parse(std::string_view text) {
  constexpr bool kIgnoreComments = true;
  const std::string quoted = quote_non_finite(text);
  DuplicateKeyFinder finder;
  Json::sax_parse(quoted, &finder, Json::input_format_t::json, true, kIgnoreComments);
  return Json::parse(quoted, nullptr, true, kIgnoreComments);
}

std::string describe(const Json& value) {
  constexpr size_t kLongest = 40;
  if (value.is_array()) return "a list of " + counted(value.size(), "value");
  if (value.is_object()) return "an object";
  const std::string text = value.dump();
  return text.size() <= kLongest ? text : "a long string";
}

std::optional<double> non_finite(std::string word) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (word == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (word == "inf" || word == "infinity") return kInfinity;
  if (word == "-inf" || word == "-infinity") return -kInfinity;
  return std::nullopt;
}

bool fits(ScalarType scalar, double number) {
  if (is_float(scalar)) {
    std::array<std::byte, 4> bytes{};
    store_scalar(scalar, number, bytes.data());
    return std::isfinite(load_scalar(scalar, bytes.data()));
  }
  const double values = std::exp2(8 * size_of(scalar));
  const double lowest = is_signed(scalar) ? -values / 2 : 0;
  return number == std::trunc(number) && number >= lowest && number < lowest + values;
}

/// Whether a list gives nested arrays, vectors or matrices as one run of scalars.
bool is_flat(const Json& list, const Type& type) {
  return type.element->element && !is_struct(*grid_of(type, 1).cell) && !list.empty() &&
         list.front().is_primitive();
}

/// The length of the run-time sized array, if the value has the right form; the writer says what is wrong
/// otherwise.
uint64_t length_of(const Json& value, const Type& type) {
  const uint64_t least = length_in(type, type.size);
  const auto tail = tail_of(type);
  if (!tail) return 0;
  const Json* list = &value;
  if (value.is_object() && is_struct(type) && value.contains(type.members.back().name)) {
    list = &value[type.members.back().name];
  }
  if (!list->is_array() || (list == &value && &unwrap(type) != tail->array)) return least;
  const uint64_t per_element = is_flat(*list, *tail->array) ? grid_of(*tail->array->element, 0).cells : 1;
  return (list->size() + per_element - 1) / per_element;
}

class JsonWriter {
 public:
  JsonWriter(BufferWriter& writer, uint64_t length) : writer_(writer), length_(length) {}

  void write(const Json& value, const Type& type, uint64_t offset) {
    if (type.element) return write_list(value, type, offset);
    if (!is_struct(type)) return write_scalar(value, type.scalar, offset);
    if (type.members.size() == 1 && !value.is_object())
      return write(value, *type.members.front().type, offset);
    write_struct(value, type, offset);
  }

 private:
  struct Step {
    std::string_view member;
    uint64_t index = 0;
  };

  [[noreturn]] void fail(const std::string& message) const {
    std::string place;
    for (const Step& step : path_) {
      place += step.member.empty() ? fmt::format("[{}]", step.index)
                                   : fmt::format("{}{}", place.empty() ? "" : ".", step.member);
    }
    refuse("{}{}", place.empty() ? "" : "at " + place + ": ", message);
  }

  void write_scalar(const Json& value, ScalarType scalar, uint64_t offset) {
    if (value.is_string() && is_float(scalar)) {
      if (const auto number = non_finite(value.get<std::string>()))
        return writer_.put(offset, scalar, *number);
    }
    if (value.is_boolean() && scalar == ScalarType::Bool)
      return writer_.put(offset, scalar, value.get<bool>() ? 1 : 0);
    if (!value.is_number())
      fail(fmt::format("expected a number for {}, not {}", name_of(scalar), describe(value)));
    if (!fits(scalar, value.get<double>()))
      fail(fmt::format("{} cannot hold {}", name_of(scalar), describe(value)));
    writer_.put(offset, scalar, value.get<double>());
  }

  void write_list(const Json& value, const Type& type, uint64_t offset) {
    if (!value.is_array()) fail(fmt::format("expected a list for {}, not {}", type.name, describe(value)));
    const bool flat = is_flat(value, type);
    const uint64_t count = flat ? grid_of(type, length_).cells : count_of(type, length_);
    if (value.size() != count) {
      fail(fmt::format("expected a list of {} for {}, not {}", counted(count, "value"), type.name,
                       value.size()));
    }
    path_.emplace_back();
    if (flat) {
      const auto write_next = [&](uint64_t at, ScalarType scalar) {
        write_scalar(value[path_.back().index], scalar, at);
        ++path_.back().index;
      };
      for_each_scalar(type, length_, write_next, offset);
    } else {
      for (uint64_t i = 0; i < count; path_.back().index = ++i)
        write(value[i], *type.element, offset + i * type.stride);
    }
    path_.pop_back();
  }

  void write_struct(const Json& value, const Type& type, uint64_t offset) {
    const auto absent = [&](const Type::Member& member) { return !value.contains(member.name); };
    if (value.size() != type.members.size() || std::ranges::any_of(type.members, absent))
      explain_members(value, type);
    for (const Type::Member& member : type.members) {
      path_.push_back({.member = member.name});
      write(value[member.name], *member.type, offset + member.offset);
      path_.pop_back();
    }
  }

  [[noreturn]] void explain_members(const Json& value, const Type& type) const {
    std::vector<std::string> names = names_of(type.members);
    if (!value.is_object()) {
      fail(fmt::format("expected an object with {} for {}, not {}", quoted_list(names), type.name,
                       describe(value)));
    }
    for (const auto& item : value.items()) {
      if (std::ranges::find(names, item.key()) != names.end()) continue;
      fail(fmt::format("{} has no member '{}'; {}", type.name, item.key(),
                       offer_choices(item.key(), names, "members")));
    }
    std::erase_if(names, [&](const std::string& name) { return value.contains(name); });
    fail(fmt::format("{} also needs {}", type.name, quoted_list(names)));
  }

  BufferWriter& writer_;
  uint64_t length_;
  std::vector<Step> path_;
};

}  // namespace

Buffer load_json(std::string_view text, const Type& type, const Device& device) {
  const Json value = parse(text);
  const uint64_t length = length_of(value, type);
  BufferWriter writer(device, size_for_length(type, length));
  JsonWriter(writer, length).write(value, type, 0);
  return writer.finish();
}

}  // namespace lanework::cli
