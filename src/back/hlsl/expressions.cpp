#include "back/hlsl/expressions.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanework::hlsl::back {
namespace {

using ir::Op;
using ir::Type;
using text::Expr;

/// Returns the intrinsic that implements an operation with the same operands in the same order, or an empty
/// string.
std::string_view intrinsic_for(Op op) {
  switch (op) {
    case Op::AtomicAdd: return "InterlockedAdd";
    case Op::AtomicMin: return "InterlockedMin";
    case Op::AtomicMax: return "InterlockedMax";
    case Op::AtomicAnd: return "InterlockedAnd";
    case Op::AtomicOr: return "InterlockedOr";
    case Op::AtomicXor: return "InterlockedXor";
    case Op::AtomicExchange: return "InterlockedExchange";
    case Op::AtomicCompareExchange: return "InterlockedCompareExchange";
    case Op::WorkgroupBarrier: return "GroupMemoryBarrierWithGroupSync";
    case Op::StorageBarrier:
    case Op::TextureBarrier: return "DeviceMemoryBarrierWithGroupSync";
    case Op::WorkgroupFence: return "GroupMemoryBarrier";
    case Op::StorageFence: return "DeviceMemoryBarrier";
    case Op::Fma: return "mad";
    case Op::InverseSqrt: return "rsqrt";
    case Op::CountOneBits: return "countbits";
    case Op::ReverseBits: return "reversebits";
    case Op::FirstLeadingBit: return "firstbithigh";
    case Op::FirstTrailingBit: return "firstbitlow";
    case Op::SubgroupAdd: return "WaveActiveSum";
    case Op::SubgroupMul: return "WaveActiveProduct";
    case Op::SubgroupMin: return "WaveActiveMin";
    case Op::SubgroupMax: return "WaveActiveMax";
    case Op::SubgroupAnd: return "WaveActiveBitAnd";
    case Op::SubgroupOr: return "WaveActiveBitOr";
    case Op::SubgroupXor: return "WaveActiveBitXor";
    case Op::SubgroupExclusiveAdd: return "WavePrefixSum";
    case Op::SubgroupExclusiveMul: return "WavePrefixProduct";
    case Op::SubgroupAll: return "WaveActiveAllTrue";
    case Op::SubgroupAny: return "WaveActiveAnyTrue";
    case Op::SubgroupBallot: return "WaveActiveBallot";
    case Op::SubgroupElect: return "WaveIsFirstLane";
    case Op::SubgroupBroadcastFirst: return "WaveReadLaneFirst";
    case Op::SubgroupShuffle: return "WaveReadLaneAt";
    case Op::QuadBroadcast: return "QuadReadLaneAt";
    case Op::QuadSwapX: return "QuadReadAcrossX";
    case Op::QuadSwapY: return "QuadReadAcrossY";
    case Op::QuadSwapDiagonal: return "QuadReadAcrossDiagonal";
    // After lowering, every other builtin has the same name in HLSL as in WGSL.
    default: return info(op).signatures.empty() ? "" : name_of(op);
  }
}

/// Whether an expression may be short-circuited: it does not matter if only some invocations evaluate it.
bool may_be_skipped(const Expr* root) {
  bool may = true;
  walk(root, [&](const Expr& expr) {
    may &= expr.kind != Expr::Kind::Operation || (!expr.callee && !is(expr.op, ir::kSubgroup));
  });
  return may;
}

bool is_int_literal(const Expr* expr) {
  return expr->kind == Expr::Kind::Constant && expr->type == ir::scalar_type(Scalar::I32);
}

}  // namespace

Expressions::Text Expressions::operation(const Expr& expr) {
  if (expr.kind == Expr::Kind::Conditional) return conditional(expr);
  if (is_on_texture(expr.op)) return on_texture(expr);
  const Expr* first = expr.operands.empty() ? nullptr : expr.operands[0];
  if (first && first->kind == Expr::Kind::Global && first->leaf->variable->is_buffer())
    return on_buffer(expr);
  switch (expr.op) {
    case Op::Construct: return construct(expr);
    case Op::Convert:
      return expr.type->is(Type::Kind::Matrix) ? cast(expr.type, *first)
                                               : call(declarations_.type(expr.type), operands_of(expr));
    case Op::Bitcast: return bitcast(expr);
    case Op::SubUnfused: return call(declarations_.precise_difference(expr.type), operands_of(expr));
    case Op::And:
    case Op::Or: return logic(expr);
    case Op::Select: return conditional(expr);
    case Op::Shl:
    case Op::Shr: return binary(expr.op, typed_operands_of(expr));
    // HLSL's matrices are the transposes of the IR's, so the operands are swapped.
    case Op::MatMul: return call("mul", {spell(*expr.operands[1]), spell(*first)});
    case Op::Pack2x16Float: return {fmt::format("dot(f32tof16({}), uint2(1u, 0x10000u))", value(*first))};
    case Op::Unpack2x16Float:
      return {
          fmt::format("f16tof32({} >> uint2(0u, 16u))", cast(ir::vector_type(Scalar::U32, 2), *first).code)};
    default:
      const std::string_view intrinsic = intrinsic_for(expr.op);
      return intrinsic.empty() ? text::Expressions::operation(expr)
                               : call(intrinsic, typed_operands_of(expr));
  }
}

/// Spells the operands, casting int literals if no other operand is an int: given only literals, DXC picks a
/// wider type.
std::vector<Expressions::Text> Expressions::typed_operands_of(const Expr& expr) {
  std::vector<Text> operands = operands_of(expr);
  const bool has_typed_int = std::ranges::any_of(expr.operands, [](const Expr* operand) {
    return operand->type == ir::scalar_type(Scalar::I32) && !is_int_literal(operand);
  });
  for (size_t i = 0; i < operands.size() && !has_typed_int; ++i) {
    if (is_int_literal(expr.operands[i]) && !operands[i].code.starts_with("int"))
      operands[i] = call("int", {operands[i]});
  }
  return operands;
}

Expressions::Text Expressions::construct(const Expr& expr) {
  if (text::is_aggregate(expr.type)) {
    const std::string list = call("", operands_of(expr)).code;
    return {"{" + list.substr(1, list.size() - 2) + "}"};
  }
  return expr.operands.size() == 1 ? cast(expr.type, *expr.operands[0])
                                   : call(declarations_.type(expr.type), operands_of(expr));
}

Expressions::Text Expressions::cast(const Type* type, const Expr& operand) {
  return {fmt::format("({}){}", declarations_.type(type), spell(operand).at_most(Level::Primary)),
          Level::Unary};
}

Expressions::Text Expressions::bitcast(const Expr& expr) {
  const Scalar from = expr.operands[0]->type->scalar;
  const Scalar to = expr.type->scalar;
  if (from == Scalar::F64 || to == Scalar::F64)
    return call(declarations_.double_cast(from == Scalar::F64), operands_of(expr));
  if (bits_in(to) == 64) return call(declarations_.type(expr.type), operands_of(expr));
  std::string name = "as" + declarations_.type(ir::scalar_type(to));
  if (name.ends_with("_t")) name.resize(name.size() - 2);
  return call(name, typed_operands_of(expr));
}

Expressions::Text Expressions::logic(const Expr& expr) {
  if (expr.type->scalar != Scalar::Bool) return binary(expr.op, operands_of(expr));
  return expr.type->is_scalar() && may_be_skipped(expr.operands[1])
             ? short_circuit(expr.op, operands_of(expr))
             : call(name_of(expr.op), operands_of(expr));
}

Expressions::Text Expressions::conditional(const Expr& expr) {
  std::vector<Text> operands = typed_operands_of(expr);
  if (expr.is(Op::Select)) {
    std::ranges::reverse(operands);
    if (!expr.operands[2]->type->is_scalar() || !may_be_skipped(expr.operands[0]) ||
        !may_be_skipped(expr.operands[1]))
      return call("select", std::move(operands));
  }
  const auto arm = [&](size_t i) { return std::move(operands[i]).at_most(Level::Logical); };
  return {fmt::format("{} ? {} : {}", arm(0), arm(1), arm(2)), Level::Conditional};
}

Expressions::Text Expressions::on_buffer(const Expr& expr) {
  const ir::Variable& buffer = *expr.operands[0]->leaf->variable;
  if (expr.op == Op::ArrayLength) return call(declarations_.size_of(buffer), {});
  if (buffer.space == ir::Space::Uniform) {
    const Expr& row = *expr.operands[1];
    const bool is_fixed = row.kind == Expr::Kind::Constant;
    return {fmt::format("{}[{}]", declarations_.rows_of(buffer),
                        is_fixed ? std::to_string(row.leaf->bits()) : value(row))};
  }
  std::vector<Text> arguments = operands_of(expr);
  arguments.erase(arguments.begin());
  const std::string method =
      expr.op == Op::Read ? fmt::format("Load<{}>", declarations_.type(expr.type))
      : expr.op == Op::Write
          ? fmt::format("Store<{}>", declarations_.type(expr.operands[2]->type))
          : fmt::format("{}{}", intrinsic_for(expr.op), expr.operands[2]->type->size == 8 ? "64" : "");
  return call(names_.of(&buffer) + "." + method, std::move(arguments));
}

}  // namespace lanework::hlsl::back
