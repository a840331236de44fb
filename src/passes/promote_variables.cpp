// Scalar replacement of aggregates and SSA construction (SROA and mem2reg) on structured control flow.
#include <algorithm>
#include <map>

#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

// A variable with more scalars than this stays in memory, since they would spill anyway.
constexpr size_t kMostCells = 256;

/// A range of instructions, numbered in program order.
struct Extent {
  uint32_t first = 0;
  uint32_t last = 0;

  bool holds(Extent other) const { return first <= other.first && other.last <= last; }
};

/// One scalar of a variable.
struct Cell {
  const Variable* variable;
  const Type* type;
  Value* value = nullptr;
};

struct Usage {
  bool must_stay = false;
  Extent extent;
  std::map<int64_t, uint32_t> cells;  ///< By displacement.
};

class Promoter {
 public:
  explicit Promoter(Module& module) : module_(module) {}

  bool run() {
    Block& body = module_.entry().body;
    survey(body);
    if (std::erase_if(module_.variables, [&](const Variable* variable) { return is_promoted(variable); }) ==
        0)
      return false;
    std::vector<uint32_t> written;
    find_carried(body, written);
    rewrite(body);
    return true;
  }

 private:
  bool is_promoted(const Variable* variable) const {
    return variable && variable->space == Space::Function && !usages_[variable].must_stay &&
           usages_[variable].cells.size() <= kMostCells;
  }

  static int64_t displacement(const Inst& access, size_t i) {
    return access.place.displacement + static_cast<int64_t>(access.operands[0]->bits() * access.place.scale +
                                                            i * scalars_of(access)[i]->type->size);
  }

  Cell& cell(const Inst& access, size_t i) {
    return cells_[usages_[access.place.variable].cells.at(displacement(access, i))];
  }

  void survey(const Block& block) {
    for (const Inst* inst : block.insts) {
      const uint32_t number = ++count_;
      if (inst->place.variable && inst->place.variable->space == Space::Function) note_access(*inst, number);
      for (const Block& inner : inst->blocks) survey(inner);
      extents_[inst] = {number, count_};
    }
  }

  void note_access(const Inst& inst, uint32_t number) {
    Usage& usage = usages_[inst.place.variable];
    usage.extent = {usage.extent.first == 0 ? number : usage.extent.first, number};
    if (inst.op == Op::Clear) return;
    usage.must_stay |= !inst.operands[0]->is_constant() || !is_constant(inst.operands[1], 1);
    for (size_t i = 0; !usage.must_stay && i < scalars_of(inst).size(); ++i) {
      if (usage.cells.try_emplace(displacement(inst, i), cells_.size()).second) {
        cells_.push_back({inst.place.variable, scalars_of(inst)[i]->type});
      }
    }
  }

  /// Finds the cells that each construct must carry as results or loop parameters (its phis): those that it
  /// writes, unless their variable is used only inside it.
  void find_carried(const Block& block, std::vector<uint32_t>& written) {
    for (const Inst* inst : block.insts) {
      if (inst->is(kConstruct)) {
        std::vector<uint32_t> inside;
        for (const Block& inner : inst->blocks) find_carried(inner, inside);
        std::ranges::sort(inside);
        inside.erase(std::unique(inside.begin(), inside.end()), inside.end());
        const auto is_local = [&](uint32_t i) {
          return extents_[inst].holds(usages_[cells_[i].variable].extent);
        };
        std::ranges::copy_if(inside, std::back_inserter(local_[inst]), is_local);
        std::erase_if(inside, is_local);
        written.insert(written.end(), inside.begin(), inside.end());
        carried_[inst] = std::move(inside);
      } else if (inst->op != Op::Read && is_promoted(inst->place.variable)) {
        const auto& cells = usages_[inst->place.variable].cells;
        if (inst->op == Op::Clear) {
          for (const auto& [at, index] : cells) written.push_back(index);
        } else {
          for (size_t i = 0; i < scalars_of(*inst).size(); ++i)
            written.push_back(cells.at(displacement(*inst, i)));
        }
      }
    }
  }

  Value* value_of(const Cell& cell) const {
    return cell.value ? cell.value : module_.constant(cell.type->scalar, 0);
  }

  void pass_cells(const Inst* construct, Values& operands) {
    for (const uint32_t index : carried_[construct]) operands.push_back(value_of(cells_[index]));
    check_size(module_, (passed_ += carried_[construct].size()) / 16);
  }

  void assign(Cell& cell, Value* value) {
    if (value->name.empty() && !value->is_constant()) value->name = cell.variable->name;
    cell.value = value;
  }

  void rewrite(Block& block) {
    rebuild(module_, block, [&](Inst& inst, Builder& builder) {
      values_.apply(inst.operands);
      if (is_promoted(inst.place.variable)) return rewrite_access(inst);
      if (inst.target) pass_cells(inst.target, inst.operands);
      if (inst.is(kConstruct)) rewrite_construct(inst);
      keep(inst, builder);
    });
  }

  void rewrite_access(const Inst& inst) {
    if (inst.op == Op::Clear) {
      for (const auto& [at, index] : usages_[inst.place.variable].cells) cells_[index].value = nullptr;
      return;
    }
    for (size_t i = 0; i < scalars_of(inst).size(); ++i) {
      if (inst.op == Op::Read) {
        values_.set(inst.results[i], value_of(cell(inst, i)));
      } else {
        assign(cell(inst, i), scalars_of(inst)[i]);
      }
    }
  }

  void rewrite_construct(Inst& inst) {
    const std::vector<uint32_t> carried = carried_[&inst];
    Values before;
    pass_cells(&inst, before);
    if (inst.op == Op::Loop) inst.operands.insert(inst.operands.end(), before.begin(), before.end());
    for (Block& block : inst.blocks) {
      for (size_t i = 0; i < carried.size(); ++i) {
        Cell& cell = cells_[carried[i]];
        assign(cell, inst.op == Op::Loop ? module_.add_parameter(block, cell.type, &inst) : before[i]);
      }
      rewrite(block);
      for (const uint32_t index : local_[&inst]) cells_[index].value = nullptr;
    }
    for (const uint32_t index : carried) assign(cells_[index], module_.add_result(&inst, cells_[index].type));
  }

  Module& module_;
  Substitution values_;
  std::vector<Cell> cells_;
  SideTable<Variable, Usage> usages_;
  SideTable<Inst, Extent> extents_;
  SideTable<Inst, std::vector<uint32_t>> carried_;
  SideTable<Inst, std::vector<uint32_t>> local_;
  uint32_t count_ = 0;
  uint64_t passed_ = 0;
};

}  // namespace

bool promote_variables(Module& module) { return Promoter(module).run(); }

}  // namespace lanework::passes
