#include "front/wgsl/lexer.h"

#include <array>
#include <unordered_map>
#include <unordered_set>

#include "base/fault.h"
#include "base/unicode.h"
#include "base/wgsl_words.h"
#include "front/wgsl/number.h"

namespace lanework::wgsl {
namespace {

constexpr std::string_view kSpellings[] = {
    "", "", "", "<", ">",
#define KEYWORD(name, spelling) spelling,
#define SYMBOL(name, spelling) spelling,
#include "front/wgsl/token.def"
#undef KEYWORD
#undef SYMBOL
};

struct Vocabulary {
  std::unordered_map<std::string_view, Tok> keywords;
  std::unordered_set<std::string_view> reserved;
  std::array<std::vector<Tok>, 128> symbols;  ///< Indexed by first character.

  Vocabulary() {
#define KEYWORD(name, spelling) keywords[spelling] = Tok::name;
#define SYMBOL(name, spelling) symbols[*(spelling)].push_back(Tok::name);
#include "front/wgsl/token.def"
#undef KEYWORD
#undef SYMBOL
    for (const std::string_view word : split(kReservedWords)) reserved.insert(word);
  }
};

const Vocabulary& vocabulary() {
  static const Vocabulary instance;
  return instance;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  std::vector<Token> run() {
    while (skip_blanks()) {
      const uint32_t begin = at_;
      const Tok kind = next_token();
      track_templates(kind);
      tokens_.push_back({kind, {begin, at_}});
    }
    const uint32_t end = tokens_.empty() ? at_ : tokens_.back().span.end;
    tokens_.push_back({Tok::End, {end, end}});
    return std::move(tokens_);
  }

 private:
  /// A `<` after a name. It opens a template list if a `>` follows at the same nesting depth.
  struct Candidate {
    size_t token;
    uint32_t depth;
  };

  bool done() const { return at_ == text_.size(); }
  std::string_view rest() const { return text_.substr(at_); }

  CodePoint peek() const {
    const CodePoint c = decode(rest());
    if (c.length == 0) throw Fault({at_, at_ + 1}, "the source is not valid UTF-8");
    if (c.value == 0) throw Fault({at_, at_ + 1}, "the source contains a null character");
    return c;
  }

  template <typename Predicate>
  void skip_while(Predicate holds) {
    while (!done()) {
      const CodePoint c = peek();
      if (!holds(c.value)) return;
      at_ += c.length;
    }
  }

  /// Skips blankspace and comments. Returns whether a token follows.
  bool skip_blanks() {
    while (true) {
      skip_while(is_blank);
      if (rest().starts_with("//")) {
        skip_while([](char32_t c) { return !is_line_break(c); });
      } else if (rest().starts_with("/*")) {
        skip_block_comment();
      } else {
        return !done();
      }
    }
  }

  void skip_block_comment() {
    const Span opening{at_, at_ + 2};
    uint32_t depth = 0;
    do {
      if (done()) throw Fault(opening, "this comment is never closed").note("block comments nest in WGSL");
      if (rest().starts_with("/*")) {
        ++depth;
        at_ += 2;
      } else if (rest().starts_with("*/")) {
        --depth;
        at_ += 2;
      } else {
        at_ += peek().length;
      }
    } while (depth > 0);
  }

  Tok next_token() {
    const std::string_view text = rest();
    if (is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]))) return number();
    if (starts_name(peek().value)) return word();
    if (text[0] == '>' && !candidates_.empty() && candidates_.back().depth == depth_) {
      ++at_;
      return Tok::TemplateClose;
    }
    return symbol();
  }

  Tok number() {
    const uint32_t begin = at_;
    const uint32_t end = at_ += number_length(rest());
    skip_while(continues_name);
    if (at_ != end) throw Fault({begin, at_}, "'{}' is not a number", text_.substr(begin, at_ - begin));
    return Tok::Number;
  }

  Tok word() {
    const uint32_t begin = at_;
    skip_while(continues_name);
    const std::string_view word = text_.substr(begin, at_ - begin);
    if (const auto found = words_.keywords.find(word); found != words_.keywords.end()) return found->second;
    if (words_.reserved.contains(word)) throw Fault({begin, at_}, "'{}' is a reserved word in WGSL", word);
    if (word.starts_with("__")) throw Fault({begin, at_}, "a name cannot start with two underscores");
    return Tok::Identifier;
  }

  Tok symbol() {
    const CodePoint c = peek();
    Tok longest = Tok::End;
    if (c.value < words_.symbols.size()) {
      for (const Tok symbol : words_.symbols[c.value]) {
        if (rest().starts_with(spelling(symbol)) && spelling(symbol).size() > spelling(longest).size())
          longest = symbol;
      }
    }
    if (longest == Tok::End) throw stray(c);
    at_ += spelling(longest).size();
    return longest;
  }

  Fault stray(CodePoint c) const {
    const Span span{at_, at_ + c.length};
    if (c.value == 0xfeff) return {span, "unexpected byte order mark (U+FEFF)"};
    if (c.value <= ' ' || c.value > '~') return {span, "unexpected character U+{:04X}", uint32_t{c.value}};
    Fault fault(span, "unexpected character '{}'", text_[at_]);
    if (c.value == '#') fault.note("WGSL has no preprocessor");
    if (c.value == '?') fault.note("WGSL has no '?:'; use select(if_false, if_true, condition)");
    return fault;
  }

  /// Runs the specification's template list discovery algorithm incrementally, on one token.
  void track_templates(Tok kind) {
    const auto abandon_from = [&](uint32_t depth) {
      while (!candidates_.empty() && candidates_.back().depth >= depth) candidates_.pop_back();
    };
    switch (kind) {
      case Tok::Less:
        if (!tokens_.empty() && (tokens_.back().kind == Tok::Identifier || tokens_.back().kind == Tok::Var)) {
          candidates_.push_back({tokens_.size(), depth_});
        }
        break;
      case Tok::TemplateClose:
        tokens_[candidates_.back().token].kind = Tok::TemplateOpen;
        candidates_.pop_back();
        break;
      case Tok::LeftParen:
      case Tok::LeftBracket: ++depth_; break;
      case Tok::RightParen:
      case Tok::RightBracket:
        abandon_from(depth_);
        if (depth_ > 0) --depth_;
        break;
      case Tok::AndAnd:
      case Tok::OrOr: abandon_from(depth_); break;
      default:
        if (kind == Tok::Semicolon || kind == Tok::LeftBrace || kind == Tok::Colon || kind == Tok::Assign ||
            is_compound_assignment(kind)) {
          abandon_from(depth_ = 0);
        }
    }
  }

  const Vocabulary& words_ = vocabulary();
  std::string_view text_;
  uint32_t at_ = 0;
  uint32_t depth_ = 0;
  std::vector<Token> tokens_;
  std::vector<Candidate> candidates_;
};

}  // namespace

std::string_view spelling(Tok token) { return kSpellings[int(token)]; }

std::vector<Token> tokenize(std::string_view text) { return Lexer(text).run(); }

}  // namespace lanework::wgsl
