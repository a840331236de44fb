// Plain data types for the checker's and the tracer's reports. docs/check.md defines the string values. More
// values may be added, and message wording may change. Lines and columns count from 1.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace lanework {

using Id = std::array<uint32_t, 3>;

/// One problem in a kernel, merged with its repeats on the same lines. The details describe one occurrence.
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
    std::vector<Frame> path;  ///< The call stack, from the innermost function to the entry point.
  };

  enum class Acceptance : uint8_t { None, Comment, Baseline };

  /// "race", "out-of-bounds", "divergent-barrier", "false-assumption" or "assertion", which are errors;
  /// "nan", "unwritten", "uninitialized" or "order-dependent".
  std::string kind;
  bool is_error = false;
  std::string file;  ///< The module's name, unless HLSL's `#include` or `#line` gives another.
  uint32_t line = 0;
  uint32_t column = 0;
  std::string message;  ///< One sentence.
  std::string hint;
  std::string text;  ///< The whole finding with its source lines, formatted for display.
  std::string variable;
  std::string element;
  uint64_t count = 0;             ///< The number of occurrences; for "unwritten", the number of elements.
  bool is_count_partial = false;  ///< Whether the check stopped counting, so that there may be more.
  std::vector<Id> invocations;    ///< The first few invocations in which it occurred.
  std::vector<Event> events;      ///< The event at `line`; then a race's other access, or the other atomics.
  bool same_value = false;        ///< For a race: both writes stored the same value in every occurrence.
  std::optional<int64_t> index;   ///< Set for "out-of-bounds", as is `length`.
  std::optional<uint64_t> length;
  Acceptance acceptance = Acceptance::None;
  /// What a baseline knows it by, beside its kind: a variable, and the code of its one or two lines.
  struct Fingerprint {
    std::string variable;
    std::vector<std::string> code;
    uint32_t ordinal = 1;  ///< Its number among the kernel's findings that are alike in all those.
  } fingerprint;
};

struct CheckReport {
  std::vector<Finding> findings;    ///< Errors first, otherwise in order of discovery.
  uint64_t omitted = 0;             ///< The number of findings dropped by the limit on each kind.
  bool finished = true;             ///< False if the check timed out or was stopped.
  uint64_t workgroups = 0;          ///< The number of workgroups that ran to completion.
  std::vector<Finding> past_limit;  ///< Those that were omitted.
  std::vector<Finding> accepted;    ///< Those that a comment or the baseline accepts.
  std::string shader;               ///< The module's name.
  std::string entry;
  uint64_t text_hash = 0;  ///< Tells apart generated shaders that share a name.

  bool has_errors() const { return !findings.empty() && findings.front().is_error; }
};

/// One execution of a line of the source.
struct TraceLine {
  struct Value {
    /// "value" of a `let` or a parameter, "write", "read", "condition", "call" or "return".
    std::string kind;
    std::string name;             ///< Such as "sum", "tile[3]" or "i < n".
    std::string text;             ///< Such as "(1.0, 2.5)". A large value is cut short.
    std::vector<double> scalars;  ///< The numbers in `text`. Only `text` is exact for integers above 2^53.
  };

  std::string file;
  uint32_t line = 0;
  std::string function;
  uint32_t depth = 0;  ///< The call depth.
  std::vector<Value> values;
  std::string text;  ///< The line's number, source and values, formatted for display.
};

}  // namespace lanework
