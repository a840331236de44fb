#include "back/cuda/launch.h"

#include <gtest/gtest.h>

namespace lanework::cuda {
namespace {

constexpr uint32_t kMultiprocessors = 100;

TEST(CudaLaunch, CoversARaggedDispatch) {
  const Launch launch{.threads = 256, .packing = {.workgroups = 32, .parts = 8}, .coarsening = {4, 2}};
  EXPECT_EQ(launch.blocks_for({33, 5, 7}), (Triple{4, 3, 7}));
  EXPECT_EQ(Launch{}.blocks_for({UINT32_MAX, 5, 7}), (Triple{UINT32_MAX, 5, 7}));
  EXPECT_FALSE(launch.can_cover({1U << 29, 1, 1}));
}

TEST(CudaLaunch, GroupsOnlyWhereEnoughFullBlocksRemain) {
  const Launch launch{.threads = 256, .coarsening = {4, 4}};
  EXPECT_TRUE(launch.suits({64, 64, 1}, kMultiprocessors));
  EXPECT_TRUE(launch.suits({63, 63, 1}, kMultiprocessors));
  EXPECT_FALSE(launch.suits({16, 16, 1}, kMultiprocessors));
  EXPECT_FALSE(launch.suits({100000, 1, 1}, kMultiprocessors));
}

}  // namespace
}  // namespace lanework::cuda
