#include "base/diagnostic.h"

#include <gtest/gtest.h>

namespace lanework {
namespace {

TEST(Source, CountsEveryKindOfLineBreakOnce) {
  const Source source("k", "a\r\nb\rc\u2028d\n");
  EXPECT_EQ(source.line_count(), 5);
  EXPECT_EQ(source.text(source.line(2)), "b");
  EXPECT_EQ(source.text(source.line(4)), "d");
}

TEST(Diagnostic, ShowsLabelsAndNotesWithColumnsInCodePoints) {
  const Source source("k.wgsl", "let \u00e9 = 1;\nlet \u00e9 = two;");
  const Diagnostic diagnostic{
      .span = {21, 24}, .message = "wrong", .labels = {{{4, 6}, "first here"}}, .notes = {"a hint"}};
  EXPECT_EQ(render(diagnostic, source),
            "k.wgsl:2:9: error: wrong\n"
            "    2 | let \u00e9 = two;\n"
            "      |         ^~~\n"
            "k.wgsl:1:5: note: first here\n"
            "    1 | let \u00e9 = 1;\n"
            "      |     ^\n"
            "note: a hint");
}

TEST(Diagnostic, CutsALongLineToAnExcerpt) {
  const Source source("k", std::string(5000, 'a') + "!" + std::string(5000, 'b'));
  EXPECT_EQ(render({.span = {5000, 5001}, .message = "here"}, source),
            "k:1:5001: error: here\n    1 | ..." + std::string(40, 'a') + "!" + std::string(79, 'b') +
                "...\n      | " + std::string(43, ' ') + "^");
}

}  // namespace
}  // namespace lanework
