#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.h"
#include "base/wording.h"

namespace lanework {

using Names = std::vector<std::string_view>;

/// A CompileError that is built in one expression: `throw Fault(span, "...").label(other, "...")`. Words of
/// unreasonable length, such as a name of a thousand letters, are cut short.
struct Fault : CompileError {
  template <typename... Args>
  Fault(Span span, fmt::format_string<Args...> message, Args&&... args)
      : CompileError(span, clip(fmt::format(message, std::forward<Args>(args)...))) {}

  template <typename... Args>
  Fault&& label(Span span, fmt::format_string<Args...> text, Args&&... args) {
    diagnostic.labels.push_back({span, clip(fmt::format(text, std::forward<Args>(args)...))});
    return std::move(*this);
  }

  template <typename... Args>
  Fault&& note(fmt::format_string<Args...> text, Args&&... args) {
    diagnostic.notes.push_back(clip(fmt::format(text, std::forward<Args>(args)...)));
    return std::move(*this);
  }

  /// Adds "did you mean", if one of the known names is close to the word.
  Fault&& suggest(std::string_view word, const Names& known);
  /// Like `suggest`, but lists the choices if none is close.
  Fault&& offer(std::string_view word, const Names& choices);

  bool is_unsupported = false;  ///< Whether the source is valid, but needs what lanework lacks.

 private:
  static std::string clip(std::string_view text);
};

/// Joins names as "a, b or c".
std::string one_of(const Names& names);
/// Splits text at a separator and drops empty pieces.
Names split(std::string_view text, char separator = ' ');

/// Returns the error for exceeding the nesting limit. `what` is a plural, such as "statements".
Fault too_deep(Span span, std::string_view what);

/// A scope guard that increments a nesting depth, and throws if that would exceed the limit.
class Nested {
 public:
  Nested(uint32_t& depth, Span span, std::string_view what);
  Nested(const Nested&) = delete;
  ~Nested() { --depth_; }

 private:
  uint32_t& depth_;
};

}  // namespace lanework
