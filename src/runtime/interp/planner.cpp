// Turns instructions into steps, and gives each value columns from its definition to its last use.
#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/diagnostic.h"
#include "base/error.h"
#include "base/limits.h"
#include "ir/expand.h"
#include "runtime/interp/columns.h"
#include "runtime/interp/last_uses.h"
#include "runtime/interp/layout.h"
#include "runtime/interp/observer.h"
#include "runtime/interp/plan.h"

namespace lanework::interp {
namespace {

using ir::Block;
using ir::Constant;
using ir::Inst;
using ir::Op;
using ir::Value;
using Kind = Step::Kind;

/// The number of columns reserved for scalar constants. Any further constants are materialised at each use.
constexpr uint32_t kConstantColumns = 128;
/// One instruction may become many steps, so they need a bound of their own.
constexpr uint64_t kMostSteps = 4 * limits::kInstructions;

uint32_t columns_of(Scalar scalar) { return static_cast<uint32_t>(ir::scalar_type(scalar)->words); }

Constant u32(uint64_t value) { return {Scalar::U32, value}; }

class Planner final : private ir::Arithmetic {
 public:
  Planner(const ir::Module& module, Observer* observer)
      : module_(module), observer_(observer), last_uses_(module), allocator_(module.invocations()) {}

  Plan run() && {
    allocator_.restart(kConstantColumns);
    for (const ir::Variable* variable : module_.variables) place(*variable);
    first_local_ = allocator_.top();
    for (const ir::Function* function : module_.functions) plan_function(*function);
    const Frame& entry = frames_[&module_.entry()];
    plan_.start = entry.start;
    plan_.columns = entry.columns;
    plan_.constructs = entry.constructs;
    return std::move(plan_);
  }

 private:
  /// Where a value is: in columns, or known at planning time. A pointer is known if it is a variable's
  /// address, or is derived from one by constant indices.
  struct Location {
    Range columns;
    Constant known;

    bool is_known() const { return known.type() != nullptr; }
  };

  /// A planned function. The counts include its callees, transitively.
  struct Frame {
    uint32_t start = 0;
    Range result;
    uint32_t columns = 0;
    uint32_t constructs = 0;
    uint64_t inlined_size = 0;
  };

  // Steps and columns.

  uint32_t position() const { return static_cast<uint32_t>(plan_.steps.size()); }
  Span span() const { return inst_ != nullptr ? inst_->origin.span : Span{}; }
  uint32_t width(const ir::Type* type) const { return allocator_.check(width_of(type), span()); }
  Range allocate(uint64_t count) { return allocator_.allocate(count, span()); }

  uint32_t emit(Step step) {
    if (plan_.steps.size() >= kMostSteps) refuse_size();
    step.inst = inst_;
    plan_.steps.push_back(step);
    return position() - 1;
  }

  [[noreturn]] void refuse_size() const {
    throw CompileError(span(), fmt::format("the kernel passes the limit of {} instructions after inlining",
                                           limits::kInstructions));
  }

  /// Allocates columns that live until the end of the current instruction.
  Column temporary(uint32_t count) { return temporaries_.emplace_back(allocate(count)).first; }

  Range define(const Value* value) { return locations_[value].columns = allocate(width_of(value->type)); }

  /// Returns a value's constant if it is known, or null if it is in columns.
  const Constant* known(const Value* value) const {
    if (value->is_constant()) return &value->constant;
    return locations_[value].is_known() ? &locations_[value].known : nullptr;
  }

  const Cell* keep(std::vector<Cell> cells) { return plan_.tables.insert(std::move(cells)).first->data(); }

  const Cell* table_of(const Value* value) {
    const Cell*& table = tables_[value];
    if (table == nullptr) {
      width(value->type);
      table = keep(cells_of(*known(value)));
    }
    return table;
  }

  Column column_holding(Cell cell) {
    if (const auto found = constants_.find(cell); found != constants_.end()) return found->second;
    if (plan_.constants.size() < kConstantColumns) {
      plan_.constants.push_back(cell);
      return constants_[cell] = static_cast<Column>(plan_.constants.size() - 1);
    }
    const Column column = temporary(1);
    emit({.kind = Kind::Fill, .out = column, .number = cell});
    return column;
  }

  Column columns_holding(Scalar scalar, Bits bits) {
    if (size_of(scalar) != 8) return column_holding(static_cast<Cell>(bits));
    const Column first = temporary(2);
    emit({.kind = Kind::Spread, .out = first, .count = 2, .table = keep(cells_of({scalar, bits}))});
    return first;
  }

  /// Returns the first column of a value, materialising it first if it is a constant.
  Column read(const Value* value) {
    const Constant* constant = known(value);
    if (constant == nullptr) return locations_[value].columns.first;
    if (constant->type()->is_scalar()) return columns_holding(constant->type()->scalar, constant->bits());
    const Column column = temporary(width(value->type));
    copy(column, value);
    return column;
  }

  Column read_operand(const Inst& inst, size_t index) {
    return index < inst.operands.size() ? read(inst.operands[index]) : 0;
  }

  void copy(Column out, const Value* value) {
    const uint32_t count = width(value->type);
    const Constant* constant = known(value);
    if (constant == nullptr) {
      emit({.kind = Kind::Copy, .out = out, .a = read(value), .count = count});
    } else if (count == 1 && constant->type()->is_scalar()) {
      emit({.kind = Kind::Fill, .out = out, .number = static_cast<Cell>(constant->bits())});
    } else if (constant->is_zero()) {
      emit({.kind = Kind::Fill, .out = out, .count = count});
    } else {
      emit({.kind = Kind::Spread, .out = out, .count = count, .table = table_of(value)});
    }
  }

  void assign(Column out, const Value* value) {
    emit({.kind = Kind::Assign, .out = out, .a = read(value), .count = width(value->type)});
  }

  // Variables, functions and blocks.

  void place(const ir::Variable& variable) {
    locations_[variable.pointer].known =
        lives_in_columns(variable.space)
            ? u32(allocator_.allocate(variable.type->words, variable.span).first)
            : Constant(ir::vector_type(Scalar::U32, 2), {u32(0), u32(variable.id)});
  }

  void initialize(const ir::Variable& variable) {
    Step step{.kind = Kind::Fill,
              .out = static_cast<Column>(known(variable.pointer)->bits()),
              .count = width(variable.type)};
    if (!variable.initializer.is_zero()) {
      step.kind = Kind::Spread;
      step.table = keep(cells_of(variable.initializer));
    }
    emit(step);
  }

  void plan_function(const ir::Function& function) {
    frame_ = {.start = position(), .columns = first_local_};
    ir::walk(function.body, [&](const Inst& inst) {
      inst_ = &inst;
      const Frame callee = inst.op == Op::Call ? frames_.at(inst.callee) : Frame{.inlined_size = 1};
      frame_.columns = std::max(frame_.columns, callee.columns);
      frame_.constructs = std::max(frame_.constructs, callee.constructs);
      frame_.inlined_size += callee.inlined_size;
      if (frame_.inlined_size > limits::kInstructions) refuse_size();
    });
    inst_ = nullptr;
    allocator_.restart(frame_.columns);
    depth_ = frame_.constructs;

    if (&function == &module_.entry()) {
      for (const ir::Variable* variable : module_.variables) {
        if (lives_in_columns(variable->space)) initialize(*variable);
      }
    }
    for (const Value* parameter : function.body.parameters) define(parameter);
    if (function.result != nullptr) frame_.result = allocate(width_of(function.result));
    plan_block(function.body);
    emit({.kind = Kind::Return});
    frame_.columns = allocator_.top();
    frames_[&function] = frame_;
  }

  void plan_block(const Block& block) {
    const Inst* outer = inst_;
    std::vector<uint32_t> joins;
    for (const Inst* inst : block.insts) {
      inst_ = inst;
      const size_t outer_temporaries = temporaries_.size();
      const Observer::Interest interest = observer_ ? observer_->interest_in(*inst) : Observer::Interest{};
      if (interest.before) plan_stop(*inst, Kind::Before);
      plan_inst(*inst, block);
      if (interest.after) plan_stop(*inst, Kind::After);
      if (inst->is(ir::kConstruct)) joins.push_back(position() - 1);

      for (; temporaries_.size() > outer_temporaries; temporaries_.pop_back())
        allocator_.release(temporaries_.back());
      for (const Value* result : inst->results)
        dying_[last_uses_.of(result)].push_back(locations_[result].columns);
      for (const Range range : std::exchange(dying_[inst], {})) allocator_.release(range);
    }
    for (const uint32_t join : joins) plan_.steps[join].next = position();
    inst_ = outer;
  }

  void plan_inst(const Inst& inst, const Block& block) {
    if (inst.is(ir::kConstruct)) return plan_construct(inst);
    if (inst.is(ir::kArithmetic)) return plan_arithmetic(inst);
    if (inst.is(ir::kBarrier)) return plan_barrier();
    if (inst.is(ir::kFence) || inst.op == Op::NoteTexel) return;
    if (inst.is(ir::kSubgroup)) return plan_subgroup(inst);
    if (inst.is(ir::kAtomic)) return plan_atomic(inst);
    switch (inst.op) {
      case Op::Exit: return plan_exit(inst);
      case Op::Repeat: return plan_repeat(inst);
      case Op::Return:
        if (!inst.operands.empty()) assign(frame_.result.first, inst.operands[0]);
        return;
      case Op::Call: return plan_call(inst);
      case Op::Input: return emit_result({.kind = Kind::Input});
      case Op::Name:
      case Op::Construct: return plan_construction(inst);
      case Op::Extract: return plan_extract(inst);
      case Op::Declare: return plan_declare(inst, block);
      case Op::Access: return plan_access(inst);
      case Op::Load: return plan_load(inst);
      case Op::Store: return plan_store(inst);
      case Op::ArrayLength:
        return emit_result({.kind = Kind::Length,
                            .a = read(inst.operands[0]),
                            .number = static_cast<uint32_t>(inst.operands[0]->type->element->stride)});
      case Op::UniformLoad:
        plan_barrier();
        plan_load(inst);
        return plan_barrier();
      default: internal_error("the interpreter takes the whole form of the IR");
    }
  }

  void plan_stop(const Inst& inst, Kind kind) {
    std::vector<Column> operands(inst.operands.size());
    for (size_t i = inst.op == Op::Extract ? 1 : 0; i < operands.size(); ++i)
      operands[i] = read(inst.operands[i]);
    const Column result = kind == Kind::After && !inst.results.empty() ? read(inst.result()) : 0;
    emit({.kind = kind, .out = result, .table = keep(std::move(operands))});
  }

  /// Emits a step that writes the current instruction's result.
  void emit_result(Step step) {
    const Range result = define(inst_->result());
    step.out = result.first;
    step.count = result.count;
    emit(step);
  }

  // Control flow.

  uint32_t enter() {
    frame_.constructs = std::max(frame_.constructs, depth_ + 1);
    emit({.kind = Kind::Enter, .number = depth_});
    return depth_++;
  }

  void plan_construct(const Inst& inst) {
    for (const Value* result : inst.results) define(result);
    const ir::Values& parameters = inst.blocks[0].parameters;
    for (size_t i = 0; i < parameters.size(); ++i) {
      copy(temporaries_.emplace_back(define(parameters[i])).first, inst.operands[i]);
    }
    const bool chooses = inst.op == Op::If || inst.op == Op::Switch;
    const Column selector = chooses ? read(inst.operands[0]) : 0;
    const uint32_t number = enter();
    entered_[&inst] = {number, position()};
    if (chooses) {
      for (size_t i = 0; i < inst.blocks.size(); ++i) plan_choice(inst, i, {.a = selector, .number = number});
    } else {
      plan_block(inst.blocks[0]);
    }
    emit({.kind = Kind::Join, .number = --depth_});
  }

  void plan_choice(const Inst& inst, size_t index, Step step) {
    step.kind = index + 1 == inst.blocks.size() ? Kind::Rest : inst.op == Op::If ? Kind::Branch : Kind::Match;
    if (step.kind == Kind::Match) {
      std::vector<Cell> cases = inst.cases[index];
      std::ranges::sort(cases);
      step.count = static_cast<uint32_t>(cases.size());
      step.table = keep(std::move(cases));
    }
    const uint32_t choice = emit(step);
    plan_block(inst.blocks[index]);
    plan_.steps[choice].next = position();
  }

  void plan_exit(const Inst& inst) {
    for (size_t i = 0; i < inst.operands.size(); ++i) assign(read(inst.target->results[i]), inst.operands[i]);
    emit({.kind = Kind::Exit, .number = entered_[inst.target].number});
  }

  void plan_repeat(const Inst& inst) {
    // This is a parallel copy through temporaries, since one parameter may be the next value of another.
    std::vector<Column> next;
    for (const Value* operand : inst.operands)
      copy(next.emplace_back(temporary(width(operand->type))), operand);
    for (size_t i = 0; i < next.size(); ++i) {
      const Range parameter = locations_[inst.target->blocks[0].parameters[i]].columns;
      emit({.kind = Kind::Copy, .out = parameter.first, .a = next[i], .count = parameter.count});
    }
    emit({.kind = Kind::Repeat, .next = entered_[inst.target].body});
  }

  void plan_call(const Inst& inst) {
    const Frame& callee = frames_.at(inst.callee);
    for (size_t i = 0; i < inst.operands.size(); ++i)
      copy(read(inst.callee->body.parameters[i]), inst.operands[i]);
    enter();
    emit({.kind = Kind::Call, .next = callee.start});
    emit({.kind = Kind::Rest, .number = --depth_});
    if (!inst.results.empty()) emit_result({.kind = Kind::Copy, .a = callee.result.first});
  }

  // Values.

  void plan_construction(const Inst& inst) {
    Column out = define(inst.result()).first;
    for (const Value* part : inst.operands) {
      copy(out, part);
      out += width(part->type);
    }
  }

  void plan_extract(const Inst& inst) {
    const Value* composite = inst.operands[0];
    const Value* index = inst.operands[1];
    const Constant* whole = known(composite);
    const uint32_t bound = composite->type->count;
    if ((whole != nullptr && whole->is_zero()) || (index->is_constant() && index->bits() >= bound)) {
      locations_[inst.result()].known = Constant::zero(inst.result()->type);
    } else if (index->is_constant() && whole != nullptr) {
      Constant part = whole->part(index->bits());
      locations_[inst.result()].known = std::move(part);
    } else if (index->is_constant()) {
      const auto before = static_cast<uint32_t>(columns_before(composite->type, index->bits()));
      emit_result({.kind = Kind::Copy, .a = read(composite) + before});
    } else if (whole != nullptr) {
      emit_result({.kind = Kind::LookUp, .b = read(index), .bound = bound, .table = table_of(composite)});
    } else {
      emit_result({.kind = Kind::Pick, .a = read(composite), .b = read(index), .bound = bound});
    }
  }

  void plan_subgroup(const Inst& inst) {
    const std::optional<Op> combiner = combiner_of(inst.op);
    const Scalar scalar = inst.result()->scalar();
    emit_result({.kind = Kind::Subgroup,
                 .a = read_operand(inst, 0),
                 .b = read_operand(inst, 1),
                 .function = combiner ? ir::column_function(*combiner, scalar, scalar) : nullptr});
  }

  ir::Term constant(Scalar scalar, Bits bits) override { return {scalar, columns_holding(scalar, bits)}; }

  ir::Term apply(Op op, Scalar result, std::span<const ir::Term> operands) override {
    const auto column = [&](size_t i) {
      return static_cast<Column>(operands[i < operands.size() ? i : 0].handle);
    };
    const Column out = temporary(columns_of(result));
    emit({.kind = Kind::Compute,
          .out = out,
          .a = column(0),
          .b = column(1),
          .c = column(2),
          .function = ir::column_function(op, operands[0].scalar, result)});
    return {result, out};
  }

  void plan_arithmetic(const Inst& inst) {
    std::vector<ir::Operand> operands;
    for (const Value* value : inst.operands) {
      ir::Operand& operand = operands.emplace_back(ir::Operand{.type = value->type});
      const Column first = read(value);
      for (uint32_t i = 0; i < value->type->scalars; ++i)
        operand.terms.push_back({value->scalar(), first + i * columns_of(value->scalar())});
    }
    Column out = define(inst.result()).first;
    const uint32_t start = position();
    std::vector<ir::Term> terms = ir::expand(*this, inst.op, inst.result()->type, operands);
    for (const ir::Term term : terms) {
      const auto from = static_cast<Column>(term.handle);
      if (redirect(start, from, out)) {
        for (ir::Term& later : terms) later.handle = later.handle == from ? out : later.handle;
      } else {
        emit({.kind = Kind::Copy, .out = out, .a = from, .count = columns_of(term.scalar)});
      }
      out += columns_of(term.scalar);
    }
  }

  /// Coalesces a copy: if a step from `start` on writes the temporary `from`, renames it to `to` in those
  /// steps and returns true.
  bool redirect(uint32_t start, Column from, Column to) {
    const std::span<Step> steps = std::span(plan_.steps).subspan(start);
    const auto is_temporary = [=](Range range) { return range.first == from; };
    if (std::ranges::none_of(temporaries_, is_temporary) ||
        std::ranges::count(steps, from, &Step::out) == 0) {
      return false;
    }
    for (Step& step : steps) {
      for (Column* column : {&step.out, &step.a, &step.b, &step.c}) {
        if (*column == from) *column = to;
      }
    }
    return true;
  }

  // Memory.

  void plan_barrier() { emit({.kind = Kind::Barrier}); }

  void plan_declare(const Inst& inst, const Block& block) {
    const Range variable = allocate(inst.result()->type->element->words);
    locations_[inst.result()].known = u32(variable.first);
    dying_[block.terminator()].push_back(variable);
    emit({.kind = Kind::Fill, .out = variable.first, .count = variable.count});
  }

  void plan_access(const Inst& inst) {
    const Value* base = inst.operands[0];
    const Value* index = inst.operands[1];
    const ir::Type* composite = base->type->element;
    const bool in_columns = lives_in_columns(base->type->space);
    const auto offset_of = [&](uint32_t i) {
      return static_cast<uint32_t>(in_columns ? columns_before(composite, i) : composite->offset_of(i));
    };
    if (!index->is_constant() || index->bits() >= composite->count) {
      return emit_result({.kind = Kind::Element,
                          .a = read(base),
                          .b = read(index),
                          .number = offset_of(1),
                          .bound = composite->count});
    }
    const uint32_t offset = offset_of(index->bits());
    const Constant* pointer = known(base);
    if (pointer == nullptr) return emit_result({.kind = Kind::Member, .a = read(base), .number = offset});
    Constant part =
        in_columns ? u32(pointer->bits() + offset)
                   : Constant(pointer->type(), {u32(pointer->part(0).bits() + offset), pointer->part(1)});
    locations_[inst.result()].known = std::move(part);
  }

  const Field* fields(const ir::Type* type) {
    std::vector<Field>& kept = plan_.fields[type];
    if (kept.empty()) {
      width(type);
      kept = fields_of(type);
    }
    return kept.data();
  }

  void plan_load(const Inst& inst) {
    const Value* pointer = inst.operands[0];
    if (!lives_in_columns(pointer->type->space)) {
      emit_result({.kind = Kind::Load, .a = read(pointer), .fields = fields(inst.result()->type)});
    } else if (const Constant* column = known(pointer)) {
      emit_result({.kind = Kind::Copy, .a = static_cast<Column>(column->bits())});
    } else {
      emit_result({.kind = Kind::LoadColumns, .a = read(pointer)});
    }
  }

  void plan_store(const Inst& inst) {
    const Value* pointer = inst.operands[0];
    const Value* value = inst.operands[1];
    const uint32_t count = width(value->type);
    if (!lives_in_columns(pointer->type->space)) {
      emit({.kind = Kind::Store,
            .a = read(pointer),
            .b = read(value),
            .count = count,
            .fields = fields(value->type)});
    } else if (const Constant* column = known(pointer)) {
      assign(static_cast<Column>(column->bits()), value);
    } else {
      emit({.kind = Kind::StoreColumns, .a = read(pointer), .b = read(value), .count = count});
    }
  }

  void plan_atomic(const Inst& inst) {
    const Step step{.kind = Kind::Atomic,
                    .a = read(inst.operands[0]),
                    .b = read_operand(inst, 1),
                    .c = read_operand(inst, 2),
                    .count = 0};
    if (inst.results.empty()) {
      emit(step);
    } else {
      emit_result(step);
    }
  }

  struct EnteredConstruct {
    uint32_t number = 0;
    uint32_t body = 0;  ///< Its first step.
  };

  const ir::Module& module_;
  Observer* observer_;
  const LastUses last_uses_;
  Plan plan_;
  ColumnAllocator allocator_;
  Column first_local_ = 0;

  ir::SideTable<Value, Location> locations_;
  ir::SideTable<Value, const Cell*> tables_;
  ir::SideTable<Inst, std::vector<Range>> dying_;  ///< The columns to free after each instruction.
  ir::SideTable<Inst, EnteredConstruct> entered_;
  std::unordered_map<Cell, Column> constants_;
  std::unordered_map<const ir::Function*, Frame> frames_;
  std::vector<Range> temporaries_;

  Frame frame_;
  const Inst* inst_ = nullptr;
  uint32_t depth_ = 0;
};

}  // namespace

Plan make_plan(const ir::Module& module, Observer* observer) { return Planner(module, observer).run(); }

}  // namespace lanework::interp
