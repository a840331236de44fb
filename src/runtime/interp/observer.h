// How the checker and the tracer watch the interpreter.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/backend.h"
#include "runtime/interp/lanes.h"
#include "runtime/interp/plan.h"

namespace lanework::interp {

/// A value in every invocation of a workgroup: `columns[column][lane]`.
class Columns {
 public:
  Columns(const Cell* first, uint32_t invocations) : first_(first), invocations_(invocations) {}

  const Cell* operator[](uint64_t column) const { return first_ + column * invocations_; }
  /// The scalar that starts at a column.
  Bits scalar(Scalar type, uint64_t column, uint32_t lane) const {
    return (*this)[column][lane] | (size_of(type) == 8 ? Bits{(*this)[column + 1][lane]} << 32 : 0);
  }

 private:
  const Cell* first_;
  uint32_t invocations_;
};

/// The state of a workgroup that is paused at an instruction.
class Stop {
 public:
  Stop(const Step& step, const Lanes& lanes, Columns all, uint32_t invocations)
      : inst(*step.inst), active(lanes), step_(step), all_(all), invocations_(invocations) {}

  /// Returns an operand. An Extract's composite is not available, since it may be a huge constant.
  Columns operand(size_t index) const { return {all_[step_.table[index]], invocations_}; }
  /// Valid only after the instruction has run.
  Columns result() const { return {all_[step_.out], invocations_}; }

  const ir::Inst& inst;
  const Lanes& active;  ///< Never empty.

 private:
  const Step& step_;
  Columns all_;
  uint32_t invocations_;
};

class Observer {
 public:
  struct Interest {
    bool before = false;
    bool after = false;  ///< Not allowed for a construct or a terminator.
  };

  virtual ~Observer() = default;

  /// Called once for each instruction, before the kernel runs.
  virtual Interest interest_in(const ir::Inst& inst) = 0;
  /// Return true to leave a workgroup out. They are numbered with x varying fastest.
  virtual bool skips(uint64_t /*workgroup*/) { return false; }
  /// Return false to end the dispatch. `memory` holds each buffer and workgroup variable, indexed by the
  /// variable's id.
  virtual bool begin_workgroup(std::array<uint32_t, 3> id, std::span<const std::span<std::byte>> memory) = 0;
  virtual void before(const Stop& stop) = 0;
  virtual void after(const Stop& stop) = 0;
};

/// Runs a kernel in its whole form.
runtime::Outcome observe(const ir::Module& module, uint32_t subgroup_size, const runtime::Dispatch& dispatch,
                         Observer& observer);

/// Returns the value that an atomic operation leaves in a scalar that held `old`.
Bits updated(ir::Op op, Scalar type, Bits old, Bits operand, Bits replacement);

}  // namespace lanework::interp
