// A kernel as the interpreter runs it: a list of steps, each one loop over a workgroup's invocations.
//
// All state of the invocations lies in *columns* of 32-bit cells, one cell for each invocation. A value takes
// consecutive columns, one for each scalar, and so does a function or private variable. A 64-bit scalar takes
// two, its low word first. A pointer to such a variable is the number of its first column. Any other pointer
// is two columns: a byte offset, then the variable's id.
//
// WGSL has no recursion, so columns and masks are allocated statically, with a function's numbered above
// those of its callees.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "ir/evaluate.h"
#include "ir/module.h"

namespace lanework::interp {

using Cell = uint32_t;
using Column = uint32_t;

/// The value of a pointer that was computed from an out-of-bounds index.
constexpr Cell kNowhere = ~Cell{0};

/// Where a column of a value lies in memory.
struct Field {
  uint32_t offset = 0;
  uint32_t size = sizeof(Cell);
};

/// `out`, `a`, `b` and `c` are the first columns of values. A step that only computes may also overwrite the
/// cells of inactive invocations, which in SSA form never read them.
struct Step {
  enum class Kind : uint8_t {
    // Values. Each writes `count` columns.
    Compute,   ///< out = function(a, b, c)
    Fill,      ///< out = number
    Spread,    ///< out = table
    Copy,      ///< out = a
    Assign,    ///< out = a, only in the active invocations
    Pick,      ///< out = a[b], where a has `bound` elements
    LookUp,    ///< out = table[b], where table has `bound` elements
    Input,     ///< out = the instruction's built-in input
    Subgroup,  ///< out = the instruction's operation on a and b, combining by `function`

    // Memory, through the pointer a.
    Member,        ///< out = a + number
    Element,       ///< out = a + b * number, if b < bound; a bound of 0 means the run-time length
    Length,        ///< out = the run-time length, in elements of `number` bytes
    LoadColumns,   ///< out = *a
    StoreColumns,  ///< *a = b
    Load,          ///< out = the `fields` of *a
    Store,         ///< the `fields` of *a = b
    Atomic,        ///< out = the instruction's operation on *a, b and c
    Barrier,       ///< A no-op: the invocations already run in lockstep.

    // Calls to an observer. `table` has the first column of each operand.
    Before,
    After,  ///< The result is in `out`.

    // Control flow, using the masks of construct `number`. A step that leaves no invocation active jumps to
    // `next`.
    Enter,   ///< Starts a construct: the active invocations wait for a block, and none has exited.
    Branch,  ///< Activates the waiting ones in which a is true.
    Match,   ///< Activates the waiting ones in which a is one of the `count` in table.
    Rest,    ///< Activates all the waiting ones.
    Exit,    ///< Marks the active ones as exited.
    Join,    ///< Activates the ones that exited.
    Repeat,  ///< Jumps to `next`.
    Call,    ///< Calls the function that starts at `next`.
    Return,
  };

  Kind kind = Kind::Return;
  Column out = 0;
  Column a = 0;
  Column b = 0;
  Column c = 0;
  uint32_t count = 1;
  uint32_t number = 0;
  uint32_t bound = 0;
  uint32_t next = 0;
  ir::ColumnFunction function = nullptr;
  const Cell* table = nullptr;
  const Field* fields = nullptr;
  /// The step's instruction; null in steps that initialise private variables.
  const ir::Inst* inst = nullptr;
};

/// A plan points into its module, which must outlive it.
struct Plan {
  std::vector<Step> steps;
  uint32_t start = 0;
  uint32_t columns = 0;
  uint32_t constructs = 0;
  std::vector<Cell> constants;  ///< The contents of the first columns, which never change.

  // What steps point to.
  std::set<std::vector<Cell>> tables;
  std::map<const ir::Type*, std::vector<Field>> fields;
};

class Observer;

/// Plans a module in the whole form. Throws a CompileError if the kernel exceeds a limit.
Plan make_plan(const ir::Module& module, Observer* observer = nullptr);

}  // namespace lanework::interp
