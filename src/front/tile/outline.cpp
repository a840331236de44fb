#include "front/tile/outline.h"

#include <utility>

namespace lanework::tile {

// An operation in another file, such as a helper's, counts as the line that last ran in the kernel's file.
// That file is the one that called `from_tiles` or, if it records nothing, that of the first operation.
Span Outline::add(std::source_location where, std::string word) {
  const std::string_view file = where.file_name();
  const bool takes_over = file != last_.file_name() && file == caller_.file_name();
  for (size_t i = 0; takes_over && i < marks_.size(); ++i) marks_[i].line = caller_.line();
  if (takes_over || marks_.empty() || file == last_.file_name()) last_ = where;
  marks_.push_back({last_.line(), std::move(word)});
  return {static_cast<uint32_t>(marks_.size() - 1), static_cast<uint32_t>(marks_.size())};
}

void Outline::finish(ir::Module& module) const {
  std::map<uint32_t, std::string> lines;
  for (const auto& [line, word] : marks_) {
    std::string& words = lines[line];
    if (words.find(word) == std::string::npos) words += (words.empty() ? "" : ", ") + word;
  }
  std::string text;
  std::map<uint32_t, uint32_t> starts;
  uint32_t previous = 1;
  for (const auto& [line, words] : lines) {
    text.append(line - std::min(line, std::exchange(previous, line)), '\n');
    starts[line] = text.size();
    text += words;
  }
  module.source = std::make_shared<Source>(last_.file_name(), text + '\n');

  walk(module.entry().body, [&](ir::Inst& inst) {
    if (!inst.origin.span.known()) return;
    const auto& [line, word] = marks_[inst.origin.span.begin];
    const auto begin = static_cast<uint32_t>(starts[line] + lines[line].find(word));
    inst.origin.span = {begin, begin + static_cast<uint32_t>(word.size())};
    if (!module.entry().span.known()) module.entry().span = inst.origin.span;
  });
}

}  // namespace lanework::tile
