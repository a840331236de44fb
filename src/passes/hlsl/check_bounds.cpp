// Inserts explicit bounds checks. Direct3D checks only a buffer access's final offset, after it may have
// wrapped, and not at all through a root descriptor. It checks no other memory.
#include <algorithm>
#include <array>
#include <cctype>

#include "passes/hlsl/helpers.h"
#include "passes/hlsl/passes.h"
#include "passes/hlsl/ranges.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// The composite type that an Access or an Extract indexes into.
const Type* whole_of(const Inst& step) {
  return step.op == Op::Access ? step.operands[0]->type->element : step.operands[0]->type;
}

bool is_surely_outside(const Inst* step) {
  const Value* index = step->operands[1];
  return index->is_constant() && !whole_of(*step)->is_runtime_array() &&
         index->bits() >= whole_of(*step)->count;
}

/// Whether the step selects a struct member or a constant vector component. Such a step becomes part of the
/// accessor's name rather than a parameter.
bool is_named(const Inst& step) {
  const Type* whole = whole_of(step);
  return whole->is(Type::Kind::Struct) || (whole->is(Type::Kind::Vector) && step.operands[1]->is_constant());
}

const Type* result_of(const Inst& inst) { return inst.results.empty() ? nullptr : inst.result()->type; }

Value* all_inside(Builder& builder, const std::vector<const Inst*>& steps) {
  Value* all = nullptr;
  for (const Inst* step : steps) {
    const Type* whole = whole_of(*step);
    Value* count = whole->is_runtime_array()
                       ? builder.emit(Op::ArrayLength, scalar_type(Scalar::U32), {step->operands[0]})
                       : builder.u32(whole->count);
    Value* inside = builder.binary(Op::Lt, builder.convert(step->operands[1], Scalar::U32), count);
    all = all ? builder.binary(Op::And, all, inside) : inside;
  }
  return all;
}

Value* repeat(Builder& builder, const Inst& access, Values operands) {
  Inst* copy = builder.append(access.op, std::move(operands));
  return result_of(access) ? builder.module().add_result(copy, result_of(access)) : nullptr;
}

/// `condition ? access(operands) : 0`
Value* guarded(Builder& builder, Value* condition, const Inst& access, Values operands) {
  Inst* choice = builder.if_(condition);
  Builder inside = builder.in(choice->blocks[0]);
  Value* value = repeat(inside, access, std::move(operands));
  inside.exit(choice, value ? Values{value} : Values{});
  builder.in(choice->blocks[1]).exit(choice, value ? Values{builder.zero(value->type)} : Values{});
  return value ? builder.module().add_result(choice, value->type) : nullptr;
}

/// `load`, `store`, `atomic_add` and so on.
std::string verb_of(Op op) {
  std::string verb;
  for (const char letter : op == Op::AtomicCompareExchange ? "compareExchange" : name_of(op)) {
    if (std::isupper(letter) != 0) verb += '_';
    verb += static_cast<char>(std::tolower(letter));
  }
  return verb;
}

Helpers::Purpose accessor_for(const Inst& access, const Path& path) {
  constexpr std::array<std::string_view, 3> kIndices{"i", "j", "k"};
  const Variable& variable = *path.root->variable;
  Helpers::Purpose purpose{.name = verb_of(access.op) + "_" + std::string(variable.name),
                           .result = result_of(access),
                           .parameters = {},
                           .details = {variable.id}};
  for (const Inst* step : path.steps) {
    const Bits index = is_named(*step) ? step->operands[1]->bits() : UINT64_MAX;
    purpose.details.push_back(index);
    if (!is_named(*step)) {
      purpose.parameters.push_back(kIndices[purpose.parameters.size() % kIndices.size()]);
    } else {
      const std::vector<Member>& members = whole_of(*step)->members;
      purpose.name += "_" + (members.empty() ? std::string(1, "xyzw"[index]) : members[index].name);
    }
  }
  if (access.op == Op::AtomicCompareExchange) purpose.parameters.emplace_back("expected");
  purpose.parameters.emplace_back("value");
  return purpose;
}

Value* fill_accessor(Builder& body, const Values& parameters, const Inst& access, const Path& path) {
  auto parameter = parameters.begin();
  std::vector<const Inst*> checked;
  Values operands{path.root};
  for (const Inst* step : path.steps) {
    operands[0] = body.access(operands[0], is_named(*step) ? step->operands[1] : *parameter++);
    if (!is_named(*step)) checked.push_back(operands[0]->def);
  }
  operands.insert(operands.end(), parameter, parameters.end());
  if (checked.empty()) return repeat(body, access, std::move(operands));

  Value* condition = all_inside(body, checked);
  const Type* result = result_of(access);
  const bool fits_an_expression = access.op == Op::Load && result->depth <= 1 && result->members.empty();
  if (!result || fits_an_expression) return guarded(body, condition, access, std::move(operands));
  Inst* choice = body.if_(condition);
  Builder inside = body.in(choice->blocks[0]);
  inside.return_(repeat(inside, access, std::move(operands)));
  body.in(choice->blocks[1]).exit(choice);
  return body.zero(result);
}

class BoundsChecker {
 public:
  explicit BoundsChecker(const Module& module) : ranges_(module) {}

  std::optional<Value*> operator()(const Inst& inst, Builder& builder) {
    const bool is_access = inst.op == Op::Load || inst.op == Op::Store || inst.is(kAtomic);
    if (!is_access && inst.op != Op::Extract) return std::nullopt;
    const Path path = is_access ? path_of(inst.operands[0]) : Path{inst.operands[0], {&inst}};
    if (std::ranges::any_of(path.steps, is_surely_outside))
      return result_of(inst) ? builder.zero(result_of(inst)) : nullptr;

    std::vector<const Inst*> unproven = path.steps;
    std::erase_if(unproven, [&](const Inst* step) {
      return ranges_.of(*step, 1).is_within(0, int64_t{whole_of(*step)->count} - 1);
    });
    const Variable* variable = path.root->variable;
    if (variable && (variable->is_buffer() || !unproven.empty())) return call_accessor(inst, path, builder);
    if (unproven.empty()) return std::nullopt;
    return guarded(builder, all_inside(builder, unproven), inst, inst.operands);
  }

 private:
  Value* call_accessor(const Inst& access, const Path& path, Builder& builder) {
    Values arguments;
    for (const Inst* step : path.steps) {
      if (!is_named(*step)) arguments.push_back(builder.convert(step->operands[1], Scalar::U32));
    }
    arguments.insert(arguments.end(), access.operands.begin() + 1, access.operands.end());
    return helpers_.call(builder, accessor_for(access, path), std::move(arguments),
                         [&](Builder& body, const Values& parameters) {
                           return fill_accessor(body, parameters, access, path);
                         });
  }

  const Ranges ranges_;
  Helpers helpers_;
};

}  // namespace

void check_bounds(Module& module) {
  const SideTable<Value, uint32_t> uses = count_uses(module);
  for (Function* function : module.functions) {
    rebuild_all(module, function->body, [&](Inst& inst, Builder& builder) {
      // Drop an atomic's unused result, so that its accessor need not wait for the old value.
      if (inst.is(kAtomic) && inst.operands.size() > 1 && !inst.results.empty() && uses[inst.result()] == 0)
        inst.results.clear();
      inst.op == Op::UniformLoad ? lower_uniform_load(inst, builder) : keep(inst, builder);
    });
  }
  replace_all(module, BoundsChecker(module));
}

}  // namespace lanework::passes
