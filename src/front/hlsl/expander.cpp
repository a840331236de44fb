#include "front/hlsl/expander.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/diagnostic.h"
#include "base/limits.h"
#include "base/wording.h"

namespace lanework::hlsl {

Lexeme Expander::next_unexpanded() {
  for (; !pending_.empty(); pending_.pop_back()) {
    auto& [macro, tokens, taken] = pending_.back();
    if (taken < tokens.size()) {
      Lexeme token = tokens[taken++];
      if (const auto found = macros_.defined.find(token.text); found != macros_.defined.end())
        token.is_painted |= found->second && found->second->is_expanding;
      return token;
    }
    if (macro) macro->is_expanding = false;
  }
  return input_();
}

Lexeme Expander::next() {
  while (true) {
    Lexeme token = next_unexpanded();
    if (!token.is_name() || token.is_painted) return token;
    const auto found = macros_.defined.find(token.text);
    if (found == macros_.defined.end()) return token;
    if (!found->second) return builtin(token);
    token.is_painted = found->second->is_expanding;
    if (token.is_painted || !begin_expansion(*found->second, token)) return token;
  }
}

/// Returns false, without expanding, if a function-like macro is not followed by `(`.
bool Expander::begin_expansion(Macro& macro, const Lexeme& name) {
  Call call{macro, name.span, {}};
  std::optional<size_t> use;
  if (macro.takes_arguments) {
    if (const Lexeme following = next_unexpanded(); following.text != "(") {
      pending_.push_back({nullptr, {following}});
      return false;
    }
  }
  // Record the use for diagnostics, unless the name came from another macro, whose use is already recorded.
  if (name.span.end - name.span.begin == name.text.size() &&
      (macros_.uses.empty() || macros_.uses.back().use.begin != name.span.begin)) {
    use = macros_.uses.size();
    macros_.uses.push_back({name.span, macro.name.span});
  }
  if (macro.takes_arguments) collect_arguments(call);
  if (use) macros_.uses[*use].use = call.span;

  Tokens tokens = substitute(call);
  if (!tokens.empty()) tokens.front().follows_blank = name.follows_blank;
  macro.is_expanding = true;
  pending_.push_back({&macro, std::move(tokens)});
  return true;
}

void Expander::collect_arguments(Call& call) {
  const Macro& macro = call.macro;
  std::vector<Tokens>& arguments = call.arguments;
  arguments.emplace_back();
  for (uint32_t depth = 0;;) {
    const Lexeme token = next_unexpanded();
    if (token.is_end())
      throw CompileError(call.span,
                         "the arguments of the macro " + describe(macro.name) + " are never closed");
    charge(token.text.size(), call.span);
    if (depth == 0 && token.text == ")") {
      call.span = join(call.span, token.span);
      break;
    }
    if (depth == 0 && token.text == "," && !(macro.is_variadic && arguments.size() == macro.parameters)) {
      arguments.emplace_back();
    } else {
      depth += (token.text == "(") - (token.text == ")");
      arguments.back().push_back(token);
    }
  }
  const uint32_t least = macro.parameters - macro.is_variadic;
  if (macro.parameters == 0 && arguments.size() == 1 && arguments[0].empty()) arguments.clear();
  if (arguments.size() < least || arguments.size() > macro.parameters) {
    throw CompileError(call.span, fmt::format("the macro {} takes {}{}, not {}", describe(macro.name),
                                              macro.is_variadic ? "at least " : "",
                                              counted(least, "argument"), arguments.size()));
  }
  arguments.resize(macro.parameters);
}

Expander::Tokens Expander::substitute(const Call& call) {
  const std::vector<Macro::Piece>& body = call.macro.body;
  std::vector<std::optional<Tokens>> expanded(call.arguments.size());
  Tokens result;
  // Where the current chain of `##` operands starts in `result`. Any of the operands may be empty.
  size_t chain_begin = 0;
  for (size_t i = 0; i < body.size(); ++i) {
    const Macro::Piece& piece = body[i];
    Lexeme single = piece.is_quoted ? quote(call.arguments[*piece.parameter], call.span) : piece.token;
    single.span = call.span;
    std::span<const Lexeme> tokens(&single, 1);
    if (piece.parameter && !piece.is_quoted) {
      const Tokens& argument = call.arguments[*piece.parameter];
      const bool is_pasted = piece.is_pasted_on || (i + 1 < body.size() && body[i + 1].is_pasted_on);
      std::optional<Tokens>& known = expanded[*piece.parameter];
      if (!is_pasted && !known) known = expand_argument(argument, call.span);
      tokens = is_pasted ? argument : *known;
    }
    if (tokens.empty()) charge(0, call.span);
    for (const Lexeme& token : tokens) charge(token.text.size(), call.span);

    if (!piece.is_pasted_on) chain_begin = result.size();
    const size_t first = result.size();
    const bool is_rest = call.macro.is_variadic && piece.parameter == call.macro.parameters - 1;
    if (first > chain_begin && is_rest && result.back().text == ",") {
      if (tokens.empty()) result.pop_back();  // GNU's `, ## __VA_ARGS__`.
    } else if (first > chain_begin && !tokens.empty()) {
      result.back() = paste(result.back(), tokens.front(), call.span);
      tokens = tokens.subspan(1);
    }
    result.insert(result.end(), tokens.begin(), tokens.end());
    if (first == chain_begin && !tokens.empty()) result[first].follows_blank = piece.token.follows_blank;
  }
  return result;
}

Expander::Tokens Expander::expand_argument(const Tokens& argument, Span use) {
  if (++macros_.depth > limits::kNesting)
    throw CompileError(use, fmt::format("macros are nested deeper than the limit of {}", limits::kNesting));
  auto unread = argument.begin();
  Expander inner(macros_, [&] { return unread == argument.end() ? Lexeme() : *unread++; });
  Tokens result;
  for (Lexeme token; !(token = inner.next()).is_end();) result.push_back(token);
  --macros_.depth;
  return result;
}

Lexeme Expander::quote(const Tokens& argument, Span use) {
  std::string text = "\"";
  for (const Lexeme& token : argument) {
    if (token.follows_blank && &token != argument.data()) text += ' ';
    for (const char c : token.text) {
      if (token.kind == TokenKind::String && (c == '"' || c == '\\')) text += '\\';
      text += c;
    }
  }
  return {{macros_.spellings.emplace_back(text + '"'), use, TokenKind::String}};
}

Lexeme Expander::paste(const Lexeme& left, const Lexeme& right, Span use) {
  charge(left.text.size(), use);
  std::optional<Lexeme> token = single_token(macros_.spellings.emplace_back(left.text).append(right.text));
  if (!token) {
    throw CompileError(
        use, fmt::format("'##' cannot make one token of {} and {}", describe(left), describe(right)));
  }
  token->span = use;
  token->follows_blank = left.follows_blank;
  return *token;
}

Lexeme Expander::builtin(const Lexeme& name) {
  Lexeme token = name;
  token.text = macros_.spellings.emplace_back(macros_.spell_builtin(name.text));
  token.kind = token.text.starts_with('"') ? TokenKind::String : TokenKind::Number;
  charge(token.text.size(), name.span);
  return token;
}

/// Charges one token, at its length plus one, against the expansion limit. All expansion work is charged
/// here, so the limit bounds both time and memory.
void Expander::charge(size_t bytes, Span use) {
  macros_.copied_bytes += bytes + 1;
  if (macros_.copied_bytes > limits::kMacroBytes) {
    throw CompileError(
        use, fmt::format("macros expand to more than the limit of {} MiB", limits::kMacroBytes >> 20));
  }
}

}  // namespace lanework::hlsl
