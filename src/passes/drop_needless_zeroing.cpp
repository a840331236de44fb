// Definite-assignment analysis for workgroup variables: proves that no byte is read before it is written. It
// abstractly interprets one workgroup, using only what is known at compile time: constants and local ids. An
// invocation whose branch condition is unknown takes both sides, and only what it wrote on both counts as
// written after the join.
//
// An invocation may read what it wrote itself, and what any invocation wrote before a workgroup barrier. That
// holds in every interleaving, so not even a racy kernel can see the memory's old contents. The proof needs
// every invocation to reach every barrier, so a kernel that may skip one keeps all its zeroing.
#include <algorithm>
#include <bitset>
#include <memory>
#include <optional>
#include <utility>

#include "base/limits.h"
#include "ir/evaluate.h"
#include "passes/passes.h"
#include "passes/skipped_barriers.h"

namespace lanework::passes {
namespace {

using namespace ir;

// The analysis budget, counted in invocations and cells visited. Once half of it is spent, loops are no
// longer interpreted one iteration at a time.
constexpr int64_t kMostWork = 8'000'000;
constexpr int64_t kWorkOfAnInstruction = 32;
constexpr uint32_t kMostTrips = 256;
constexpr uint32_t kCellBytes = 2;

using Lanes = std::bitset<limits::kWorkgroupInvocations>;

/// Whether a value is tracked. Only the types that indices and conditions are computed in are.
bool is_tracked(const Value* value) { return !is_float(value->scalar()) && size_of(value->scalar()) <= 4; }

/// The value of one SSA value in each invocation, where that is known.
struct Column {
  Lanes known;
  std::vector<uint32_t> bits;  ///< May be empty if none is known.

  Lanes where(bool truth) const {
    Lanes lanes;
    for (size_t lane = 0; lane < bits.size(); ++lane) lanes[lane] = (bits[lane] != 0) == truth;
    return lanes & known;
  }
};

/// Which invocations may rely on a cell having been written: a single invocation, given by its index, or
/// kNobody or kEveryone.
using Reader = uint16_t;
constexpr Reader kNobody = 0xFFFF;
constexpr Reader kEveryone = 0xFFFE;
using Cells = std::vector<Reader>;

/// The abstract state at a program point: the invocations that may reach it, and what is written if they do.
struct Path {
  Lanes lanes;
  /// The cells of each variable, copy-on-write. Null once every invocation may read the whole variable.
  std::vector<std::shared_ptr<Cells>> memory;
};

/// Whether one path's state for a cell (`claim`) still holds after the join with another path.
bool survives(Reader claim, Reader other_claim, const Lanes& other_lanes) {
  if (claim == kNobody) return false;
  return other_claim == claim || other_claim == kEveryone || (claim != kEveryone && !other_lanes[claim]);
}

class DefiniteAssignment {
 public:
  DefiniteAssignment(Module& module, uint32_t subgroup_size)
      : module_(module), invocations_(module.invocations()), subgroup_size_(subgroup_size) {}

  void run() {
    for (Variable* variable : module_.variables) {
      if (variable->space != Space::Workgroup || !variable->needs_zeroing) continue;
      slots_[variable] = variables_.size();
      variables_.push_back(variable);
      variable->needs_zeroing = false;
      here_.memory.push_back(std::make_shared<Cells>(variable->type->size / kCellBytes, kNobody));
    }
    if (variables_.empty()) return;
    for (uint32_t lane = 0; lane < invocations_; ++lane) everyone_.set(lane);
    here_.lanes = everyone_;
    run(module_.entry().body);
    for (Variable* variable : variables_) variable->needs_zeroing |= work_ > kMostWork;
  }

 private:
  /// A construct that is being interpreted.
  struct Frame {
    const Inst* construct = nullptr;
    Path arrived{};
    Lanes left{};  ///< The invocations that have exited to it or past it.
  };

  void run(const Block& block) {
    for (const Inst* inst : block.insts) {
      if (here_.lanes.none() || (work_ += kWorkOfAnInstruction) > kMostWork) return;
      if (inst->is(kConstruct)) {
        run_construct(*inst);
      } else if (inst->op == Op::Exit) {
        leave(*inst);
      } else if (inst->op == Op::WorkgroupBarrier) {
        publish();
      } else if (is_unproven(inst->place.variable)) {
        access(*inst);
      } else if (inst->is(kPrimitive) && is_tracked(inst->result())) {
        Column result = compute(*inst);
        columns_[inst->result()] = std::move(result);
      } else if (inst->op == Op::Input || inst->op == Op::SubgroupElect) {
        columns_[inst->result()] = input(*inst);
      }
    }
  }

  // Values.

  Column column(const Value* value) const {
    if (!value->is_constant()) return columns_[value];
    return {everyone_, std::vector(invocations_, static_cast<uint32_t>(value->bits()))};
  }

  Column input(const Inst& inst) const {
    const auto& size = module_.workgroup_size;
    Column result{.known = {}, .bits = std::vector<uint32_t>(invocations_)};
    for (uint32_t lane = 0; lane < invocations_; ++lane) {
      const std::array id{lane % size[0], lane / size[0] % size[1], lane / size[0] / size[1]};
      if (inst.op == Op::SubgroupElect) {
        // Only a subgroup's first lane is known to be elected. For any other, it depends on whether the lanes
        // before it are active.
        result.known[lane] = lane % subgroup_size_ == 0;
        result.bits[lane] = 1;
      } else {
        result.known[lane] =
            inst.input == Input::LocalInvocationId || inst.input == Input::LocalInvocationIndex;
        result.bits[lane] = inst.input == Input::LocalInvocationId ? id[inst.axis] : lane;
      }
    }
    return result;
  }

  Column compute(const Inst& inst) {
    const auto is_unknown = [&](const Value* value) {
      return !is_tracked(value) || (!value->is_constant() && columns_[value].known.none());
    };
    const Scalar scalar = inst.operands[0]->scalar();
    const bool is_logic = scalar == Scalar::Bool && (inst.op == Op::And || inst.op == Op::Or);
    if (!is_logic && inst.op != Op::Select && std::ranges::any_of(inst.operands, is_unknown)) return {};

    work_ += invocations_;
    std::array<Column, 3> in;
    Column result{everyone_, std::vector<uint32_t>(invocations_)};
    for (size_t i = 0; i < inst.operands.size(); ++i) {
      in[i] = column(inst.operands[i]);
      result.known &= in[i].known;
    }
    for (Column& operand : in) operand.bits.resize(invocations_);
    column_function(inst.op, scalar, inst.result()->scalar())(
        result.bits.data(), in[0].bits.data(), in[1].bits.data(), in[2].bits.data(), invocations_, 0);
    if (is_logic) result.known |= in[0].where(inst.op == Op::Or) | in[1].where(inst.op == Op::Or);
    if (inst.op == Op::Select)
      result.known = (in[2].where(false) & in[0].known) | (in[2].where(true) & in[1].known);
    return result;
  }

  // Control flow.

  void run_construct(const Inst& construct) {
    frames_.push_back({&construct});
    if (construct.op == Op::Loop) {
      run_loop(construct);
    } else if (construct.op == Op::If) {
      const Column condition = column(construct.operands[0]);
      Path otherwise{here_.lanes & ~condition.where(true), here_.memory};
      here_.lanes &= ~condition.where(false);
      run(construct.blocks[0]);
      here_ = std::move(otherwise);
      run(construct.blocks[1]);
    } else {
      run(construct.blocks[0]);
    }
    here_ = std::move(frames_.back().arrived);
    frames_.pop_back();
  }

  /// Interprets a loop. The set of written cells only grows, so one iteration with unknown parameters
  /// conservatively covers all the remaining ones.
  void run_loop(const Inst& loop) {
    const Block& body = loop.blocks[0];
    const Values* incoming = &loop.operands;
    for (uint32_t trip = 0; here_.lanes.any(); ++trip) {
      const bool has_unknown_count = (frames_.back().left & here_.lanes).any();
      const bool is_last =
          has_unknown_count || trip == kMostTrips || work_ > kMostWork / 2 || !accesses_unproven(body);
      std::vector<Column> parameters;
      for (const Value* value : *incoming) parameters.push_back(is_last ? Column{} : column(value));
      for (size_t i = 0; i < parameters.size(); ++i) columns_[body.parameters[i]] = std::move(parameters[i]);
      run(body);
      if (is_last || work_ > kMostWork) return;
      incoming = &body.terminator()->operands;
    }
  }

  void leave(const Inst& exit) {
    auto frame = frames_.rbegin();
    for (; frame->construct != exit.target; ++frame) frame->left |= here_.lanes;
    frame->left |= here_.lanes;
    for (size_t i = 0; i < exit.operands.size(); ++i) {
      if (is_tracked(exit.operands[i]))
        yield(column(exit.operands[i]), columns_[exit.target->results[i]], frame->arrived.lanes);
    }
    join(frame->arrived, std::exchange(here_, {}));
  }

  /// Merges an exit's operand into a construct's result, which already holds the values of the `earlier`
  /// invocations.
  void yield(const Column& given, Column& result, const Lanes& earlier) {
    work_ += invocations_;
    result.bits.resize(invocations_);
    for (uint32_t lane = 0; lane < invocations_; ++lane) {
      if (!here_.lanes[lane]) continue;
      result.known[lane] = given.known[lane] &&
                           (!earlier[lane] || (result.known[lane] && result.bits[lane] == given.bits[lane]));
      if (result.known[lane]) result.bits[lane] = given.bits[lane];
    }
  }

  void join(Path& path, Path other) {
    if (path.lanes.none()) {
      path = std::move(other);
      return;
    }
    for (size_t slot = 0; slot < variables_.size(); ++slot) {
      if (!path.memory[slot]) path.memory[slot] = other.memory[slot];
      if (!other.memory[slot] || path.memory[slot] == other.memory[slot]) continue;
      Cells& cells = writable(path.memory[slot]);
      const Cells& others = *other.memory[slot];
      work_ += std::ssize(cells);
      for (size_t i = 0; i < cells.size(); ++i) {
        if (survives(cells[i], others[i], other.lanes)) continue;
        cells[i] = survives(others[i], cells[i], path.lanes) ? others[i] : kNobody;
      }
    }
    path.lanes |= other.lanes;
  }

  // Memory.

  bool is_unproven(const Variable* variable) const {
    return variable && variable->space == Space::Workgroup && !variable->needs_zeroing && slots_[variable] &&
           here_.memory[*slots_[variable]];
  }

  bool accesses_unproven(const Block& block) {
    bool found = false;
    walk(block, [&](const Inst& inst) {
      found |= is_unproven(inst.place.variable);
      ++work_;
    });
    return found;
  }

  Cells& writable(std::shared_ptr<Cells>& cells) {
    if (cells.use_count() > 1) {
      cells = std::make_shared<Cells>(*cells);
      work_ += std::ssize(*cells) / 8;
    }
    return *cells;
  }

  /// Handles a barrier. Every invocation reaches it, so each one's writes become visible to all.
  void publish() {
    const auto is_private = [](Reader reader) { return reader < kEveryone; };
    for (std::shared_ptr<Cells>& cells : here_.memory) {
      if (!cells) continue;
      work_ += std::ssize(*cells) / 2;
      if (std::ranges::find(*cells, kNobody) == cells->end()) {
        cells = nullptr;
      } else if (std::ranges::any_of(*cells, is_private)) {
        std::ranges::replace_if(writable(cells), is_private, kEveryone);
      }
    }
  }

  void access(const Inst& inst) {
    const bool writes = inst.op == Op::Write || inst.op == Op::AtomicStore;
    const Value* scalar = inst.results.empty() ? inst.operands[2] : inst.result();
    const size_t scalars =
        inst.op == Op::Write ? inst.operands.size() - 2 : std::max<size_t>(inst.results.size(), 1);
    inst.place.variable->needs_zeroing |= scalar->type->size < kCellBytes;
    const auto width = static_cast<int64_t>(scalars * scalar->type->size / kCellBytes);
    const Column index = column(inst.operands[0]);
    const Column in_bounds = column(inst.operands[1]);
    const Lanes lanes = here_.lanes & (writes ? in_bounds.where(true) : ~in_bounds.where(false));
    std::shared_ptr<Cells>& cells = here_.memory[*slots_[inst.place.variable]];
    const auto first_cell = [&](int64_t at) {
      return (at * inst.place.scale + inst.place.displacement) / kCellBytes;
    };

    const auto visit = [&](int64_t first, Reader reader) {
      work_ += width;
      for (int64_t i = std::max<int64_t>(first, 0); i < std::min(first + width, std::ssize(*cells)); ++i) {
        const Reader claim = (*cells)[i];
        if (writes && claim == kNobody) writable(cells)[i] = reader;
        if (!writes && claim != kEveryone && claim != reader) inst.place.variable->needs_zeroing = true;
      }
    };
    for (uint32_t lane = 0; lane < invocations_; ++lane) {
      if (lanes[lane] && index.known[lane]) visit(first_cell(index.bits[lane]), static_cast<Reader>(lane));
    }
    if (writes || (lanes & ~index.known).none()) return;
    for (int64_t at = 0; first_cell(at) < std::ssize(*cells) && (at == 0 || inst.place.scale != 0); ++at)
      visit(first_cell(at), kEveryone);
  }

  Module& module_;
  const uint32_t invocations_;
  const uint32_t subgroup_size_;
  Lanes everyone_;
  std::vector<Variable*> variables_;
  /// Empty if the front end has already cleared `needs_zeroing`.
  SideTable<Variable, std::optional<size_t>> slots_;
  SideTable<Value, Column> columns_;
  std::vector<Frame> frames_;
  Path here_;
  int64_t work_ = 0;
};

}  // namespace

void drop_needless_zeroing(Module& module, uint32_t subgroup_size) {
  if (how_barriers_are_skipped(module) == Skipping::Never) DefiniteAssignment(module, subgroup_size).run();
}

}  // namespace lanework::passes
