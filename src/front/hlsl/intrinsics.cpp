#include "front/hlsl/intrinsics.h"

#include <algorithm>
#include <unordered_map>

#include "front/hlsl/predeclared.h"

namespace lanework::hlsl {
namespace {

struct Unsupported {
  std::string_view names;
  std::string_view why;
};

constexpr Unsupported kUnsupported[] = {
    {"Barrier", "use one such as 'GroupMemoryBarrierWithGroupSync'"},
    {"ddx ddy ddx_coarse ddy_coarse ddx_fine ddy_fine fwidth clip EvaluateAttributeAtSample "
     "EvaluateAttributeCentroid "
     "EvaluateAttributeSnapped GetAttributeAtVertex GetRenderTargetSampleCount GetRenderTargetSamplePosition "
     "IsHelperLane SetMeshOutputCounts DispatchMesh tex1D tex2D tex3D texCUBE tex2Dlod",
     "it belongs to the graphics stages"},
    {"Sample SampleBias SampleCmp SampleCmpBias CalculateLevelOfDetail CalculateLevelOfDetailUnclamped",
     "it needs derivatives; give a level, as to 'SampleLevel', or gradients"},
    {"TraceRay CallShader ReportHit IgnoreHit AcceptHitAndEndSearch DispatchRaysIndex DispatchRaysDimensions "
     "WorldRayOrigin WorldRayDirection ObjectRayOrigin ObjectRayDirection RayTMin RayTCurrent RayFlags "
     "InstanceIndex "
     "InstanceID GeometryIndex PrimitiveIndex HitKind ObjectToWorld ObjectToWorld3x4 ObjectToWorld4x3 "
     "WorldToObject "
     "WorldToObject3x4 WorldToObject4x3",
     "it belongs to ray tracing"},
    {"InterlockedExchangeFloat InterlockedCompareExchangeFloatBitwise InterlockedCompareStoreFloatBitwise",
     "atomics take integers; pass a float's bits with 'asuint'"},
    {"WaveMatch WaveMultiPrefixSum WaveMultiPrefixProduct WaveMultiPrefixBitAnd WaveMultiPrefixBitOr "
     "WaveMultiPrefixBitXor WaveMultiPrefixCountBits msad4 AddUint64 CheckAccessFullyMapped D3DCOLORtoUBYTE4 "
     "printf errorf abort noise dst lit SampleCmpGrad GatherCmpGreen GatherCmpBlue GatherCmpAlpha GatherRaw",
     ""},
};

const std::unordered_map<std::string_view, const Intrinsic*>& by_name() {
  static const auto all = [] {
    std::unordered_map<std::string_view, const Intrinsic*> table;
    for (const auto family : {math_intrinsics(), bit_intrinsics(), wave_intrinsics(), memory_intrinsics()}) {
      for (const Intrinsic& intrinsic : family) table[intrinsic.name] = &intrinsic;
    }
    return table;
  }();
  return all;
}

}  // namespace

const Intrinsic* find_intrinsic(std::string_view name) {
  const auto found = by_name().find(name);
  return found == by_name().end() ? nullptr : found->second;
}

void list_intrinsics(Names& names) {
  const auto start = std::ssize(names);
  for (const auto& [name, intrinsic] : by_name()) names.push_back(name);
  std::sort(names.begin() + start, names.end());
}

void refuse_unsupported_intrinsic(std::string_view name, Span span) {
  for (const auto& [names, why] : kUnsupported) {
    if (std::ranges::count(split(names), name) == 0) continue;
    Fault fault = unsupported({span, "'{}' is not supported", name});
    throw why.empty() ? std::move(fault) : fault.note("{}", why);
  }
}

Fault wrong_argument(const Call& call, const Value& argument, std::string_view wanted) {
  return {argument.span, "'{}' takes {}, not '{}'", call.intrinsic.name, wanted, to_string(argument.type)};
}

Value input_as(Call& call, size_t position, Scalar base, Shape shape) {
  return call.emit.convert(call.inputs[position], call.emit.types.numeric(base, shape));
}

Value input_of(Call& call, Scalar base) {
  Emitter::require_number(call.inputs[0], call.intrinsic.name);
  return call.emit.with_base(call.inputs[0], base);
}

const Type* unify(Call& call) {
  const ir::Op op = call.intrinsic.op;
  const ScalarSet domain = ir::info(op).domain;
  // On integer literals alone the result folds to a constant, so one that an `int` cannot hold stays exact.
  const auto is_integer_literal = [](const Value& input) {
    return input.type->is(Type::Kind::Scalar) && input.base() == Scalar::AbstractInt;
  };
  if (contains(domain, Scalar::AbstractInt) && std::ranges::all_of(call.inputs, is_integer_literal)) {
    for (Value& input : call.inputs) {
      if (to_integer(input.base(), input.ir->bits()) < INT32_MIN)
        input = call.emit.with_base(input, Scalar::I64);
    }
  }
  return unify(call,
               domain == ir::kFloats && op != ir::Op::Fma && op != ir::Op::Saturate ? kSingles : domain);
}

const Type* unify(Call& call, ScalarSet domain) {
  Emitter& emit = call.emit;
  const Type* common = emit.common_type(call.inputs, call.intrinsic.name);
  const auto accepts = [&](Scalar base) { return contains(domain, base); };
  Scalar base =
      is_abstract(common->base) ? (is_float(common->base) ? Scalar::F32 : Scalar::I32) : common->base;
  if (common->base == Scalar::AbstractInt) {
    for (const Value& input : call.inputs) base = higher_rank(base, emit.concrete(input).base());
  }
  if (!accepts(base) && is_float(base) && !accepts(Scalar::F32) && !accepts(Scalar::Bool)) {
    const auto holds_floats = [](const Value& input) { return is_float(input.base()); };
    throw wrong_argument(call, *std::ranges::find_if(call.inputs, holds_floats), "integers");
  }
  if (base == Scalar::F64 && !accepts(base) && accepts(Scalar::F32))
    emit.warn(Fault(emit.span(), "'{}' has no overload for doubles, so it works in 'float', as in DXC",
                    call.intrinsic.name));
  if (!accepts(base))
    base = accepts(Scalar::I32) ? Scalar::I32 : accepts(Scalar::F32) ? Scalar::F32 : Scalar::Bool;
  common = emit.types.with_base(common, base);
  for (Value& input : call.inputs) input = emit.convert(input, common);
  return common;
}

}  // namespace lanework::hlsl
