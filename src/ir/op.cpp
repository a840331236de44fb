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
