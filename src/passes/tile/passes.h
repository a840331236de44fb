#pragma once

#include "ir/module.h"

// From the tile form to the whole form, in which each invocation holds some of each tile's elements.
namespace lanework::passes {

/// How a product is computed. All but the first take their factors through the staging memory.
enum class Multiplier : uint8_t {
  Plain,      ///< Multiply-adds, on factors in ordinary workgroup arrays.
  Lanes,      ///< Multiply-adds, on a square of sums in each invocation.
  Warp,       ///< Tensor cores, through `mma.sync`.
  Warpgroup,  ///< Tensor cores, through `wgmma`.
};

/// How tiles suit a kind of processor. The numbers are powers of two. A *slot* is one invocation's place for
/// an element of a tile.
struct TileTarget {
  uint32_t subgroup_size = 1;  ///< 1 if there are no subgroup operations.
  uint32_t fewest_invocations = 1;
  uint32_t most_invocations = 1;
  uint32_t unrolled_slots = 1;  ///< Code for more slots than this is a loop.
  uint32_t accumulators = 1;    ///< The slots of a product that are summed together, in registers.
  /// Whether a block is one thread. Workgroup memory then costs no more than private memory, and a mask costs
  /// enough that tiles which are wholly inside their tensors get code of their own.
  bool is_one_thread = false;
  bool has_vector_accesses =
      false;                    ///< Whether one invocation can access several consecutive elements at once.
  bool has_all_atomics = true;  ///< Otherwise it has them only on integers of 32 bits or more.
  uint64_t most_shared_bytes = 0;
  Multiplier multiplier = Multiplier::Plain;  ///< The best that it has.
  bool has_async_copies = false;
  bool has_bulk_copies = false;  ///< TMA.
  bool has_byte_dots = false;    ///< Whether Dot4I8Packed is quicker than its multiply-adds.
  bool has_bf16_dots = false;    ///< The same for Dot2Bf16.
};

constexpr TileTarget kTilesOnGpu{.subgroup_size = 32,
                                 .fewest_invocations = 32,
                                 .most_invocations = 1024,
                                 .unrolled_slots = 32,
                                 .accumulators = 64,
                                 .has_vector_accesses = true,
                                 .most_shared_bytes = 227 << 10,
                                 .multiplier = Multiplier::Lanes};

/// It keeps to what every WebGPU device offers.
constexpr TileTarget kTilesForExport{.fewest_invocations = 32,
                                     .most_invocations = 256,
                                     .accumulators = 16,
                                     .has_all_atomics = false,
                                     .most_shared_bytes = 64 << 10};

/// A slot is two vector registers, and a product's sums take half of all the registers.
constexpr TileTarget tiles_on_cpu(uint32_t lanes, uint32_t registers) {
  return {.subgroup_size = 2 * lanes,
          .fewest_invocations = 2 * lanes,
          .most_invocations = 2 * lanes,
          .unrolled_slots = 2,
          .accumulators = registers / 4,
          .is_one_thread = true,
          .most_shared_bytes = 256 << 20};
}

/// Folds scalar constants and the branches on them, narrows comparisons, and drops what an access's mask
/// makes needless in its offsets.
void simplify_tiles(ir::Module& module);

/// Makes one reduction of independent ones along the same axis, so that they share their loop and their
/// barriers.
void merge_reductions(ir::Module& module);

/// Sets `is_reread` on each buffer that a loop streams again in every iteration of an outer loop.
void find_rereads(ir::Module& module);

/// Renumbers the blocks of a product whose grid has two dimensions, so that those which run together share
/// what they read.
void band_blocks(ir::Module& module);

/// Adds a version of the kernel for the blocks in which a tile of indices, divided by a size, has one
/// quotient in all its elements. There the quotient is a scalar.
void speculate_on_quotients(ir::Module& module, const TileTarget& target);

/// Gives each product that can then run on tensor cores or as packed dot products its factors from before
/// they were widened. On tensor cores it also fuses it with an addition of its result.
void narrow_factors(ir::Module& module, const TileTarget& target);

/// Cuts a plain product along its depth, until the factors of each piece take half the workgroup memory.
void split_deep_products(ir::Module& module, const TileTarget& target);

/// Sends tiles through the staging memory, where the products on tensor cores need that or gain from it.
void stage_factors(ir::Module& module, const TileTarget& target);

/// Makes each innermost loop copy its tiles to the staging memory some iterations ahead, as far as the
/// workgroup's memory allows beside `other_bytes`.
void pipeline_loops(ir::Module& module, const TileTarget& target, uint64_t other_bytes);

/// Adds the staging memory, gives each Reserve its place there, and adds the barriers.
void allocate_staging(ir::Module& module);

/// Chooses the workgroup's size and each tile's layout, and replaces each operation on tiles by code for one
/// invocation's slots. Element-wise operations are fused into the operations that consume them.
void distribute_tiles(ir::Module& module, const TileTarget& target);

}  // namespace lanework::passes
