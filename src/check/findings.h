#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string_view>

#include "base/diagnostic.h"
#include "lanework/check.h"

namespace lanework::check {

/// The errors first.
enum class Kind : uint8_t { Race, OutOfBounds, DivergentBarrier, Nan, Unwritten, Uninitialized };

/// One occurrence of a fault, in words. The kind, the place, the counts and the text are filled in later.
struct Description {
  Finding finding;
  Span span;
  std::vector<Label> labels;
  std::vector<std::string> notes;  ///< After those that say who did what.
};

/// Folds the occurrences of faults into a short report.
class Findings {
 public:
  /// Occurrences with equal keys are repeats.
  struct Key {
    Kind kind;
    uint32_t line = 0;
    uint32_t detail = 0;  ///< A race's other line, or which of an element's indices is out of bounds.
    std::string_view variable;

    auto operator<=>(const Key&) const = default;
  };

  struct Entry {
    Kind kind;
    std::optional<Description> description;
    uint64_t count = 0;
    std::vector<Id> invocations;
  };

  /// Counts occurrences, and leaves it to the caller to describe one. Null if there are too many of the kind.
  Entry* count(const Key& key, std::optional<Id> invocation, uint64_t occurrences = 1);

  /// The same, where the first occurrence is the one to describe.
  template <typename Describe>
  void add(const Key& key, Id invocation, Describe describe) {
    if (Entry* entry = count(key, invocation); entry && !entry->description) entry->description = describe();
  }

  CheckReport report(const Source& source) &&;

 private:
  std::deque<Entry> entries_;
  std::map<Key, Entry*> by_key_;
  std::map<Kind, uint32_t> kept_;
};

}  // namespace lanework::check
