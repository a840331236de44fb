#include "check/findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "check/names.h"

namespace lanework::check {
namespace {

constexpr size_t kMostInvocations = 4;
constexpr size_t kMostFrames = 8;

void add_notes(const Finding::Event& event, std::string_view article, bool are_blocks,
               std::vector<std::string>& notes) {
  if (are_blocks)
    return notes.push_back(
        fmt::format("{} {} is by block {}", article, event.action, spell(event.workgroup)));
  notes.push_back(fmt::format("{} {} is by invocation {} (local {} in workgroup {})", article, event.action,
                              spell(event.invocation), spell(event.local_invocation),
                              spell(event.workgroup)));
  if (event.path.size() == 1) return;
  notes.back() += fmt::format("\n        in {}()", event.path[0].function);
  for (size_t i = 1; i < event.path.size(); ++i) {
    if (i < kMostFrames || i + 1 == event.path.size()) {
      const auto& [function, file, line] = event.path[i];
      notes.back() += fmt::format("\n        called from {}(), {}{}", function,
                                  file == event.file ? "line " : file + ":", line);
    } else if (i == kMostFrames) {
      notes.back() += "\n        ...";
    }
  }
}

std::string repeats_of(const Finding& finding, Wording wording) {
  std::string text = fmt::format(
      "this happened {}{} times, in {}{}", wording.is_count_partial ? "at least " : "", finding.count,
      wording.are_blocks ? "block" : "invocation", finding.invocations.size() > 1 ? "s" : "");
  for (size_t i = 0; i < finding.invocations.size(); ++i)
    text += (i == 0 ? " " : "; ") + spell(finding.invocations[i]);
  return finding.invocations.size() == kMostInvocations && finding.count > kMostInvocations ? text + "; ..."
                                                                                            : text;
}

}  // namespace

std::optional<Kind> kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kKindNames, name);
  return found == kKindNames.end() ? std::nullopt
                                   : std::optional(static_cast<Kind>(found - kKindNames.begin()));
}

std::string unknown_kind(std::string_view name) {
  return fmt::format("unknown kind of finding '{}'; {}", name,
                     offer_choices(name, {kKindNames.begin(), kKindNames.end()}, "kinds"));
}

Finding finish(Findings::Entry entry, const Source& source, Wording wording) {
  auto& [finding, span, labels, notes] = *entry.description;
  const Position position = source.position(span.begin);
  finding.kind = kKindNames[static_cast<size_t>(entry.key.kind)];
  finding.is_error = entry.key.kind < Kind::Nan;
  finding.file = position.file;
  finding.line = position.line;
  finding.column = position.column;
  finding.count = entry.count;
  finding.is_count_partial = wording.is_count_partial;
  finding.invocations = std::move(entry.invocations);

  Diagnostic diagnostic{finding.is_error ? Severity::Error : Severity::Warning, span,
                        fmt::format("{} [{}]", finding.message, finding.kind), std::move(labels)};
  for (const Finding::Event& event : finding.events) {
    const bool is_twin = &event != finding.events.data() && event.action == finding.events[0].action;
    if (entry.key.kind != Kind::OrderDependent)
      add_notes(event, is_twin ? "the other" : "the", wording.are_blocks, diagnostic.notes);
  }
  diagnostic.notes.insert(diagnostic.notes.end(), notes.begin(), notes.end());
  if (finding.count > 1 && !finding.invocations.empty())
    diagnostic.notes.push_back(repeats_of(finding, wording));
  finding.text = render(diagnostic, source) + "\nhint: " + finding.hint;
  return std::move(finding);
}

Findings::Entry* Findings::count(const Key& key, std::optional<Id> invocation, uint64_t occurrences) {
  const auto [found, is_new] = by_key_.try_emplace(key);
  Entry*& entry = found->second;
  if (is_new && !settled_.contains(key)) entry = &entries_.emplace_back(Entry{key});
  if (!entry) return nullptr;
  entry->count += occurrences;
  std::vector<Id>& known = entry->invocations;
  if (invocation && known.size() < kMostInvocations && std::ranges::find(known, *invocation) == known.end())
    known.push_back(*invocation);
  return entry;
}

}  // namespace lanework::check
