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

}  // namespace
}  // namespace lanework::cuda
