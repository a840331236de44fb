#include "ir/tiles.h"

#include <algorithm>
#include <numeric>

namespace lanework::ir {
namespace {

bool is_data(const Value* value) { return is_tile(value) || value->type->is_scalar(); }
bool is_scalar(const Value* value, Scalar scalar) { return value->type == scalar_type(scalar); }

/// Whether the value has the shape of `type`, or is a scalar that stands for every element.
bool spreads_over(const Value* value, const Type* type, Scalar scalar) {
  return is_scalar(value, scalar) || value->type == with_scalar(type, scalar);
}

bool is_atomic_on(Op op, Scalar scalar) {
  if (!is(op, kAtomic) || scalar == Scalar::Bool) return false;
  if (op == Op::AtomicLoad || op == Op::AtomicStore) return true;
  if (op == Op::AtomicExchange || op == Op::AtomicCompareExchange) return size_of(scalar) >= 4;
  return is_float(scalar) ? op == Op::AtomicAdd && contains(kFloats, scalar) : size_of(scalar) >= 4;
}

std::string_view flaw_in_access(const Inst& inst) {
  const TileAccess access(inst);
  const Values& operands = inst.operands;
  if (operands.size() < TileAccess::kFixedOperands || inst.results.size() != (access.gives_values() ? 2 : 1))
    return "the wrong number of operands or results";
  if (!operands[0]->variable || !access.buffer().type->is(Type::Kind::Array) ||
      !access.buffer().type->element->is_scalar())
    return "the first operand is no array of scalars";
  if (!is_token(access.token()) || !is_token(inst.results.back())) return "an access takes and gives a token";
  if (access.writes() && !access.buffer().writable) return "a read-only target";

  const Type* type = access.type();
  if (!(type->is_scalar() || type->is(Type::Kind::Tile)) || !spreads_over(access.data(), type, type->scalar))
    return "the data does not match the access";
  if (type->scalar == Scalar::Bool || size_of(type->scalar) != access.buffer().type->stride)
    return "the elements have another size than the buffer's";
  if (access.is_atomic() && !is_atomic_on(inst.atomic, type->scalar)) return "no such atomic on that type";
  if (!access.is_view()) {
    const bool is_exchange = access.is_atomic() && inst.atomic == Op::AtomicCompareExchange;
    const bool matches = operands.size() == TileAccess::kFixedOperands + (is_exchange ? 2 : 1) &&
                         spreads_over(access.offsets(), type, Scalar::I64) &&
                         spreads_over(access.mask(), type, Scalar::Bool) &&
                         spreads_over(access.replacement(), type, type->scalar);
    return matches ? "" : "the offsets or the mask do not match the access";
  }
  bool matches = operands.size() == TileAccess::kFixedOperands + 2 * type->shape.size() &&
                 is_scalar(access.offsets(), Scalar::I64);
  for (size_t axis = 0; matches && axis < type->shape.size(); ++axis)
    matches = is_scalar(access.count(axis), Scalar::U32) && is_scalar(access.stride(axis), Scalar::I64);
  return matches ? "" : "a view has an offset, and a count and a stride for each axis";
}

std::string_view flaw_in_combination(const Inst& inst) {
  const size_t count = inst.results.size();
  const Values& parameters = inst.blocks[0].parameters;
  if (count == 0 || inst.operands.size() != 2 * count || parameters.size() != 2 * count)
    return "each tile needs an identity, two parameters and a result";
  const std::vector<uint32_t>& shape = inst.operands[0]->type->shape;
  if (inst.axis >= shape.size()) return "no such axis";
  std::vector<uint32_t> result = shape;
  if (inst.op == Op::Reduce) result.erase(result.begin() + inst.axis);
  for (size_t i = 0; i < count; ++i) {
    const Scalar scalar = inst.operands[i]->scalar();
    if (inst.operands[i]->type != tile_type(scalar, shape) ||
        inst.results[i]->type != tile_type(scalar, result))
      return "shapes differ";
    if (!is_scalar(inst.operands[count + i], scalar) || !is_scalar(parameters[i], scalar) ||
        !is_scalar(parameters[count + i], scalar))
      return "an identity or a parameter of the wrong type";
  }
  bool is_scalar_code = inst.blocks[0].terminator()->target == &inst;
  std::vector<const Inst*> inside;
  walk(inst.blocks[0], [&](const Inst& step) {
    if (step.is(kConstruct)) inside.push_back(&step);
    const bool stays = &step == inst.blocks[0].terminator() || std::ranges::count(inside, step.target) != 0;
    is_scalar_code &= (step.is(kPure) || step.is(kConstruct) || stays) && !step.is(kTile) &&
                      std::ranges::none_of(step.operands, is_tile) &&
                      std::ranges::none_of(step.results, is_tile);
  });
  return is_scalar_code ? "" : "a combiner may only compute on scalars";
}

bool is_product(const Type* left, const Type* right, const Type* sum) {
  const size_t rank = sum->shape.size();
  if ((rank != 2 && rank != 3) || left->shape.size() != rank || right->shape.size() != rank) return false;
  const bool has_types =
      is_float(sum->scalar)
          ? contains(kFloats, sum->scalar) && is_float(left->scalar) && is_float(right->scalar)
          : is_int32(sum->scalar) && is_integer(left->scalar) && is_integer(right->scalar);
  return has_types && (rank == 2 || (left->shape[0] == sum->shape[0] && right->shape[0] == sum->shape[0])) &&
         left->shape[rank - 2] == sum->shape[rank - 2] && right->shape[rank - 1] == sum->shape[rank - 1] &&
         left->shape[rank - 1] == right->shape[rank - 2];
}

/// Whether the result is a rearrangement of the first operand, as the operation defines it.
bool rearranges(const Inst& inst) {
  const Type* source = inst.operands[0]->type;
  const Type* result = inst.result()->type;
  const size_t rank = source->shape.size();
  const size_t others = inst.operands.size() - 1;
  if (source->scalar != result->scalar) return false;
  if (inst.op == Op::Reshape) return others == 0 && source->scalars == result->scalars;
  if (inst.op == Op::Broadcast && source->is_scalar()) return others == 0;
  if (result->shape.size() != rank) return false;

  std::vector<uint32_t> expected = source->shape;
  switch (inst.op) {
    case Op::Broadcast:
      return others == 0 && std::ranges::equal(source->shape, result->shape, [](uint32_t from, uint32_t to) {
               return from == 1 || from == to;
             });
    case Op::Slice:
      return others == rank && std::ranges::equal(source->shape, result->shape, std::greater_equal()) &&
             std::all_of(inst.operands.begin() + 1, inst.operands.end(),
                         [](const Value* index) { return is_scalar(index, Scalar::U32); });
    case Op::Concat:
      if (others != 1 || inst.operands[1]->type != source || inst.axis >= rank) return false;
      expected[inst.axis] *= 2;
      break;
    default: {
      std::vector<uint32_t> axes(rank);
      std::iota(axes.begin(), axes.end(), 0);
      if (others != 0 || inst.cases.size() != 1 || !std::ranges::is_permutation(inst.cases[0], axes))
        return false;
      for (size_t axis = 0; axis < rank; ++axis) expected[axis] = source->shape[inst.cases[0][axis]];
    }
  }
  return expected == result->shape;
}

}  // namespace

std::optional<ParameterPlace> parameter_read_by(const Inst& inst) {
  if (inst.op != Op::Load) return std::nullopt;
  ParameterPlace place;
  const Value* pointer = inst.operands[0];
  for (; pointer->made_by(Op::Access); pointer = pointer->def->operands[0])
    place.offset += pointer->def->operands[0]->type->element->offset_of(pointer->def->operands[1]->bits());
  place.buffer = pointer->variable;
  return place;
}

Value* before_repeating(Value* tile) {
  while (tile->made_by(Op::Broadcast) || tile->made_by(Op::Reshape)) tile = tile->def->operands[0];
  return tile;
}

std::string_view flaw_in_tile_operation(const Inst& inst) {
  const Values& operands = inst.operands;
  const auto unless = [](bool holds, std::string_view flaw) { return holds ? "" : flaw; };
  if (TileAccess::is_one(inst)) return flaw_in_access(inst);
  if (inst.is(kConstruct)) return flaw_in_combination(inst);
  if (inst.op == Op::Assume) {
    return unless(inst.results.empty() && operands.size() == 1 && is_data(operands[0]) &&
                      operands[0]->scalar() == Scalar::Bool,
                  "an assumption is one bool or a tile of them");
  }
  if (inst.op == Op::AwaitEarlier)
    return unless(inst.results.empty() && operands.empty(), "it has no values");
  if (inst.op == Op::StageTile) {
    const bool is_bulk = operands.size() == 3 && is_scalar(operands[2], Scalar::U32);
    return unless(inst.results.empty() && (operands.size() == 2 || is_bulk) &&
                      is_scalar(operands[0], Scalar::U32) && is_tile(operands[1]),
                  "it takes a place, a tile and perhaps the place of some barriers");
  }
  if (inst.results.size() != 1) return "the wrong number of results";
  const Type* result = inst.result()->type;
  if (inst.op == Op::Join)
    return unless(is_token(inst.result()) && std::ranges::all_of(operands, is_token), "a join is of tokens");
  if (!is_data(inst.result())) return "the result is no tile";
  switch (inst.op) {
    case Op::Address:
      return unless(operands.size() == 1 && operands[0]->variable && is_scalar(inst.result(), Scalar::I64),
                    "an address is a buffer's, and an i64");
    case Op::Reserve:
      return unless(operands.size() == 1 && operands[0]->is_constant(), "the size is no constant");
    case Op::StagedTile:
      return unless(operands.size() == 1 && is_scalar(operands[0], Scalar::U32), "a place is a u32");
    case Op::AwaitTile:
      return unless(operands.size() == 1 && operands[0]->type == result, "the types differ");
    case Op::Iota: return unless(operands.empty() && is_integer(result->scalar), "an iota is of integers");
    case Op::Table:
      return unless(operands.size() == 1 && operands[0]->is_constant() &&
                        operands[0]->type->is(Type::Kind::Array) &&
                        operands[0]->type->element == scalar_type(result->scalar) &&
                        operands[0]->type->count == result->scalars,
                    "a table is a constant array with a scalar for each element");
    case Op::Mma:
      return unless(operands.size() == 3 && operands[2]->type == result &&
                        is_product(operands[0]->type, operands[1]->type, result),
                    "the factors do not match the sum");
    default:
      return unless(!operands.empty() && is_data(operands[0]) && rearranges(inst),
                    "the result does not match the operand");
  }
}

}  // namespace lanework::ir
