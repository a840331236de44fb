#include "ir/op.h"

#include <array>

namespace lanework::ir {
namespace {

constexpr std::array kOps{
#define OP(name, spelling, traits, domain, signatures) OpInfo{Op::name, spelling, traits, domain, signatures},
#include "ir/op.def"
#undef OP
};

}  // namespace

std::span<const OpInfo> all_ops() { return kOps; }

const OpInfo& info(Op op) { return kOps[static_cast<size_t>(op)]; }

std::optional<Op> combiner_of(Op op) {
  switch (op) {
    case Op::AtomicAdd:
    case Op::SubgroupAdd:
    case Op::SubgroupInclusiveAdd:
    case Op::SubgroupExclusiveAdd: return Op::Add;
    case Op::AtomicSub: return Op::Sub;
    case Op::SubgroupMul:
    case Op::SubgroupInclusiveMul:
    case Op::SubgroupExclusiveMul: return Op::Mul;
    case Op::AtomicMin:
    case Op::SubgroupMin: return Op::Min;
    case Op::AtomicMax:
    case Op::SubgroupMax: return Op::Max;
    case Op::AtomicAnd:
    case Op::SubgroupAnd:
    case Op::SubgroupAll: return Op::And;
    case Op::AtomicOr:
    case Op::SubgroupOr:
    case Op::SubgroupAny: return Op::Or;
    case Op::AtomicXor:
    case Op::SubgroupXor: return Op::Xor;
    default: return std::nullopt;
  }
}

std::string_view name_of(Input input) {
  constexpr std::array kNames{"local_invocation_id", "global_invocation_id",   "workgroup_id",
                              "num_workgroups",      "local_invocation_index", "global_invocation_index",
                              "workgroup_index",     "subgroup_invocation_id", "subgroup_size",
                              "subgroup_id",         "num_subgroups"};
  return kNames[static_cast<size_t>(input)];
}

const Type* type_of(Input input) {
  return input <= Input::NumWorkgroups ? vector_type(Scalar::U32, 3) : scalar_type(Scalar::U32);
}

}  // namespace lanework::ir
