#pragma once

#include <cstdint>
#include <vector>

#include "back/cuda/tensor_maps.h"
#include "ir/module.h"

namespace lanework::cuda {

/// The results of a pre-pass over a module, which the emitter needs before it reaches the code.
struct Survey {
  struct Uses {
    uint32_t count = 0;
    const ir::Inst* last = nullptr;
    const ir::Block* block = nullptr;  ///< The block of the last use.
  };

  /// What a construct contains, at any depth.
  struct Contents {
    bool subgroup = false;
    bool effect = false;  ///< A write, an atomic or a barrier.
    bool read = false;
    bool buffer_read = false;
    bool floats = false;
    /// The least depth of any construct that an exit passes values to.
    uint32_t outermost_yield = UINT32_MAX;

    void add(const Contents& other);
  };

  explicit Survey(const ir::Module& module);

  /// Whether NVIDIA's assembler, which assumes that every loop terminates, might delete this one as dead.
  bool may_be_deleted(const ir::Inst& loop) const;

  bool has_staging() const { return !variables.empty() && variables[0]->is_staging; }
  size_t most_carried() const { return fullest_loop ? fullest_loop->operands.size() : 0; }
  /// Returns `most_carried` plus the loop-invariant floats that the same loop reads. All of these occupy
  /// registers throughout the loop.
  size_t most_held() const;

  std::vector<TensorMap> tensor_maps;
  ir::SideTable<ir::Value, Uses> uses;
  ir::SideTable<ir::Inst, Contents> contents;
  ir::SideTable<ir::Inst, uint32_t> depth;    ///< Nesting depth of each construct, from 1.
  ir::SideTable<ir::Variable, bool> written;  ///< Includes possible writes through an alias.
  /// Whether a buffer is small and read only at constant offsets, so that it can be passed by value.
  ir::SideTable<ir::Variable, bool> may_be_copied;
  Contents whole;
  const ir::Inst* fullest_loop = nullptr;  ///< The loop with the most loop-carried values, if any has one.
  bool reads_ahead = false;  ///< Whether a loop was unrolled to keep several buffer reads in flight.
  std::vector<const ir::Variable*>
      variables;  ///< Those in use: the staging memory, then in order of first use.

 private:
  Contents visit(const ir::Block& block, uint32_t block_depth);
  Contents visit(const ir::Inst& inst, uint32_t block_depth);

  ir::SideTable<ir::Variable, bool> listed_;
};

}  // namespace lanework::cuda
