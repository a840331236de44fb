#include "runtime/cuda/assembler_bug.h"

#include <gtest/gtest.h>

#include <string>

namespace lanework::cuda {
namespace {

TEST(AssemblerBug, NeedsATestAComplementAndABitwiseOperation) {
  const std::string test = "\tsetp.ne.s32 \t%p1, %r1, 0;\n";
  const std::string complement = "\tnot.b32 \t%r25, %r1;\n";
  const std::string bitwise = "\tor.b32  \t%r26, %r25, -4;\n";
  EXPECT_TRUE(may_lose_a_complement(test + complement + bitwise));
  EXPECT_FALSE(may_lose_a_complement(complement + bitwise));
  EXPECT_FALSE(may_lose_a_complement(test + complement + "\tadd.s32 \t%r26, %r25, %r2;\n"));
}

TEST(AssemblerBug, IsSoughtInEachKernelApart) {
  const std::string test = "setp.eq.s32 %p1, %r1, 0;\n";
  const std::string complement = "not.b32 %r2, %r1;\nor.b32 %r3, %r2, %r4;\n";
  EXPECT_TRUE(may_lose_a_complement(".entry a(\n.entry b(\n" + test + complement));
  EXPECT_FALSE(may_lose_a_complement(".entry a(\n" + test + ".entry b(\n" + complement));
}

}  // namespace
}  // namespace lanework::cuda
