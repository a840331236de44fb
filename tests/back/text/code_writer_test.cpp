#include "back/text/code_writer.h"

#include <gtest/gtest.h>

namespace lanework::text {
namespace {

TEST(CodeWriter, GivesADirectiveOnlyWhereCountingLinesWouldMislead) {
  CodeWriter out("a \"b\".wgsl");
  out.locate(7);
  out.open("if (x)");
  out.locate(8);
  out.line("f({});", 1);
  out.reopen("else");
  out.locate(8);
  out.line("g();");
  out.close();
  EXPECT_EQ(out.text(), R"(#line 7 "a _b_.wgsl"
if (x) {
  f(1);
} else {
#line 8
  g();
}
)");
}

}  // namespace
}  // namespace lanework::text
