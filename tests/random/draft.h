// A draft is source text with marks around the parts that a shrinker may simplify. Whatever keeps a program
// free of races, or makes its loops end, is left unmarked, so a shrunk program is as sound as the whole one.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

namespace lanework::random {

using Text = std::string;

struct Piece {
  Piece(Text given) : text(std::move(given)) {}
  Piece(const char* given) : text(given) {}
  template <std::integral Integer>
  Piece(Integer number) : text(std::to_string(number)) {}

  Text text;
};

/// Puts pieces for `#0` to `#9`. They come in braces, which fix the order in which they draw random numbers.
Text fill(std::string_view pattern, std::initializer_list<Piece> pieces);

/// An expression that may give way to `simplest`, or to a part of it with the same `simplest`.
Text replaceable(const Text& expression, const Text& simplest);
/// Statements that may be dropped, or give way to a marked part directly inside them.
Text removable(const Text& statements);
/// Statements that may be dropped, but whose marked parts are sound only where they stand.
Text removable_whole(const Text& statements);

/// The source, indented and without marks.
std::string render(std::string_view draft);

/// A draft that is as small as could be found, and whose source still fails.
Text shrink(Text draft, const std::function<bool(const std::string& source)>& fails);

}  // namespace lanework::random
