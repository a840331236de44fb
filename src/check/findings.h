#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string_view>

#include "base/diagnostic.h"
#include "lanework/check.h"

namespace lanework::check {

/// The kinds before Nan are errors; the rest are warnings.
enum class Kind : uint8_t {
  Race,
  OutOfBounds,
  DivergentBarrier,
  FalseAssumption,
  Assertion,
  Nan,
  Unwritten,
  Uninitialized
};

/// Describes one occurrence of a finding. Its kind, position, counts and text are filled in later.
struct Description {
  Finding finding;
  Span span;
  std::vector<Label> labels;
  std::vector<std::string> notes;  ///< Printed after the notes on the events.
};

/// Collects findings and merges their repeats into a short report.
class Findings {
 public:
  /// Occurrences with equal keys are repeats.
  struct Key {
    Kind kind;
    uint32_t line = 0;
    uint32_t detail = 0;  ///< For a race, the other line; for out-of-bounds, the position of the bad index.
    std::string_view variable;

    auto operator<=>(const Key&) const = default;
  };

  struct Entry {
    Kind kind;
    std::optional<Description> description;
    uint64_t count = 0;
    std::vector<Id> invocations;
  };

  /// Counts occurrences and returns their entry, for the caller to describe. Returns null if the limit on
  /// findings of this kind has been reached.
  Entry* count(const Key& key, std::optional<Id> invocation, uint64_t occurrences = 1);

  /// Counts one occurrence, and calls `describe` if it is the first.
  template <typename Describe>
  void add(const Key& key, Id invocation, Describe describe) {
    if (Entry* entry = count(key, invocation); entry && !entry->description) entry->description = describe();
  }

  /// `are_blocks` says that the invocations are the blocks of a tile kernel.
  CheckReport report(const Source& source, bool are_blocks = false) &&;

 private:
  std::deque<Entry> entries_;
  std::map<Key, Entry*> by_key_;
  std::map<Kind, uint32_t> kept_;
};

}  // namespace lanework::check
