#include "back/llvm/atomics.h"

#include "back/llvm/access.h"
#include "back/llvm/cross_lane.h"
#include "back/llvm/primitives.h"

namespace lanework::llvm {
namespace {

using ir::Op;

class Atomic : Access {
 public:
  Atomic(const Gang& gang, const ir::Inst& inst, bool is_result_used)
      : Access(gang, inst), combiner_(ir::combiner_of(inst.op)), is_result_used_(is_result_used) {}

  /// Returns the old values, if they are used.
  Vals emit() const {
    if (!place_.variable->is_buffer()) return emit(false);
    const Val is_private = storage_.is_private(place_.variable);
    if (!is_private) return emit(true);
    return code_.choose(is_private, [&] { return emit(false); }, [&] { return emit(true); });
  }

 private:
  Vals emit(bool is_shared) const {
    const GangValues::ValueCacheScope scope(values_);
    const OneLane one = [&](Code& code, const Val& pointer, const Vals& operands) {
      const Val old = is_shared ? locked(code, pointer, operands) : plain(code, pointer, operands);
      return is_result_used_ ? Vals{old} : Vals{};
    };
    if (is_uniform() && inst_.op == Op::AtomicLoad) return one(code_, uniform_pointer(), {});
    if (lanes_ == 1 && !is_result_used_ && !is_checked()) {
      Vals operands;
      for (const ir::Value* value : data_) operands.push_back(code_.extract(values_.vector(value), 0));
      return one(code_, pointer_at(code_.extract(values_.vector(index_), 0)), operands);
    }
    const bool is_sum = combiner_ == Op::Add || combiner_ == Op::Sub;
    if (is_uniform() && combiner_ && (is_sum || !is_result_used_)) return combined(one, is_sum);
    const std::string name = fmt::format("{}.{}.{}", name_of(inst_.op), is_shared ? "locked" : "plain",
                                         is_result_used_ ? "used" : "unused");
    return lane_by_lane(name, one, is_result_used_ ? 1 : 0, !is_shared);
  }

  /// Aggregates the gang's operands into one atomic. The results are as if the lanes had run in order.
  Vals combined(const OneLane& one, bool is_sum) const {
    const Val operand = values_.vector(data_[0]);
    const Val total = reduce(code_, mask_, is_sum ? Op::Add : *combiner_, scalar_, operand);
    const Vals first = one(code_, uniform_pointer(), {total});
    if (!is_result_used_) return {};
    const Val before = scan(code_, mask_, Op::Add, scalar_, operand, false);
    const Val old =
        emit_primitive(code_, *combiner_, scalar_, scalar_, {code_.splat(first[0], lanes_), before});
    return {code_.select(values_.scalar(in_bounds_), old, zero(old.type))};
  }

  Val plain(Code& code, const Val& pointer, const Vals& operands) const {
    Val old = code.load(element_, pointer);
    if (combiner_) {
      code.store(emit_primitive(code, *combiner_, scalar_, scalar_, {old, operands[0]}), pointer);
    } else if (inst_.op == Op::AtomicCompareExchange) {
      code.store(code.select(code.compare("eq", old, operands[0]), operands[1], old), pointer);
    } else if (inst_.op != Op::AtomicLoad) {
      code.store(operands[0], pointer);
    }
    return old;
  }

  Val locked(Code& code, const Val& pointer, const Vals& operands) const {
    if (inst_.op == Op::AtomicLoad)
      return code.value(element_, "load atomic {}, {} monotonic, align {}", element_.text(), pointer.typed(),
                        element_.bytes());
    if (inst_.op == Op::AtomicStore) {
      code.line("store atomic {}, {} monotonic, align {}", operands[0].typed(), pointer.typed(),
                element_.bytes());
      return {};
    }
    if (inst_.op == Op::AtomicCompareExchange) {
      const Val pair = code.value({}, "cmpxchg {}, {}, {} monotonic monotonic", pointer.typed(),
                                  operands[0].typed(), operands[1].typed());
      return code.value(element_, "extractvalue {{{}, i1}} {}, 0", element_.text(), pair.name);
    }
    const bool is_unsigned_order = (combiner_ == Op::Min || combiner_ == Op::Max) && is_unsigned(scalar_);
    return code.value(element_, "atomicrmw {}{} {}, {} monotonic", is_unsigned_order ? "u" : "",
                      combiner_ ? ir::name_of(*combiner_) : "xchg", pointer.typed(), operands[0].typed());
  }

  std::optional<Op> combiner_;
  bool is_result_used_;
};

}  // namespace

void emit_atomic(const Gang& gang, const ir::Inst& inst, bool is_result_used) {
  const Vals old = Atomic(gang, inst, is_result_used).emit();
  if (inst.results.empty()) return;
  gang.values.define(inst.result(), is_result_used ? old[0] : zero(Ty::of(inst.result()->scalar())));
}

}  // namespace lanework::llvm
