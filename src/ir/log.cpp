#include "ir/log.h"

#include <fmt/printf.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/fault.h"
#include "base/wording.h"

namespace lanework::ir {
namespace {

constexpr uint32_t kWordsForPrints = 1 << 20;
constexpr std::string_view kFloatConversions = "aAeEfFgG";
constexpr std::string_view kUnsignedConversions = "ouxX";

std::string format_element(const Message::Field& field, Bits bits) {
  const Scalar scalar = field.type->scalar;
  if (kFloatConversions.find(field.format.back()) != std::string_view::npos)
    return fmt::sprintf(field.format, to_double(scalar, bits));
  if (kUnsignedConversions.find(field.format.back()) != std::string_view::npos)
    return fmt::sprintf(field.format, bits);
  return fmt::sprintf(field.format, static_cast<int64_t>(to_integer(scalar, bits)));
}

/// Writes a tile as nested lists, and returns the words that follow its elements.
std::span<const uint64_t> format_tile(const Message::Field& field, size_t axis,
                                      std::span<const uint64_t> words, std::string& text) {
  if (axis == field.type->shape.size()) {
    text += format_element(field, words[0]);
    return words.subspan(1);
  }
  for (uint32_t i = 0; i < field.type->shape[axis]; ++i)
    words = format_tile(field, axis + 1, words, text += i == 0 ? "[" : ", ");
  text += ']';
  return words;
}

void check_field(const Message::Field& field, Span span) {
  constexpr size_t kMostDigits = 3;
  size_t digits = 0;
  bool is_valid = true;
  for (const char letter : field.format) {
    digits = letter >= '0' && letter <= '9' ? digits + 1 : 0;
    is_valid &= digits <= kMostDigits;
  }
  try {
    if (is_valid && !format_element(field, 1).empty()) return;
  } catch (const fmt::format_error&) {  // NOLINT(bugprone-empty-catch)
  }
  throw Fault(span, "'{}' is no format for numbers", field.format);
}

}  // namespace

uint64_t Message::words() const {
  uint64_t count = Log::kHeaderWords;
  for (const Field& field : fields) count += field.type->scalars;
  return count;
}

Message parse_format(std::string_view format, std::span<const Type* const> types, Span span) {
  Message message{.span = span};
  for (size_t at = 0; at < format.size(); ++at) {
    if (format[at] != '%' || format.substr(at).starts_with("%%")) {
      message.text += format[at];
      at += format[at] == '%' ? 1 : 0;
      continue;
    }
    const size_t end = std::min(format.find_first_not_of("#+-. 0123456789hl", at + 1), format.size());
    message.fields.push_back({std::exchange(message.text, {}), std::string(format.substr(at, end + 1 - at))});
    at = end;
  }
  if (message.fields.size() != types.size()) {
    throw Fault(span, "the format takes {}, but is given {}", counted(message.fields.size(), "operand"),
                types.size());
  }
  for (size_t i = 0; i < types.size(); ++i) {
    message.fields[i].type = types[i];
    check_field(message.fields[i], span);
  }
  return message;
}

std::string Log::Failure::description() const {
  return fmt::format("an assertion failed{}{}{}", element != 0 ? fmt::format(" at element {}", element) : "",
                     message->text.empty() ? "" : ": ", message->text);
}

uint32_t Log::words() const {
  return first_record() + (std::ranges::all_of(messages, &Message::is_assertion) ? 0 : kWordsForPrints);
}

std::string Log::printed(std::span<const uint64_t> contents) const {
  std::map<uint64_t, std::string> by_block;
  std::span<const uint64_t> rest = contents.subspan(first_record());
  const bool has_overflowed = contents[0] > rest.size();
  while (!rest.empty() && rest[0] != 0) {
    const Message& message = messages[rest[0] - 1];
    std::string& text = by_block[rest[1]];
    rest = rest.subspan(kHeaderWords);
    for (const Message::Field& field : message.fields)
      rest = format_tile(field, 0, rest, text += field.before);
    text += message.text;
  }
  std::string all;
  for (const auto& [block, text] : by_block) all += text;
  if (has_overflowed)
    all += fmt::format("\nlanework: the latest prints are lost, since a dispatch has {} MiB for them\n",
                       kWordsForPrints * sizeof(uint64_t) >> 20);
  return all;
}

std::vector<Log::Failure> Log::failures(std::span<const uint64_t> contents) const {
  std::vector<Failure> found;
  for (size_t i = 0; i < messages.size(); ++i) {
    if (const uint64_t place = ~contents[1 + i]; contents[1 + i] != 0)
      found.push_back(
          {&messages[i], place >> kElementBits, static_cast<uint32_t>(place % (1U << kElementBits))});
  }
  return found;
}

}  // namespace lanework::ir
