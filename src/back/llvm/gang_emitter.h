#pragma once

#include <array>
#include <vector>

#include "back/llvm/gang.h"

namespace lanework::llvm {

/// The inputs of one workgroup's code.
struct WorkgroupInputs {
  std::array<Val, 3> id;
  std::array<Val, 3> count;
  Val cancelled;      ///< A pointer to the cancellation flag.
  Code::Label abort;  ///< The block to branch to once the flag is set.
};

/// The stack slots that stand for a phi: a construct's result or a loop's parameter.
struct PhiSlots {
  const ir::Value* value;
  Vals variables;

  PhiSlots(Code& code, const GangValues& values, const ir::Value* value);
  void store(Code& code, const Held& held) const;
  /// Loads the value and frees the slots for reuse. That is safe for a loop's parameters too, since they are
  /// stored again only on the back edge.
  Held take(Code& code, const GangValues& values) const;
};

/// Emits instructions for one gang, vectorised SPMD-on-SIMD style. Barriers are treated as no-ops.
///
/// A uniform construct becomes ordinary branches. A divergent one runs under the execution mask: lanes that
/// exit are *parked* at its end, with their results blended in, and control passes to the waiting lanes of
/// the innermost divergent construct. No code runs with an empty mask.
class GangEmitter {
 public:
  GangEmitter(Code& code, const ir::Module& module, GangValues& values, Storage& storage,
              const Traffic& traffic, const passes::VectorUnit& unit, const WorkgroupInputs& inputs);

  /// Starts the code of a gang, given its index in the workgroup.
  void begin(const Val& gang);
  void emit(const ir::Inst& inst);
  /// Leaves the kernel if the dispatch has been cancelled.
  void poll();

 private:
  struct Frame {
    const ir::Inst* construct;
    std::vector<PhiSlots> results;
    std::vector<PhiSlots> parameters;
    Code::Label top;
    Code::Label end;
    Code::Label resume;  ///< If divergent, the block at which the lanes that are still waiting resume.
    Val parked;          ///< If divergent, a stack slot with the mask of the lanes that have exited.
    uint32_t loop_depth = 0;
    bool has_arrivals = false;
  };

  void emit(const ir::Block& block);
  void emit_construct(const ir::Inst& construct);
  void emit_if(const ir::Inst& inst);
  void emit_loop(const ir::Inst& loop);
  void emit_exit(const ir::Inst& exit);
  void emit_repeat(const ir::Inst& repeat);
  void assign(const std::vector<PhiSlots>& homes, const ir::Values& values);
  Code::Label resume_label() const;
  Val input(const ir::Inst& inst);
  Val array_length(const ir::Place& place);

  Code& code_;
  const ir::Module& module_;
  GangValues& values_;
  const passes::Shapes& shapes_;
  Storage& storage_;
  const WorkgroupInputs& inputs_;
  Mask mask_;
  Gang gang_;
  ir::SideTable<ir::Inst, bool> is_short_;
  Val first_invocation_;
  std::vector<Frame> frames_;
  uint32_t loop_depth_ = 0;
  ir::SideTable<ir::Value, uint32_t> uses_;
};

}  // namespace lanework::llvm
