#include <algorithm>

#include "passes/hlsl/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

bool holds_array(const Type* type) {
  return type->is(Type::Kind::Array) ||
         std::ranges::any_of(type->members, [](const Member& member) { return holds_array(member.type); });
}

/// Zeroes one variable. The elements of nested arrays are distributed over the invocations as one flat array.
class Zeroer {
 public:
  Zeroer(Builder& builder, const Variable& variable) : builder_(builder), variable_(variable) {}

  void zero(const Type* type, uint32_t copies) {
    if (!holds_array(type)) return zero_copies(copies);
    const bool is_array = type->is(Type::Kind::Array);
    for (uint32_t part = 0; part < (is_array ? 1 : type->count); ++part) {
      members_.push_back(part);
      zero(type->part(part), is_array ? copies * type->count : copies);
      members_.pop_back();
    }
  }

 private:
  void zero_copies(uint32_t copies) {
    Value* first = builder_.input(Input::LocalInvocationIndex);
    const uint32_t invocations = builder_.module().invocations();
    const auto zero_one = [&](Builder& at, Value* copy) { store_zero(at, copy, copies); };
    if (copies > invocations) return counted_loop(builder_, first, copies, invocations, zero_one);
    if (copies == invocations) return zero_one(builder_, first);
    Inst* choice = builder_.if_(builder_.binary(Op::Lt, first, builder_.u32(copies)));
    Builder chosen = builder_.in(choice->blocks[0]);
    zero_one(chosen, first);
    for (Block& block : choice->blocks) builder_.in(block).exit(choice);
  }

  void store_zero(Builder& at, Value* copy, uint32_t copies) const {
    Value* pointer = variable_.pointer;
    uint32_t stride = copies;
    for (const uint32_t member : members_) {
      const Type* whole = pointer->type->element;
      Value* index = at.u32(member);
      if (whole->is(Type::Kind::Array) && whole->count > 1) {
        const bool is_outermost = stride == copies;
        stride /= whole->count;
        index = at.binary(Op::Div, copy, at.u32(stride));
        if (!is_outermost) index = at.binary(Op::Rem, index, at.u32(whole->count));
      }
      pointer = at.access(pointer, index);
    }
    at.store(pointer, at.zero(pointer->type->element));
  }

  Builder& builder_;
  const Variable& variable_;
  /// The member indices that lead to the current part, with 0 for each array.
  std::vector<uint32_t> members_;
};

}  // namespace

void zero_groupshared(Module& module) {
  if (bytes_in(module, Space::Workgroup) == 0) return;
  Function& entry = module.entry();
  Function* zeroing = module.add_function("zero_groupshared", nullptr, entry.span);
  std::swap(module.functions.back(), *(module.functions.end() - 2));

  Builder builder(module, zeroing->body);
  for (const Variable* variable : module.variables) {
    if (variable->space == Space::Workgroup) Zeroer(builder, *variable).zero(variable->type, 1);
  }
  builder.append(Op::WorkgroupBarrier);
  builder.return_();

  Builder(module, entry.body).call(zeroing, {});
  std::ranges::rotate(entry.body.insts, entry.body.insts.end() - 1);
}

}  // namespace lanework::passes
