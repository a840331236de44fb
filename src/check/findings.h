#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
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
  Uninitialized,
  OrderDependent,
};

constexpr std::array<std::string_view, 9> kKindNames{
    "race", "out-of-bounds", "divergent-barrier", "false-assumption", "assertion",
    "nan",  "unwritten",     "uninitialized",     "order-dependent"};

std::optional<Kind> kind_named(std::string_view name);
/// The message for a name that is not one of those.
std::string unknown_kind(std::string_view name);

/// How often a check reports its progress.
constexpr std::chrono::milliseconds kBetweenReports{100};

/// Describes one occurrence of a finding. Its kind, position, counts and text are filled in later.
struct Description {
  Finding finding;
  Span span;
  std::vector<Label> labels;
  std::vector<std::string> notes;  ///< Printed after the notes on the events.
};

/// Collects findings and merges their repeats.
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
    Key key;
    std::optional<Description> description;
    uint64_t count = 0;
    std::vector<Id> invocations;
  };

  /// It drops what has one of the `settled` keys.
  explicit Findings(const std::set<Key>& settled) : settled_(settled) {}

  /// Counts occurrences and returns their entry, for the caller to describe. Returns null if they are
  /// dropped.
  Entry* count(const Key& key, std::optional<Id> invocation, uint64_t occurrences = 1);

  /// Counts one occurrence, and calls `describe` if it is the first.
  template <typename Describe>
  void add(const Key& key, Id invocation, Describe describe) {
    if (Entry* entry = count(key, invocation); entry && !entry->description) entry->description = describe();
  }

  /// In the order of discovery.
  const std::deque<Entry>& entries() const { return entries_; }

 private:
  const std::set<Key>& settled_;
  std::deque<Entry> entries_;
  std::map<Key, Entry*> by_key_;
};

struct Wording {
  bool are_blocks = false;  ///< Whether the invocations are the blocks of a tile kernel.
  bool is_count_partial = false;
};

/// Fills in a finding's kind, position, counts and text.
Finding finish(Findings::Entry entry, const Source& source, Wording wording);

}  // namespace lanework::check
