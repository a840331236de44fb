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
#include "cli/report.h"
#include "cli/texel_array.h"
#include "host/nested_value.h"
#include "host/texture_array.h"

namespace lanework::cli {
namespace {

using Json = nlohmann::json;

/// Quotes bare NaN and Infinity. Python and --print write them unquoted, but JSON does not allow that.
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

/// A SAX pass that rejects duplicate keys, of which the library's DOM parser silently keeps the last.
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

std::optional<double> non_finite(std::string word) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (word == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (word == "inf" || word == "infinity") return kInfinity;
  if (word == "-inf" || word == "-infinity") return -kInfinity;
  return std::nullopt;
}

class JsonNode {
 public:
  static constexpr std::string_view kRecord = "an object";

  explicit JsonNode(const Json& json) : json_(&json) {}

  bool is_list() const { return json_->is_array(); }
  bool is_record() const { return json_->is_object(); }
  uint64_t size() const { return json_->size(); }
  JsonNode at(uint64_t index) const { return JsonNode((*json_)[index]); }

  std::optional<JsonNode> find(const std::string& name) const {
    const auto found = json_->find(name);
    return found == json_->end() ? std::nullopt : std::optional(JsonNode(*found));
  }

  std::vector<std::string> keys() const {
    std::vector<std::string> names;
    for (const auto& item : json_->items()) names.push_back(item.key());
    return names;
  }

  std::optional<host::Number> number(Scalar wanted) const {
    if (json_->is_boolean() && wanted == Scalar::Bool)
      return host::Number{.whole = json_->get<bool>() ? 1 : 0};
    if (json_->is_string() && is_float(wanted)) {
      if (const std::optional<double> special = non_finite(json_->get<std::string>()))
        return host::Number{*special};
    }
    if (!json_->is_number()) return std::nullopt;
    const auto real = json_->get<double>();
    if (json_->is_number_unsigned()) return host::Number{real, json_->get<uint64_t>()};
    if (json_->is_number_integer()) return host::Number{real, json_->get<int64_t>()};
    // JSON has one kind of number, so 3.0 is 3. From 2^53 on, the digits may have been rounded.
    const bool is_whole = real == std::trunc(real) && std::abs(real) < 0x1p53;
    return host::Number{real, is_whole ? std::optional(static_cast<Integer>(real)) : std::nullopt};
  }

  std::string describe() const {
    constexpr size_t kLongest = 40;
    if (is_list()) return "a list of " + counted(size(), "value");
    if (is_record()) return std::string(kRecord);
    const std::string text = json_->dump();
    return text.size() <= kLongest ? text : "a long string";
  }

 private:
  const Json* json_;
};

}  // namespace

Json parse_json(std::string_view text) {
  constexpr bool kIgnoreComments = true;
  const std::string quoted = quote_non_finite(text);
  DuplicateKeyFinder finder;
  Json::sax_parse(quoted, &finder, Json::input_format_t::json, true, kIgnoreComments);
  return Json::parse(quoted, nullptr, true, kIgnoreComments);
}

Buffer load_json(const Json& value, const Type& type, const Device& device) {
  host::Packer packer(JsonNode(value), type);
  BufferWriter writer(device, packer.size());
  packer.run([&](uint64_t offset, uint32_t size) { return writer.at(offset, size); });
  return writer.finish();
}

Texture load_json_texture(const Json& value, const Binding& binding, std::string_view format,
                          const Device& device) {
  constexpr size_t kMostAxes = 5;
  const TextureType& type = binding.texture.value();  // NOLINT(bugprone-unchecked-optional-access)
  if (format.empty() && type.requires_format) format = type.format;
  host::ArrayType array{
      .dtype = host::Dtype::of(format.empty() ? type.scalar : host::stored_scalar(texel_format(format)))};
  for (const Json* list = &value; list->is_array() && !list->empty() && array.shape.size() < kMostAxes;
       list = &list->front()) {
    array.shape.push_back(list->size());
  }
  const TextureShape shape = host::texture_shape_of(array, binding, format);
  return {load_json(value, texel_array_type(shape, type.dimension, array.shape.size()), device), shape};
}

}  // namespace lanework::cli
