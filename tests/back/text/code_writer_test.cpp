#include "back/text/code_writer.h"

#include <gtest/gtest.h>

namespace lanework::text {
namespace {

TEST(CodeWriter, GivesADirectiveOnlyWhereCountingLinesWouldMislead) {
  const std::string file = "a \"b\".wgsl";
  CodeWriter out;
  out.locate(file, 7);
  out.open("if (x)");
  out.locate(file, 8);
  out.line("f({});", 1);
  out.reopen("else");
  out.locate(file, 8);
  out.line("g();");
  out.locate("c.h", 9);
  out.line("h();");
  out.close();
  EXPECT_EQ(out.text(), R"(#line 7 "a _b_.wgsl"
if (x) {
  f(1);
} else {
#line 8
  g();
#line 9 "c.h"
  h();
}
)");
}

}  // namespace
}  // namespace lanework::text
