#pragma once

#include <deque>
#include <functional>
#include <unordered_map>
#include <vector>

#include "front/hlsl/macro.h"

namespace lanework::hlsl {

/// The macro table and other state that all the expanders of one source share.
struct Macros {
  std::unordered_map<std::string_view, Macro*> defined;
  /// Owns every macro, even after `#undef`: a directive inside a macro's arguments can undefine it while it
  /// is being expanded.
  std::deque<Macro> all;
  /// Returns the current text of a built-in macro such as `__LINE__`. These map to null in `defined`.
  std::function<std::string(std::string_view name)> spell_builtin;
  Spellings& spellings;
  std::vector<Provenance::MacroUse>& uses;
  uint64_t copied_bytes = 0;
  uint32_t depth = 0;  ///< The nesting depth of argument pre-expansion.
};

/// A token stream with macros expanded by C's rules. Instead of keeping hide sets, it disables a macro while
/// its replacement is rescanned and marks the tokens that name it, as GCC and Clang do.
class Expander {
 public:
  using Input = std::function<Lexeme()>;

  Expander(Macros& macros, Input input) : macros_(macros), input_(std::move(input)) {}

  Lexeme next();
  Lexeme next_unexpanded();

 private:
  using Tokens = std::vector<Lexeme>;

  /// Tokens to rescan before the rest of the input. `macro`, if any, is disabled until all are consumed.
  struct Pending {
    Macro* macro;
    Tokens tokens;
    size_t taken = 0;
  };

  struct Call {
    const Macro& macro;
    Span span;
    std::vector<Tokens> arguments;
  };

  bool begin_expansion(Macro& macro, const Lexeme& name);
  void collect_arguments(Call& call);
  Tokens substitute(const Call& call);
  Tokens expand_argument(const Tokens& argument, Span use);
  Lexeme quote(const Tokens& argument, Span use);
  Lexeme paste(const Lexeme& left, const Lexeme& right, Span use);
  Lexeme builtin(const Lexeme& name);
  void charge(size_t bytes, Span use);

  Macros& macros_;
  Input input_;
  std::vector<Pending> pending_;
};

}  // namespace lanework::hlsl
