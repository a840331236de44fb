#include "front/hlsl/preprocessor.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/file.h"
#include "base/limits.h"
#include "base/parse_number.h"
#include "base/wording.h"
#include "front/hlsl/condition.h"
#include "front/hlsl/expander.h"
#include "front/hlsl/files.h"
#include "front/hlsl/predeclared.h"
#include "front/hlsl/unity.h"
#include "lanework/error.h"

namespace lanework::hlsl {
namespace {

constexpr size_t kMostColumns = 200;

/// Returns the predefined and user-defined macros as a file of `#define` lines.
std::string definitions_of(std::map<std::string, std::string> defines) {
  defines.insert({{"__LANEWORK__", "1"},
                  {"__HLSL_VERSION", "2021"},
                  {"__HLSL_ENABLE_16_BIT", "1"},
                  {"__SHADER_TARGET_MAJOR", "6"},
                  {"__SHADER_TARGET_MINOR", "6"},
                  {"__SHADER_TARGET_STAGE", "5"},
                  {"__SHADER_STAGE_PIXEL", "0"},
                  {"__SHADER_STAGE_VERTEX", "1"},
                  {"__SHADER_STAGE_GEOMETRY", "2"},
                  {"__SHADER_STAGE_HULL", "3"},
                  {"__SHADER_STAGE_DOMAIN", "4"},
                  {"__SHADER_STAGE_COMPUTE", "5"},
                  {"__SHADER_STAGE_LIBRARY", "6"},
                  {"__SHADER_STAGE_MESH", "13"},
                  {"__SHADER_STAGE_AMPLIFICATION", "14"},
                  {"__hlsl_dx_compiler", "1"},
                  {"__DXC_VERSION_MAJOR", "1"},
                  {"__DXC_VERSION_MINOR", "8"},
                  {"__DXC_VERSION_RELEASE", "2505"},
                  {"__DXC_VERSION_COMMITS", "0"}});
  std::string text;
  for (const auto& [head, value] : defines) {
    const std::optional<Lexeme> name = single_token(std::string_view(head).substr(0, head.find('(')));
    if (!name || !name->is_name()) {
      throw Error(Error::Kind::InvalidCall,
                  fmt::format("cannot define '{}': it is not a name", printable(head, kMostColumns)));
    }
    const std::string line = fmt::format("#define {} {}", head, value);
    if (line.find_first_of("\r\n") != std::string::npos || line[line.find_last_not_of(" \t")] == '\\') {
      throw Error(Error::Kind::InvalidCall,
                  fmt::format("cannot define {}: its value must be one line", describe(*name)));
    }
    text += line + '\n';
  }
  return as_utf8(std::move(text));
}

CompileError stray(const Lexeme& token) {
  if (token.kind == TokenKind::String) return {token.span, "this quotation is never closed"};
  if (token.text == "\ufffd") return {token.span, "the source is not valid UTF-8"};
  if (token.text == "#") return {token.span, "unexpected '#'; a directive must start its line"};
  return {token.span, "unexpected " + describe(token)};
}

std::string_view unquoted(std::string_view text) { return text.substr(1, text.size() - 2); }

class Preprocessor {
 public:
  Preprocessor(const PreprocessorOptions& options, Preprocessed& result, Spellings& spellings)
      : options_(options),
        result_(result),
        files_(options, spellings),
        macros_{.spell_builtin = [this](std::string_view name) { return spell_builtin(name); },
                .spellings = spellings,
                .uses = provenance_.macro_uses} {}

  void run(std::string name, std::string text) {
    const std::string_view own = macros_.spellings.emplace_back(as_utf8(std::move(text)));
    provenance_.own_bytes = own.size();
    Defines given = options_.defines;
    if (extension_of(name) == ".compute") given.merge(unity_macros());
    const File main{.name = std::move(name), .text = own, .is_on_disk = options_.folder.has_value()};
    const auto read_again = [&](const Defines& defines) {
      if ((source_bytes_ += own.size()) > limits::kSourceBytes) throw too_much_source({});
      open_.clear();
      enter(main, {});
      return read_variant(defines);
    };
    enter(main, {});
    // Only a first reading finds the pragmas of the files that are included.
    with_kernels_ = {{own}};
    const Defines first = kernel_groups(with_kernels_, given, macros_.spellings)[0].defines;
    std::vector<Token> tokens = read_variant(first);
    for (KernelGroup& group : kernel_groups(with_kernels_, given, macros_.spellings)) {
      result_.variants.push_back({std::move(group.kernels), group.defines == first
                                                                ? std::exchange(tokens, {})
                                                                : read_again(group.defines)});
    }
    result_.includes = files_.found();
  }

  /// Reads the main file, which is open.
  std::vector<Token> read_variant(const Defines& defines) {
    macros_.defined = {{"__LINE__", nullptr}, {"__FILE__", nullptr}, {"__COUNTER__", nullptr}};
    guarded_.clear();
    counter_ = 0;
    packs_row_major_.reset();
    enter({.name = "<definitions>", .text = macros_.spellings.emplace_back(definitions_of(defines))}, {});

    std::vector<Token> tokens;
    Expander expander(macros_, [this] { return next_from_files(); });
    for (Lexeme token; !(token = expander.next()).is_end();) {
      if (token.is_stray || token.text[0] == '#') throw stray(token);
      if (token.text == "_Pragma") {
        pragma_operator(token, expander);
      } else {
        tokens.push_back({token.text, token.span, token.kind, packs_row_major_});
      }
    }
    const uint32_t end = tokens.empty() ? 0 : tokens.back().span.end;
    tokens.push_back({.span = {end, end}});
    return tokens;
  }

  /// Returns all the text that has been read so far, as one Source.
  std::shared_ptr<const Source> take_source() {
    std::ranges::stable_sort(provenance_.stretches, {}, &Provenance::Stretch::begin);
    return std::make_shared<const Source>(std::move(text_), std::move(provenance_));
  }

 private:
  /// An `#if` whose `#endif` is still to come.
  struct Conditional {
    Lexeme directive;
    bool is_active;
    bool is_settled;  ///< No later branch can be taken.
    bool has_else = false;
  };

  struct OpenFile {
    File file;
    Lexer lexer;
    Provenance::Stretch stretch;
    uint32_t begin;  ///< The file's offset in the whole source.
    std::vector<Conditional> conditionals;
    /// The macro of a possible include guard. If its `#ifndef` encloses the whole file, later `#include`s can
    /// skip the file while it is defined (the multiple-include optimisation).
    std::string_view guard;
    uint32_t outer_items = 0;  ///< The number of tokens and directives outside all conditionals.
  };

  /// An included file with an include guard. An empty `guard` means `#pragma once`.
  struct Guarded {
    std::string_view text;
    std::string_view guard;
  };

  OpenFile& current() { return open_.back(); }
  Lexeme next_on_line() { return current().lexer.next_on_line(); }
  Expander::Input rest_of_line() {
    return [this] { return next_on_line(); };
  }
  bool is_skipping() { return !current().conditionals.empty() && !current().conditionals.back().is_active; }

  void skip_line() {
    while (!next_on_line().is_end()) {
    }
  }

  uint32_t add_file_name(std::string_view name) {
    provenance_.files.emplace_back(name);
    return provenance_.files.size() - 1;
  }

  void enter(const File& file, Span inclusion) {
    const Provenance::Stretch stretch{static_cast<uint32_t>(text_.size()), add_file_name(file.name), 1,
                                      inclusion};
    provenance_.stretches.push_back(stretch);
    text_.append(file.text).append("\n");
    open_.push_back({file, Lexer(file.text, stretch.begin, macros_.spellings), stretch, stretch.begin});
  }

  /// Returns the next token that is neither skipped nor part of a directive.
  Lexeme next_from_files() {
    while (true) {
      OpenFile& open = current();
      const Lexeme token = open.lexer.next();
      if (token.is_end()) {
        if (!open.conditionals.empty()) {
          const Lexeme& directive = open.conditionals.back().directive;
          throw CompileError(directive.span, fmt::format("this '#{}' has no '#endif'", directive.text));
        }
        if (open_.size() == 1) return token;
        if (open.outer_items == 1 && !open.guard.empty())
          guarded_.try_emplace(open.file.name, open.file.text, open.guard);
        open_.pop_back();
        continue;
      }
      open.outer_items += open.conditionals.empty();
      if (token.starts_line && token.text == "#") {
        directive(token);
      } else if (!is_skipping()) {
        return token;
      }
    }
  }

  void directive(const Lexeme& hash) {
    Lexeme name = next_on_line();
    name.span = join(hash.span, name.span);
    const std::string_view word = name.text;
    if (word == "if" || word == "ifdef" || word == "ifndef") {
      const bool is_skipped = is_skipping();
      const bool holds = !is_skipped && test(word);
      current().conditionals.push_back({name, holds, holds || is_skipped});
    } else if (word == "elif" || word == "else" || word == "endif") {
      end_branch(name);
    } else if (is_skipping() || name.is_end()) {
      // Skipped lines ignore every directive but the conditionals, and a lone `#` does nothing.
    } else if (word == "include") {
      return include(name);
    } else if (word == "define") {
      define();
    } else if (word == "undef") {
      macros_.defined.erase(macro_name().text);
    } else if (word == "pragma") {
      pragma(current().lexer, name.span);
    } else if (word == "line" || name.kind == TokenKind::Number) {
      renumber(name);
    } else if (word == "error" || word == "warning") {
      report(name);
    } else if (word == "version" || word == "extension") {
      throw not_hlsl(name.span);
    } else {
      const std::vector<std::string> known{"define", "undef", "include", "if",    "ifdef",   "ifndef", "elif",
                                           "else",   "endif", "line",    "error", "warning", "pragma"};
      throw CompileError(name.span, fmt::format("unknown directive {}; {}", describe(name),
                                                offer_choices(word, known, "directives")));
    }
    skip_line();
  }

  Lexeme macro_name() {
    const Lexeme name = next_on_line();
    if (!name.is_name() || name.text == "defined")
      throw CompileError(name.span, "expected the name of a macro, found " + describe(name));
    return name;
  }

  bool test(std::string_view directive) {
    if (directive == "if") return evaluate_condition(macros_, rest_of_line());
    const std::string_view name = macro_name().text;
    if (directive == "ifndef" && current().conditionals.empty()) current().guard = name;
    return macros_.defined.contains(name) == (directive == "ifdef");
  }

  void end_branch(const Lexeme& directive) {
    std::vector<Conditional>& conditionals = current().conditionals;
    if (conditionals.empty())
      throw CompileError(directive.span, fmt::format("this '#{}' has no '#if'", directive.text));
    if (directive.text == "endif") return conditionals.pop_back();
    if (conditionals.size() == 1) current().guard = {};
    Conditional& conditional = conditionals.back();
    if (conditional.has_else) {
      throw CompileError({.span = directive.span,
                          .message = fmt::format("'#{}' cannot follow '#else'", directive.text),
                          .labels = {{conditional.directive.span, "the conditional starts here"}}});
    }
    conditional.has_else = directive.text == "else";
    conditional.is_active = !conditional.is_settled && (conditional.has_else || test("if"));
    conditional.is_settled |= conditional.is_active;
  }

  void define() {
    const Lexeme name = macro_name();
    std::vector<Lexeme> rest{next_on_line()};
    while (!rest.back().is_end()) rest.push_back(next_on_line());
    Macro& macro = macros_.all.emplace_back(parse_macro(name, rest));
    const Macro* earlier = std::exchange(macros_.defined[name.text], &macro);
    if (!earlier || earlier->means_the_same_as(macro)) return;
    result_.warnings.push_back({.severity = Severity::Warning,
                                .span = name.span,
                                .message = "this gives the macro " + describe(name) + " a new meaning",
                                .labels = {{earlier->name.span, "it was defined here"}}});
  }

  /// Reads the file name of an `#include`, expanding macros.
  std::string header_name(Span& span) {
    std::optional<Lexeme> first = current().lexer.header_name();
    Expander line(macros_, [&] { return first ? *std::exchange(first, std::nullopt) : next_on_line(); });
    std::string name;
    for (Lexeme token; !(token = line.next()).is_end();) {
      name.append(token.follows_blank && !name.empty() ? " " : "").append(token.text);
      span = join(span, token.span);
    }
    if (name.ends_with(';')) name.pop_back();  // Other compilers tolerate a trailing semicolon.
    if (name.size() < 3 ||
        !((name[0] == '"' && name.back() == '"') || (name[0] == '<' && name.back() == '>')))
      throw CompileError(span, "expected \"FILE\" or <FILE> after '#include'");
    return std::string(unquoted(name));
  }

  void include(const Lexeme& directive) {
    Span span = directive.span;
    const std::string header = header_name(span);
    std::vector<const File*> includers;
    for (auto open = open_.rbegin(); open != open_.rend(); ++open) includers.push_back(&open->file);
    const File file = files_.find(header, includers, span);
    if (const auto seen = guarded_.find(file.name); seen != guarded_.end()) {
      const auto& [text, guard] = seen->second;
      const bool is_same = text.data() == file.text.data() || text == file.text;
      if (is_same && (guard.empty() || macros_.defined.contains(guard))) return;
    }
    source_bytes_ += file.text.size();
    if (open_.size() > limits::kNesting) {
      refuse(file, {span, fmt::format("includes are nested deeper than the limit of {}", limits::kNesting)});
    }
    if (++inclusions_ > limits::kInclusions)
      refuse(file,
             {span, fmt::format("files are included more than the limit of {} times", limits::kInclusions)});
    if (source_bytes_ > limits::kSourceBytes) refuse(file, too_much_source(span));
    enter(file, span);
  }

  /// Throws the error for an exceeded include limit, noting any include cycle as the likely cause. A cycle is
  /// not an error in itself, since a conditional may end it.
  [[noreturn]] void refuse(const File& file, CompileError error) const {
    if (std::ranges::any_of(open_, [&](const OpenFile& open) { return open.file.name == file.name; })) {
      error.diagnostic.notes.push_back(
          fmt::format("'{}' includes itself; '#pragma once' at its top would end the cycle", file.name));
    }
    throw std::move(error);
  }

  /// Handles `once`, `kernel` and `pack_matrix`. Other pragmas are meant for other compilers, and are
  /// ignored.
  void pragma(Lexer& line, Span span) {
    const Lexeme word = line.next_on_line();
    if (word.text == "once") guarded_[current().file.name] = {current().file.text, {}};
    if (const std::string_view text = current().file.text;
        word.text == "kernel" && with_kernels_.back().text.data() != text.data() && open_.size() > 1)
      with_kernels_.push_back({text, current().begin});
    if (word.text == "kernel") result_.kernel_spans.try_emplace(line.next_on_line().text, span);
    if (word.text != "pack_matrix") return;
    const std::string_view open = line.next_on_line().text;
    const std::string_view order = line.next_on_line().text;
    if (open != "(" || (order != "row_major" && order != "column_major") || line.next_on_line().text != ")")
      throw CompileError(word.span, "expected 'pack_matrix(row_major)' or 'pack_matrix(column_major)'");
    packs_row_major_ = order == "row_major";
  }

  void pragma_operator(const Lexeme& word, Expander& input) {
    const Lexeme open = input.next();
    const Lexeme string = input.next();
    if (open.text != "(" || string.kind != TokenKind::String || string.is_stray || input.next().text != ")")
      throw CompileError(word.span, "expected a string in parentheses after '_Pragma'");
    try {
      Lexer line(unquoted(string.text), 0, macros_.spellings);
      pragma(line, string.span);
    } catch (CompileError& error) {
      error.diagnostic.span = string.span;
      throw;
    }
  }

  /// Handles `#line 12 "file"`, and the linemarker `# 12 "file"` that preprocessors emit.
  void renumber(const Lexeme& directive) {
    Expander line(macros_, rest_of_line());
    const Lexeme number = directive.text == "line" ? line.next() : directive;
    const std::optional<int32_t> value = parse_number<int32_t>(number.text);
    if (!value) throw CompileError(number.span, "expected a line number, found " + describe(number));
    Provenance::Stretch& stretch = current().stretch;
    if (const Lexeme file = line.next(); !file.is_end()) {
      if (file.text[0] != '"' || file.is_stray)
        throw CompileError(file.span, "expected a file's name in quotes, found " + describe(file));
      stretch.file = add_file_name(printable(unquoted(file.text), kMostColumns));
    }
    while (!line.next().is_end()) {
    }
    stretch.first_line = *value;
    stretch.begin = current().lexer.renumber(*value);
    if (std::string_view("\r\n").find(text_[stretch.begin - 1]) != std::string_view::npos)
      provenance_.stretches.push_back(stretch);  // Otherwise the file has ended, and no line follows.
  }

  void report(const Lexeme& directive) {
    std::string text = fmt::format("#{}", directive.text);
    for (Lexeme token; !(token = next_on_line()).is_end();)
      text.append(token.follows_blank ? " " : "").append(token.text);
    Diagnostic diagnostic{.span = directive.span, .message = printable(text, kMostColumns)};
    if (directive.text == "error") throw CompileError(std::move(diagnostic));
    diagnostic.severity = Severity::Warning;
    result_.warnings.push_back(std::move(diagnostic));
  }

  std::string spell_builtin(std::string_view name) {
    if (name == "__FILE__") return '"' + provenance_.files[current().stretch.file] + '"';
    return std::to_string(name == "__LINE__" ? current().lexer.line() : counter_++);
  }

  const PreprocessorOptions& options_;
  Preprocessed& result_;
  std::string text_;
  Provenance provenance_{.is_hlsl = true};
  Files files_;
  Macros macros_;
  std::vector<OpenFile> open_;
  std::unordered_map<std::string, Guarded> guarded_;
  std::vector<PlacedText> with_kernels_;  ///< The main file, and those others that name a kernel.
  uint64_t source_bytes_ = 0;
  uint32_t inclusions_ = 0;
  uint32_t counter_ = 0;
  std::optional<bool> packs_row_major_;
};

}  // namespace

Preprocessed preprocess(std::string name, std::string text, const PreprocessorOptions& options) {
  const auto spellings = std::make_shared<Spellings>();
  Preprocessed result{.spellings = spellings};
  Preprocessor preprocessor(options, result, *spellings);
  try {
    preprocessor.run(std::move(name), std::move(text));
  } catch (const CompileError& error) {
    throw Error(Error::Kind::InvalidKernel, render(error.diagnostic, *preprocessor.take_source()));
  }
  result.source = preprocessor.take_source();
  return result;
}

}  // namespace lanework::hlsl
