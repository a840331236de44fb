#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/backend.h"
#include "runtime/interp/lanes.h"
#include "runtime/interp/observer.h"
#include "runtime/interp/plan.h"

namespace lanework::interp {

/// The state of one workgroup at a time. The invocations within a step run sequentially, so even a kernel
/// with data races is deterministic.
class Machine {
 public:
  Machine(const ir::Module& module, const Plan& plan, uint32_t subgroup_size,
          const runtime::Dispatch& dispatch, Observer* observer);

  struct ConstructMasks {
    Mask waiting;  ///< Invocations that have yet to enter one of the construct's blocks.
    Mask left;     ///< Invocations that have exited, and wait at its end.
  };

  /// Consecutive invocations that run in lockstep, apart from the others of their workgroup.
  struct Strand {
    uint32_t position;
    Lanes active;
    std::vector<ConstructMasks> constructs;
    std::vector<uint32_t> return_addresses;
  };

  enum class Pause : uint8_t { Ended, Cancelled, AfterBarrier, BeforeAtomic };

  /// Runs the workgroups one after another, each in lockstep.
  runtime::Outcome run();

  void begin_workgroup(std::array<uint32_t, 3> id);
  Strand strand(uint32_t first, uint32_t end) const;
  /// Runs a strand until it has passed a barrier, or would do more than so many atomics.
  Pause resume(Strand& strand, uint64_t atomics);

 private:
  Cell* cells(Column column) { return cells_.data() + size_t{column} * invocations_; }
  /// Returns a column's cells, starting at the first active invocation.
  Cell* active_cells(Column column) { return cells(column) + active_.first(); }
  Bits scalar(Scalar type, Column column, uint32_t lane) {
    return Columns(cells(0), invocations_).scalar(type, column, lane);
  }
  void set_scalar(Scalar type, Column column, uint32_t lane, Bits bits) {
    cells(column)[lane] = static_cast<Cell>(bits);
    if (size_of(type) == 8) cells(column + 1)[lane] = static_cast<Cell>(bits >> 32);
  }
  /// Whether a column has the same value in the active invocations and any inactive ones between them.
  bool is_uniform(Column column);

  // control.cpp
  Pause run_steps(uint32_t& position, uint64_t atomics);
  bool activate(const Mask& mask);
  bool branch(const Step& step);
  bool match(const Step& step);
  bool take(ConstructMasks& construct, const Mask& chosen);

  // machine.cpp
  void execute(const Step& step);
  void fill(Column out, Cell value);
  void copy(Column out, Column from, uint32_t count);
  void assign(Column out, Column from, uint32_t count);
  void pick(const Step& step);
  void look_up(const Step& step);
  Cell input(ir::Input which, uint32_t axis, uint32_t lane) const;

  // memory.cpp
  std::span<std::byte> region_of(Column pointer);
  uint32_t runtime_length(const Step& step);
  void member(const Step& step);
  void element(const Step& step);
  void load_columns(const Step& step);
  void store_columns(const Step& step);
  void load(const Step& step);
  void store(const Step& step);
  void atomic(const Step& step);

  // subgroup.cpp
  void subgroup(const Step& step);

  const ir::Module& module_;
  const Plan& plan_;
  const runtime::Dispatch& dispatch_;
  Observer* observer_;  ///< The observer that the plan was made with, if any.
  const uint32_t invocations_;
  const uint32_t subgroup_size_;
  const Mask everyone_;

  std::array<uint32_t, 3> workgroup_{};
  std::vector<Cell> cells_;
  std::vector<std::byte> workgroup_memory_;
  std::vector<std::span<std::byte>> regions_;  ///< The memory of each variable, by id.
  Lanes active_;
  std::vector<ConstructMasks> constructs_;
  std::vector<uint32_t> return_addresses_;
};

}  // namespace lanework::interp
