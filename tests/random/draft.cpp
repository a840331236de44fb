#include "random/draft.h"

#include <algorithm>
#include <optional>
#include <vector>

namespace lanework::random {
namespace {

// A mark is: an opener, the simplest form, kDivider, the text, kCloser.
constexpr char kOpener = '\1';
constexpr char kWholeOpener = '\2';
constexpr char kDivider = '\3';
constexpr char kCloser = '\4';

bool opens(char c) { return c == kOpener || c == kWholeOpener; }

struct Mark {
  std::string_view all;
  std::string_view simplest;
  std::string_view text;
};

Mark mark_at(std::string_view draft, size_t begin) {
  const size_t divider = draft.find(kDivider, begin);
  size_t end = divider;
  for (int depth = 1; depth > 0;) {
    ++end;
    depth += opens(draft[end]) ? 1 : draft[end] == kCloser ? -1 : 0;
  }
  return {draft.substr(begin, end + 1 - begin), draft.substr(begin + 1, divider - begin - 1),
          draft.substr(divider + 1, end - divider - 1)};
}

/// Returns the candidate replacements for a mark, simplest first.
std::vector<std::string_view> substitutes(const Mark& mark) {
  std::vector<std::string_view> found{mark.simplest};
  if (mark.all[0] == kWholeOpener) return found;
  for (size_t i = 0; i < mark.text.size(); ++i) {
    if (!opens(mark.text[i])) continue;
    const Mark inner = mark_at(mark.text, i);
    if (inner.simplest != mark.simplest) continue;
    found.push_back(inner.all);
    i += inner.all.size() - 1;
  }
  return found;
}

std::string without_marks(std::string_view draft) {
  std::string text;
  for (size_t i = 0; i < draft.size(); ++i) {
    if (opens(draft[i])) {
      i = draft.find(kDivider, i);
    } else if (draft[i] != kCloser) {
      text += draft[i];
    }
  }
  return text;
}

/// Simplifies the marks that `wanted` selects, outer ones first. Returns whether the draft got smaller.
template <typename Wanted, typename Fails>
bool simplify(Text& draft, Wanted wanted, const Fails& fails) {
  const size_t size = draft.size();
  for (size_t i = 0; i < draft.size();) {
    std::optional<Text> smaller;
    if (opens(draft[i]) && wanted(mark_at(draft, i))) {
      const Mark mark = mark_at(draft, i);
      for (const std::string_view substitute : substitutes(mark)) {
        Text candidate = Text(draft).replace(i, mark.all.size(), substitute);
        if (!fails(render(candidate))) continue;
        smaller = std::move(candidate);
        break;
      }
    }
    if (smaller) {
      draft = std::move(*smaller);
    } else {
      ++i;
    }
  }
  return draft.size() < size;
}

}  // namespace

Text fill(std::string_view pattern, std::initializer_list<Piece> pieces) {
  Text text;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '#') {
      text += pieces.begin()[pattern[++i] - '0'].text;
    } else {
      text += pattern[i];
    }
  }
  return text;
}

Text replaceable(const Text& expression, const Text& simplest) {
  return kOpener + simplest + kDivider + expression + kCloser;
}

Text removable(const Text& statements) { return replaceable(statements, ""); }

Text removable_whole(const Text& statements) { return Text{kWholeOpener, kDivider} + statements + kCloser; }

std::string render(std::string_view draft) {
  const std::string text = without_marks(draft);
  std::string source;
  size_t depth = 0;
  for (size_t begin = 0; begin < text.size();) {
    const size_t end = std::min(text.find('\n', begin), text.size());
    const std::string_view line = std::string_view(text).substr(begin, end - begin);
    if (line.starts_with('}')) --depth;
    source.append(2 * depth, ' ').append(line) += '\n';
    if (line.ends_with('{')) ++depth;
    begin = end + 1;
  }
  return source;
}

Text shrink(Text draft, const std::function<bool(const std::string&)>& fails) {
  const auto is_statement = [](const Mark& mark) { return mark.simplest.empty(); };
  const auto is_expression = [](const Mark& mark) { return !mark.simplest.empty(); };
  do {
    while (simplify(draft, is_statement, fails)) {
    }
  } while (simplify(draft, is_expression, fails));
  return draft;
}

}  // namespace lanework::random
