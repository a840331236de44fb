#include "front/tile_ir/listing.h"

#include <algorithm>

namespace lanework::tile_ir {
namespace {

constexpr size_t kLongestSummary = 80;

struct Line {
  std::string text;
  bool is_quoted = false;
  uint32_t begin = 0;
};

/// Whether an operation is too common to tell a reader which line is meant.
bool is_filler(Opcode opcode) {
  return opcode == Opcode::Constant || opcode == Opcode::Assume || opcode == Opcode::Reshape ||
         opcode == Opcode::Broadcast || opcode == Opcode::MakeToken || opcode == Opcode::JoinTokens;
}

class Lister {
 public:
  Lister(const std::string& name, const std::map<std::string, std::string>& files) : name_(name) {
    for (const auto& [file, text] : files) files_.try_emplace(file, file, text);
  }

  void add(Location& location, std::string_view word, bool is_telling) {
    ++position_;
    if (location.file.empty()) location = {name_, position_};
    const auto [entry, is_new] = lines_.try_emplace({location.file, location.line});
    Line& line = entry->second;
    const auto file = files_.find(location.file);
    if (is_new && file != files_.end() && location.line - 1 < file->second.line_count()) {
      line = {std::string(file->second.text(file->second.line(location.line))), true};
    } else if (is_new || (!line.is_quoted && is_telling && line.text.size() < kLongestSummary &&
                          line.text.find(word) == std::string::npos)) {
      line.text.append(line.text.empty() ? "" : ", ").append(word);
    }
  }

  std::shared_ptr<const Source> finish() {
    std::string text;
    Provenance provenance{.files = {name_}};
    for (auto& [place, line] : lines_) {
      const auto& [file, number] = place;
      if (file != name_ && file != provenance.files.back()) provenance.files.emplace_back(file);
      line.begin = text.size();
      provenance.stretches.push_back(
          {line.begin, file == name_ ? 0 : static_cast<uint32_t>(provenance.files.size() - 1), number});
      if (line.text.empty()) line.text += ' ';
      text.append(line.text).append("\n");
    }
    if (lines_.empty()) provenance.stretches.emplace_back();
    provenance.own_bytes = text.size();
    return std::make_shared<Source>(std::move(text), std::move(provenance));
  }

  Span span_of(const Location& location) const {
    const Line& line = lines_.at({location.file, location.line});
    const auto length = static_cast<uint32_t>(line.text.size());
    const uint32_t start = line.is_quoted && location.column < length ? location.column : 0;
    return {line.begin + start, line.begin + length};
  }

 private:
  const std::string& name_;
  std::map<std::string, Source, std::less<>> files_;
  std::map<std::pair<std::string_view, uint32_t>, Line> lines_;
  uint32_t position_ = 0;
};

}  // namespace

std::shared_ptr<const Source> make_listing(Bytecode& bytecode, const std::string& name,
                                           const std::map<std::string, std::string>& files) {
  Lister lister(name, files);
  for (Function& entry : bytecode.entries) {
    lister.add(entry.location, "entry", true);
    walk(entry.body, [&](Operation& operation) {
      lister.add(operation.location, name_of(operation.opcode), !is_filler(operation.opcode));
    });
  }
  std::shared_ptr<const Source> source = lister.finish();
  for (Function& entry : bytecode.entries) {
    entry.span = lister.span_of(entry.location);
    walk(entry.body, [&](Operation& operation) { operation.span = lister.span_of(operation.location); });
  }
  return source;
}

}  // namespace lanework::tile_ir
