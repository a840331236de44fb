#include "packed_trace.h"

#include "records.h"

namespace lanework::python {

void PackedTrace::add(const TraceLine& line) {
  std::string bytes;
  const auto put = [&](auto number) { bytes.append(reinterpret_cast<const char*>(&number), sizeof number); };
  const auto put_word = [&](const std::string& word) {
    const auto [entry, is_new] = numbers_.try_emplace(word, words_.size());
    if (is_new) words_.push_back(word);
    put(entry->second);
  };
  const auto put_text = [&](const std::string& text) {
    put(static_cast<uint32_t>(text.size()));
    bytes += text;
  };
  put_word(line.file);
  put(line.line);
  put_word(line.function);
  put(line.depth);
  put_text(line.text);
  for (const TraceLine::Value& value : line.values) {
    put_word(value.kind);
    put_word(value.name);
    put_text(value.text);
    put(static_cast<uint32_t>(value.scalars.size()));
    for (const double scalar : value.scalars) put(scalar);
  }
  lines_.emplace_back(bytes);  // Copying rather than moving drops the spare capacity.
}

TraceLine PackedTrace::unpack(std::string_view bytes) const {
  const auto take = [&](auto number) {
    bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
    bytes.remove_prefix(sizeof number);
    return number;
  };
  const auto word = [&] { return words_[take(0U)]; };
  const auto text = [&] {
    const uint32_t size = take(0U);
    return std::string(std::exchange(bytes, bytes.substr(size)).substr(0, size));
  };
  TraceLine line{.file = word(), .line = take(0U), .function = word(), .depth = take(0U), .text = text()};
  while (!bytes.empty()) {
    TraceLine::Value& value = line.values.emplace_back(TraceLine::Value{word(), word(), text()});
    value.scalars.resize(take(0U));
    for (double& scalar : value.scalars) scalar = take(0.0);
  }
  return line;
}

nb::object PackedTrace::field(size_t index, std::string_view name) const {
  const TraceLine line = unpack(lines_.at(index));
  if (name == "values") return tuple_of(line.values);
  if (name == "line" || name == "depth") return nb::int_(name == "line" ? line.line : line.depth);
  return as_text(name == "file" ? line.file : name == "function" ? line.function : line.text);
}

}  // namespace lanework::python
