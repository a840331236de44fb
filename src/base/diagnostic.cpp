#include "base/diagnostic.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanework {
namespace {

// A line longer than this is cut to an excerpt, which starts a little before the caret.
constexpr uint32_t kExcerptBytes = 120;
constexpr uint32_t kLeadBytes = 40;

std::string_view name_of(Severity severity) {
  switch (severity) {
    case Severity::Error: return "error";
    case Severity::Warning: return "warning";
    case Severity::Info: break;
  }
  return "info";
}

Span excerpt_of(const Source& source, Span line, uint32_t caret) {
  if (line.end - line.begin <= kExcerptBytes) return line;
  Span excerpt;
  excerpt.begin = caret - std::min(caret - line.begin, kLeadBytes);
  excerpt.end = std::min(line.end, excerpt.begin + kExcerptBytes);
  while (excerpt.begin < caret && !starts_code_point(source.text()[excerpt.begin])) ++excerpt.begin;
  while (excerpt.end > caret && excerpt.end < line.end && !starts_code_point(source.text()[excerpt.end])) {
    --excerpt.end;
  }
  return excerpt;
}

/// The line of a span, and under it a caret and an underline.
std::string quote(const Source& source, Span span) {
  const Span line = source.line(source.line_of(span.begin));
  const uint32_t number = source.position(line.begin).line;
  const uint32_t caret = std::min(span.begin, line.end);
  const Span excerpt = excerpt_of(source, line, caret);

  std::string text = excerpt.begin > line.begin ? "..." : "";
  std::string marks(text.size(), ' ');
  for (uint32_t at = excerpt.begin; at < excerpt.end; ++at) {
    const char byte = source.text()[at];
    const bool is_control = static_cast<unsigned char>(byte) < ' ' || byte == '\x7f';
    text += is_control ? ' ' : byte;
    if (at == caret) {
      marks += '^';
    } else if (starts_code_point(byte) && at < std::max(span.end, caret)) {
      marks += at < caret ? ' ' : '~';
    }
  }
  if (caret == excerpt.end) marks += '^';
  if (excerpt.end < line.end) text += "...";
  return fmt::format("\n{:>5} | {}\n{:>{}} | {}", number, text, "",
                     std::max<size_t>(5, std::to_string(number).size()), marks);
}

std::string paragraph(const Source& source, Span span, std::string_view kind, std::string_view message) {
  if (!span.known()) return fmt::format("{}: {}: {}", source.name(), kind, message);
  span.begin = std::min<size_t>(span.begin, source.text().size());
  const Position at = source.position(span.begin);
  return fmt::format("{}:{}:{}: {}: {}{}", at.file, at.line, at.column, kind, message, quote(source, span));
}

/// Returns notes on the macro expansion and the chain of `#include`s that a span came from.
std::string history_of(const Source& source, Span span) {
  constexpr int kMostInclusions = 8;
  std::string text;
  const std::vector<Provenance::MacroUse>& uses = source.provenance().macro_uses;
  const auto macro = std::ranges::find_if(
      uses, [&](const auto& other) { return other.use.begin == span.begin && other.use.end == span.end; });
  if (macro != uses.end())
    text += "\n" + paragraph(source, macro->name, "note", "in the expansion of this macro");
  for (int depth = 0; (span = source.stretch_at(span.begin).inclusion).known(); ++depth) {
    if (depth == kMostInclusions) return text + "\nnote: and so on";
    const Position at = source.position(span.begin);
    text += fmt::format("\nnote: included from {}:{}", at.file, at.line);
  }
  return text;
}

}  // namespace

std::string render(const Diagnostic& diagnostic, const Source& source) {
  std::string text = paragraph(source, diagnostic.span, name_of(diagnostic.severity), diagnostic.message);
  text += history_of(source, diagnostic.span);
  for (const Label& label : diagnostic.labels)
    text += "\n" + paragraph(source, label.span, "note", label.text);
  for (const std::string& note : diagnostic.notes) text += "\nnote: " + note;
  return text;
}

}  // namespace lanework
