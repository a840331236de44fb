// How a matrix product is divided among blocks.
#pragma once

#include <span>

#include "ops/call.h"

namespace lanework::ops {

enum class Method : uint8_t {
  Plain,   ///< Multiply-adds in f32.
  Narrow,  ///< The factors fit one 16-bit type, which the hardware multiplies exactly.
  Split,   ///< Each factor is the sum of three bf16 pieces, of which the tensor cores multiply six pairs.
};

struct Tiling {
  uint32_t height = 0;
  uint32_t width = 0;
  uint32_t depth = 0;
};

/// The sizes of a batch of products, and the bytes that an element of each factor takes in memory.
struct Workload {
  uint64_t batches = 1;
  uint64_t rows = 1;
  uint64_t columns = 1;
  uint64_t depth = 1;
  double left_bytes = 0;
  double right_bytes = 0;
  uint32_t left_factors = 1;  ///< How many are multiplied by the one right factor.
  bool is_left_decoded = false;
  // Whether the columns of each matrix are consecutive in memory, and not its rows.
  bool is_left_turned = false;
  bool is_right_turned = false;
  bool is_result_turned = false;
};

/// One long chain of additions would lose its last terms to rounding. So more terms than this are added in
/// chains of kLongestChain.
constexpr uint32_t kMostTermsInAChain = 1 << 16;
constexpr uint32_t kLongestChain = 8192;

struct Schedule {
  size_t tiling = 0;
  uint32_t splits = 1;   ///< Among how many blocks a sum is divided. Another kernel adds their parts.
  uint32_t steps = 0;    ///< The tiles along the depth, for each of those.
  bool is_deep = false;  ///< Whether a block adds several chains.
  double cycles = 0;     ///< The estimate.
};

/// Chooses among the tilings, by an estimate of their times.
Schedule choose_schedule(const Call& call, const Workload& work, Method method,
                         std::span<const Tiling> tilings);

}  // namespace lanework::ops
