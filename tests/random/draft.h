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

/// Substitutes the pieces for `#0` to `#9`. They are passed in braces, which fixes their evaluation order and
/// so the order of random draws.
Text fill(std::string_view pattern, std::initializer_list<Piece> pieces);

/// Marks an expression that the shrinker may replace by `simplest`, or by a marked subexpression with the
/// same `simplest`.
Text replaceable(const Text& expression, const Text& simplest);
/// Marks statements that the shrinker may delete, or replace by a marked part directly inside them.
Text removable(const Text& statements);
/// Marks statements that the shrinker may delete, but whose marked parts it must not hoist out.
Text removable_whole(const Text& statements);

/// The source, indented and without marks.
std::string render(std::string_view draft);

/// Returns the smallest draft found whose source still fails.
Text shrink(Text draft, const std::function<bool(const std::string& source)>& fails);

}  // namespace lanework::random
