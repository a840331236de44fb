#include "ir/verifier.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "ir/tensor_cores.h"
#include "ir/textures.h"
#include "ir/tiles.h"

namespace lanework::ir {
namespace {

bool same_types(const Values& a, const Values& b) {
  return std::ranges::equal(a, b, {}, &Value::type, &Value::type);
}
bool is_bool(const Value* value) { return value->type == scalar_type(Scalar::Bool); }
bool is_index(const Value* value) { return value->type->is_scalar() && is_int32(value->scalar()); }
bool is_pointer(const Value* value) { return value->type->is(Type::Kind::Pointer); }
bool points_into_buffer(const Value* value) {
  return is_pointer(value) && (value->type->space == Space::Storage || value->type->space == Space::Uniform);
}

class Verifier {
 public:
  explicit Verifier(const Module& module) : module_(module) {}

  /// Throws a Flaw.
  void verify() {
    require(!module_.functions.empty() && module_.entry().body.parameters.empty(),
            "the last function must take nothing");
    check_form_of_module();
    for (const Function* function : module_.functions) {
      function_ = function;
      block(function->body, nullptr);
      finished_.insert(function);
    }
  }

 private:
  void require(bool holds, std::string_view fault) const {
    if (!holds) throw Flaw{fault, inst_};
  }

  void require_counts(size_t operands, size_t results) const {
    require(inst_->operands.size() == operands, "the wrong number of operands");
    require(inst_->results.size() == results, "the wrong number of results");
  }

  void define(const Values& values, const Inst* def) {
    for (const Value* value : values) {
      require(value->def == def, "a value names another definition");
      require(!is_abstract(value->scalar()), "an abstract value");
      visible_[value] = true;
    }
  }

  void hide(const Values& values) {
    for (const Value* value : values) visible_[value] = false;
  }

  void block(const Block& block, const Inst* owner) {
    require(!block.insts.empty(), "an empty block");
    define(block.parameters, owner);
    for (const Inst* inst : block.insts) {
      inst_ = inst;
      require(!std::exchange(seen_[inst], true), "an instruction stands twice");
      require(inst->is(kTerminator) == (inst == block.terminator()),
              "a block's last instruction must alone end it");
      require(inst->op != Op::Repeat || (owner && inst->target == owner && owner->op == Op::Loop),
              "a repeat outside its loop's own block");
      check(*inst);
      check_form(*inst);
      open_[inst] = true;
      for (const Block& inner : inst->blocks) this->block(inner, inst);
      open_[inst] = false;
      define(inst->results, inst);
    }
    hide(block.parameters);
    for (const Inst* inst : block.insts) hide(inst->results);
  }

  void check(const Inst& inst) {
    for (const Value* operand : inst.operands) {
      require(operand != nullptr, "a null operand");
      require(operand->is_constant() || operand->variable || visible_[operand], "an operand is not visible");
      require(!is_abstract(operand->scalar()), "an abstract operand");
    }
    require(inst.is(kConstruct) != inst.blocks.empty(), "blocks belong to constructs");
    if (inst.is(kSubgroup) && info(inst.op).domain != kNone)
      require(!inst.operands.empty() && info(inst.op).accepts(inst.operands[0]->scalar()),
              "an operand outside the domain");
    if (inst.is(kTile) || inst.is(kTensor)) {
      const std::string_view flaw =
          inst.is(kTile) ? flaw_in_tile_operation(inst) : flaw_in_tensor_operation(inst);
      return require(flaw.empty(), flaw);
    }
    require(inst.op != Op::Choose, "a choice that was not expanded");
    if (is_on_texture(inst.op))
      return require(TextureCall::of(inst).texture != nullptr, "the wrong operands for the texture");
    if (inst.place.variable) return check_placed(inst);
    if (inst.is(kConstruct) || inst.is(kTerminator)) return check_structure(inst);
    if (inst.is(kComponentWise)) return check_component_wise(inst);
    check_other(inst);
  }

  bool has(Form property) const { return (module_.form & property) != 0; }

  void check_form_of_module() const {
    require(!has(form::kInlined) || module_.functions.size() == 1, "several functions in the form 'inlined'");
    for (const Variable* variable : module_.variables) {
      require(!has(form::kDesugared) || variable->space != Space::Private,
              "a private variable in the form 'desugared'");
    }
  }

  void check_form(const Inst& inst) const {
    const auto forbid = [&](Form property, bool is_here, std::string_view fault) {
      require(!is_here || !has(property), fault);
    };
    const auto allow = [&](Form property, bool is_here, std::string_view fault) {
      require(!is_here || has(property), fault);
    };
    const auto involves = [&](auto&& test) {
      return std::ranges::any_of(inst.operands, test) || std::ranges::any_of(inst.results, test);
    };
    const auto involves_any = [&](ScalarSet scalars) {
      return involves([&](const Value* value) { return (value->type->made_of & scalars) != 0; });
    };
    const bool is_indexed = inst.place.variable && !inst.operands.empty();
    const auto reads = [&](Input input) { return inst.op == Op::Input && inst.input == input; };

    allow(form::kTiles, inst.is(kTile) || involves(is_tile) || involves(is_token),
          "a tile or a token outside the form 'tiles'");
    forbid(form::kInlined, is_on_texture(inst.op), "an operation on a texture in the form 'inlined'");
    forbid(form::kInlined, inst.op == Op::Return && &inst != function_->body.terminator(),
           "an early return in the form 'inlined'");
    forbid(form::kDesugared, inst.op == Op::Switch || inst.op == Op::UniformLoad,
           "an operation that the form 'desugared' lacks");
    forbid(form::kPlaces, involves(is_pointer), "a pointer in the form 'places'");
    allow(form::kPlaces, inst.place.variable != nullptr, "a place outside the form 'places'");
    forbid(form::kScalarized, involves([](const Value* value) { return !value->type->is_scalar(); }),
           "a composite value in the form 'scalarized'");
    forbid(form::kScalarized, inst.is(kArithmetic) && !inst.is(kPrimitive),
           "arithmetic that is not primitive in the form 'scalarized'");
    forbid(form::kNativeConversions, inst.op == Op::Convert && involves_any(kSoftFloats),
           "a conversion that the form 'native_conversions' lacks");
    allow(form::kSignedIndices, is_indexed && inst.operands[0]->scalar() == Scalar::I32,
          "a signed index outside the form 'signed_indices'");
    forbid(form::kExpandedMath, inst.is(kInexact) && inst.op < Op::ReduceAngle && involves_any(kF32),
           "a transcendental in the form 'expanded_math'");
    forbid(form::kLinearIds, reads(Input::LocalInvocationId), "a local id in the form 'linear_ids'");
    allow(form::kInterleavedVectors, inst.is_interleaved,
          "an interleaved access outside the form 'interleaved_vectors'");
    forbid(form::kNativeScalars, involves_any(kSoftFloats | scalars_of_size(1)),
           "a scalar that the form 'native_scalars' lacks");
    forbid(form::kInputsInEntry, inst.op == Op::Input && function_ != &module_.entry(),
           "an input outside the entry point in the form 'inputs_in_entry'");
    forbid(form::kComputedWorkgroupIndex, reads(Input::WorkgroupIndex),
           "an input that the form 'computed_workgroup_index' lacks");
    forbid(form::kSpecializedCalls, inst.op == Op::Call && involves(points_into_buffer),
           "a buffer is passed in the form 'specialized_calls'");
    forbid(form::kHlslInputs, reads(Input::NumWorkgroups), "an input that the form 'hlsl_inputs' lacks");
    forbid(form::kByteAddresses, inst.op == Op::Access && points_into_buffer(inst.result()),
           "a pointer into a buffer in the form 'byte_addresses'");
  }

  void check_structure(const Inst& inst) const {
    const Values& operands = inst.operands;
    switch (inst.op) {
      case Op::If:
        return require(operands.size() == 1 && is_bool(operands[0]) && inst.blocks.size() == 2,
                       "an if takes one bool and has two blocks");
      case Op::Switch:
        return require(
            operands.size() == 1 && is_index(operands[0]) && inst.blocks.size() == inst.cases.size() + 1,
            "a switch takes one integer, and has a block for each case and one more");
      case Op::Loop:
        return require(same_types(operands, inst.blocks[0].parameters), "first values do not match");
      case Op::Exit:
        require(inst.target && open_[inst.target], "the target does not enclose it");
        if (inst.target->is(kTile)) {
          const auto of_element = [](const Value* result) { return scalar_type(result->scalar()); };
          return require(std::ranges::equal(operands, inst.target->results, {}, &Value::type, of_element),
                         "results do not match");
        }
        return require(same_types(operands, inst.target->results), "results do not match");
      case Op::Repeat:
        return require(same_types(operands, inst.target->blocks[0].parameters), "values do not match");
      case Op::Return:
        return require((operands.empty() ? nullptr : operands[0]->type) == function_->result,
                       "the wrong type");
      default: return;
    }
  }

  void check_placed(const Inst& inst) const {
    if (inst.op == Op::Clear || inst.op == Op::StartOf) return;
    if (inst.op == Op::ArrayLength)
      return require(inst.place.scale != 0, "an array's length needs its stride");
    require(inst.operands.size() >= 2 && is_index(inst.operands[0]) && is_bool(inst.operands[1]),
            "a bad address");
    require(inst.op == Op::Read || inst.op == Op::AtomicLoad || inst.place.variable->writable,
            "a read-only target");
  }

  void check_component_wise(const Inst& inst) const {
    require(inst.results.size() == 1 && !inst.operands.empty(), "arithmetic has operands and one result");
    const Type* result = inst.result()->type;
    const Scalar first = inst.operands[0]->scalar();
    require(std::ranges::none_of(inst.operands, is_token) && !is_token(inst.result()),
            "arithmetic on a token");
    if (inst.op == Op::Bitcast) {
      return require(
          inst.operands[0]->type->scalars * size_of(first) == result->scalars * size_of(result->scalar),
          "sizes differ");
    }
    require(info(inst.op).domain == kNone || info(inst.op).accepts(first), "an operand outside the domain");
    for (const Value* operand : inst.operands) {
      require(operand->type->is_scalar() || with_scalar(operand->type, result->scalar) == result,
              "shapes differ");
    }
    if (inst.op == Op::Shl || inst.op == Op::Shr)
      require(inst.operands.size() == 2 && inst.operands[1]->scalar() == Scalar::U32,
              "a shift's count is no u32");
    const bool has_twin_operands = (inst.op >= Op::Add && inst.op <= Op::Xor && inst.op != Op::Neg) ||
                                   is_comparison(inst.op) || inst.op == Op::Select;
    if (!has_twin_operands) return;
    require(inst.operands.size() >= 2 && inst.operands[1]->scalar() == first, "operand types differ");
    require(result->scalar == (is_comparison(inst.op) ? Scalar::Bool : first), "the wrong result type");
  }

  void check_other(const Inst& inst) const {
    const Values& operands = inst.operands;
    switch (inst.op) {
      case Op::Call:
        require(finished_.contains(inst.callee), "the callee does not come first");
        return require(std::ranges::equal(operands, inst.callee->body.parameters, passes_as),
                       "arguments do not match");
      case Op::Input:
      case Op::Declare: return require_counts(0, 1);
      case Op::Construct:
        require(inst.results.size() == 1, "the wrong number of results");
        require(operands.size() == inst.result()->type->count, "the wrong number of parts");
        for (uint32_t i = 0; i < operands.size(); ++i) {
          require(operands[i]->type == inst.result()->type->part(i), "a part of the wrong type");
        }
        return;
      case Op::Extract:
        require_counts(2, 1);
        return check_index(operands[0]->type, operands[1], inst.result()->type);
      case Op::Access:
        require_counts(2, 1);
        require(is_pointer(operands[0]), "not a pointer");
        return check_index(operands[0]->type->element, operands[1], inst.result()->type->element);
      case Op::Load:
        require_counts(1, 1);
        return require(is_pointer(operands[0]) && operands[0]->type->element == inst.result()->type,
                       "the pointer does not point to the value's type");
      case Op::Store:
        require_counts(2, 0);
        return require(is_pointer(operands[0]) && operands[0]->type->element == operands[1]->type,
                       "the pointer does not point to the value's type");
      default: return;
    }
  }

  static bool passes_as(const Value* argument, const Value* parameter) {
    if (is_pointer(argument) && is_pointer(parameter))
      return argument->type->element == parameter->type->element;
    return argument->type == parameter->type;
  }

  void check_index(const Type* composite, const Value* index, const Type* part) const {
    require(is_index(index), "the index is no 32-bit integer");
    if (!composite->is(Type::Kind::Struct)) return require(composite->element == part, "the wrong part type");
    require(index->is_constant() && index->bits() < composite->count, "no such member");
    require(composite->part(index->bits()) == part, "the wrong member type");
  }

  const Module& module_;
  const Function* function_ = nullptr;
  const Inst* inst_ = nullptr;
  std::unordered_set<const Function*> finished_;
  SideTable<Value, bool> visible_;
  SideTable<Inst, bool> seen_;
  SideTable<Inst, bool> open_;
};

}  // namespace

std::optional<Flaw> find_flaw(const Module& module) {
  try {
    Verifier(module).verify();
    return std::nullopt;
  } catch (const Flaw& flaw) {
    return flaw;
  }
}

void verify(const Module& module, std::string_view maker) {
  const std::optional<Flaw> flaw = find_flaw(module);
  if (!flaw) return;
  std::string where;
  if (flaw->inst) where = fmt::format(" in `{}`", name_of(flaw->inst->op));
  if (flaw->inst && module.source && flaw->inst->origin.span.known())
    where += fmt::format(" of line {}", module.source->line_of(flaw->inst->origin.span.begin));
  internal_error(fmt::format("{} left bad IR: {}{}", maker, flaw->what, where));
}

}  // namespace lanework::ir
