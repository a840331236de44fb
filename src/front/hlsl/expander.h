#pragma once

#include <deque>
#include <functional>
#include <unordered_map>
#include <vector>

#include "front/hlsl/macro.h"

namespace lanework::hlsl {

/// What all the expanders of one source share.
struct Macros {
  std::unordered_map<std::string_view, Macro*> defined;
  /// Even those since undefined, which a directive among a macro's own arguments can bring about.
  std::deque<Macro> all;
  /// The present text of `__LINE__` and its like, which are defined as null.
  std::function<std::string(std::string_view name)> spell_builtin;
  Spellings& spellings;
  std::vector<Provenance::MacroUse>& uses;
  uint64_t copied_bytes = 0;
  uint32_t depth = 0;  ///< Of arguments within arguments.
};

/// A stream of tokens with its macros expanded, by C's rules.
class Expander {
 public:
  using Input = std::function<Lexeme()>;

  Expander(Macros& macros, Input input) : macros_(macros), input_(std::move(input)) {}

  Lexeme next();
  Lexeme next_unexpanded();

 private:
  using Tokens = std::vector<Lexeme>;

  /// Tokens that come before the rest of the input. Their macro is not expanded until they have all gone.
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
