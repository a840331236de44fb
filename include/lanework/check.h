// What the checker and the tracer report: plain data. docs/check.md gives the meaning of each word. More
// words may come, and the sentences may change. Lines and columns count from 1.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace lanework {

using Id = std::array<uint32_t, 3>;

/// One fault, with all its repeats from the same lines. The details are those of one occurrence.
struct Finding {
  struct Frame {
    std::string function;
    std::string file;
    uint32_t line = 0;
  };

  /// What one invocation did.
  struct Event {
    /// "read", "write", "atomic read", "atomic write", "operation" or "barrier".
    std::string action;
    std::string file;
    uint32_t line = 0;
    uint32_t column = 0;
    std::string element;  ///< Such as "tile[3][5]".
    Id invocation{};      ///< The global id.
    Id local_invocation{};
    Id workgroup{};
    std::vector<Frame> path;  ///< From the event's own function out to the entry point.
  };

  /// "race", "out-of-bounds" or "divergent-barrier", which are errors; "nan", "unwritten" or "uninitialized".
  std::string kind;
  bool is_error = false;
  std::string file;  ///< The module's name, unless HLSL's `#include` or `#line` gives another.
  uint32_t line = 0;
  uint32_t column = 0;
  std::string message;  ///< One sentence.
  std::string hint;
  std::string text;  ///< The whole finding with its source lines, fit to show to a user.
  std::string variable;
  std::string element;
  uint64_t count = 0;            ///< Of occurrences; for "unwritten", of elements.
  std::vector<Id> invocations;   ///< The first few in which it occurred.
  std::vector<Event> events;     ///< The one at `line`, and for a race the other.
  bool same_value = false;       ///< Of a race: each time, both wrote the same value.
  std::optional<int64_t> index;  ///< Of "out-of-bounds".
  std::optional<uint64_t> length;
};

struct CheckReport {
  std::vector<Finding> findings;  ///< Errors first, and otherwise as they were found.
  uint64_t omitted = 0;           ///< Further findings, past the most that are kept of a kind.
  bool finished = true;           ///< False if the check timed out or was stopped.
  uint64_t workgroups = 0;        ///< How many ran to their end.

  bool has_errors() const { return !findings.empty() && findings.front().is_error; }
};

/// One execution of a line of the source.
struct TraceLine {
  struct Value {
    /// "value" of a `let` or a parameter, "write", "read", "condition", "call" or "return".
    std::string kind;
    std::string name;             ///< Such as "sum", "tile[3]" or "i < n".
    std::string text;             ///< Such as "(1.0, 2.5)". A large value is cut short.
    std::vector<double> scalars;  ///< Those of the text, which alone is exact for an integer past 2^53.
  };

  std::string file;
  uint32_t line = 0;
  std::string function;
  uint32_t depth = 0;  ///< Of calls.
  std::vector<Value> values;
  std::string text;  ///< The line's number, source and values, fit to show to a user.
};

}  // namespace lanework
