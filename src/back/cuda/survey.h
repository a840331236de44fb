#pragma once

#include <cstdint>
#include <vector>

#include "ir/module.h"

namespace lanework::cuda {

/// What the emitter must know about code before it comes to it.
struct Survey {
  struct Uses {
    uint32_t count = 0;
    const ir::Inst* last = nullptr;
    const ir::Block* block = nullptr;  ///< That of the last.
  };

  /// What a construct holds, at any depth.
  struct Contents {
    bool subgroup = false;
    bool effect = false;  ///< A write, an atomic or a barrier.
    bool read = false;
    bool buffer_read = false;
    bool floats = false;
    uint32_t outermost_yield = UINT32_MAX;  ///< The least depth of a construct that an exit gives values to.

    void add(const Contents& other);
  };

  explicit Survey(const ir::Module& module);

  /// Whether NVIDIA's assembler, which takes every loop to end, might find this one useless and drop it.
  bool looks_idle(const ir::Inst& loop) const;

  size_t most_carried() const { return fullest_loop ? fullest_loop->operands.size() : 0; }
  /// Those, and the floats from before that loop which it reads: all need registers throughout.
  size_t most_held() const;

  ir::SideTable<ir::Value, Uses> uses;
  ir::SideTable<ir::Inst, Contents> contents;
  ir::SideTable<ir::Inst, uint32_t> depth;    ///< Of a construct; the outermost have 1.
  ir::SideTable<ir::Variable, bool> written;  ///< Perhaps through another binding.
  /// Whether a buffer is small, and only read at fixed places, so that a copy among the parameters will do.
  ir::SideTable<ir::Variable, bool> may_be_copied;
  Contents whole;
  const ir::Inst* fullest_loop = nullptr;  ///< The one that carries most values, if any carries some.
  bool reads_ahead = false;  ///< Whether a loop was unrolled so that its reads of buffers overlap.
  std::vector<const ir::Variable*> variables;  ///< Those in use, by first use.

 private:
  Contents visit(const ir::Block& block, uint32_t block_depth);
  Contents visit(const ir::Inst& inst, uint32_t block_depth);

  ir::SideTable<ir::Variable, bool> listed_;
};

}  // namespace lanework::cuda
