#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "ir/evaluate.h"
#include "passes/cpu/passes.h"
#include "passes/cpu/shapes.h"
#include "passes/range_analysis.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

using Entries = std::array<Bits, 16>;

/// A value that follows from a nibble and constants.
struct Function {
  Value* nibble = nullptr;
  Entries entries{};
};

class Tabulator {
 public:
  Tabulator(Module& module, uint32_t lanes)
      : module_(module), shapes_(Shapes::of_gang(module, lanes)), ranges_(module) {}

  bool run() {
    rebuild_all(module_, module_.entry().body, [&](Inst& inst, Builder& builder) {
      ranges_.visit(inst);
      if (const std::optional<Function> function = function_of(inst)) {
        functions_[inst.result()] = function;
      } else {
        for (Value*& operand : inst.operands) {
          if (operand->scalar() == Scalar::F32 && functions_[operand])
            operand = look_up(*functions_[operand], builder);
        }
      }
      keep(inst, builder);
    });
    return !tables_.empty();
  }

 private:
  std::optional<Function> function_of(const Inst& inst) {
    if (!inst.is(kPrimitive) || !shapes_.of(inst.result()).is_varying()) return std::nullopt;
    Value* nibble = nullptr;
    bool follows = !inst.is(kInexact);
    for (const Value* operand : inst.operands) {
      if (operand->is_constant()) continue;
      const std::optional<Function>& known = functions_[operand];
      follows &= known && (!nibble || nibble == known->nibble);
      nibble = known ? known->nibble : nullptr;
    }
    Function function{follows ? nibble : inst.result()};
    if (!follows && !(is_int32(inst.result()->scalar()) && ranges_.of(inst.result()).is_within(0, 15)))
      return std::nullopt;
    for (size_t i = 0; i < function.entries.size(); ++i) {
      std::array<Bits, 3> operands{};
      for (size_t k = 0; follows && k < inst.operands.size(); ++k) {
        const Value* operand = inst.operands[k];
        operands[k] = operand->is_constant() ? operand->bits() : functions_[operand]->entries[i];
      }
      function.entries[i] =
          follows ? evaluate(inst.op, inst.operands[0]->scalar(), inst.result()->scalar(), operands) : i;
    }
    return function;
  }

  Value* look_up(const Function& function, Builder& builder) {
    Variable*& table = tables_[function.entries];
    if (!table) {
      std::vector<Constant> parts;
      for (const Bits bits : function.entries) parts.emplace_back(Scalar::F32, bits);
      const Type* type = module_.types.array(scalar_type(Scalar::F32), parts.size());
      table = module_.add_variable({.name = "table",
                                    .space = Space::Constant,
                                    .type = type,
                                    .writable = false,
                                    .initializer = Constant(type, std::move(parts))});
    }
    Inst* read =
        builder.append(Op::Read, {builder.convert(function.nibble, Scalar::U32), builder.boolean(true)});
    read->place = {table, sizeof(float), 0};
    return module_.add_result(read, scalar_type(Scalar::F32));
  }

  Module& module_;
  const Shapes shapes_;
  RangeAnalysis ranges_;
  SideTable<Value, std::optional<Function>> functions_;
  std::map<Entries, Variable*> tables_;
};

}  // namespace

bool tabulate_nibbles(Module& module, uint32_t lanes) { return Tabulator(module, lanes).run(); }

}  // namespace lanework::passes
