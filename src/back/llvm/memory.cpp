#include "back/llvm/memory.h"

#include <algorithm>

#include "back/llvm/cross_lane.h"
#include "back/llvm/permute.h"
#include "back/llvm/primitives.h"

namespace lanework::llvm {
namespace {

using ir::Op;
using ir::Scalar;
using ir::Value;
using passes::Pattern;

/// The primitive that an atomic combines its operand with memory by, if any.
std::optional<Op> combiner(Op atomic) {
  switch (atomic) {
    case Op::AtomicAdd: return Op::Add;
    case Op::AtomicSub: return Op::Sub;
    case Op::AtomicMin: return Op::Min;
    case Op::AtomicMax: return Op::Max;
    case Op::AtomicAnd: return Op::And;
    case Op::AtomicOr: return Op::Or;
    case Op::AtomicXor: return Op::Xor;
    default: return std::nullopt;
  }
}

class Access {
 public:
  Access(Code& code, GangValues& values, const Mask& mask, const Storage& storage, const ir::Inst& inst)
      : code_(code),
        values_(values),
        shapes_(values.shapes()),
        mask_(mask),
        storage_(storage),
        inst_(inst),
        place_(inst.place),
        index_(inst.operands[0]),
        in_bounds_(inst.operands[1]),
        data_(std::span(inst.operands).subspan(2)),
        scalar_((data_.empty() ? inst.result() : data_[0])->scalar()),
        element_(Ty::of(scalar_)),
        count_(inst.op == Op::Write ? data_.size() : inst.results.size()),
        lanes_(values.lanes()) {}

  Vals read() {
    if (is_uniform()) return load_scalars(uniform_pointer());
    if (shapes_.of(index_).is_varying()) return gather();
    const LaneAddresses addresses = pattern_addresses();
    return code_.choose(
        pattern_is_safe(), [&] { return load_lanes(code_, addresses, element_, count_); },
        [&] { return lane_by_lane(); });
  }

  void write() {
    if (is_uniform()) return write_uniform();
    const Vals vectors = data_vectors();
    const auto slowly = [&] { return lane_by_lane(); };
    if (shapes_.of(index_).is_varying()) {
      const Val all_in_bounds = values_.surely_all(in_bounds_);
      code_.choose(code_.both(all_in_bounds, mask_.all_active()), [&] { return scatter(vectors); }, slowly);
      return;
    }
    const LaneAddresses addresses = pattern_addresses();
    if (!mask_.is_full() && can_write_back()) {
      code_.choose(pattern_is_safe(), [&] { return write_back(addresses, vectors); }, slowly);
      return;
    }
    const Val all_in_bounds = pattern_is_in_bounds();
    code_.choose(
        code_.both(all_in_bounds, mask_.all_active()),
        [&] { return store_lanes(code_, addresses, vectors), Vals{}; }, slowly);
  }

  Vals atomic(bool is_result_used) {
    if (is_uniform() && inst_.op == Op::AtomicLoad) return one_atomic(uniform_pointer(), {});
    const std::optional<Op> combine = combiner(inst_.op);
    const bool is_sum = combine == Op::Add || combine == Op::Sub;
    if (!is_uniform() || !combine || (is_result_used && !is_sum)) return lane_by_lane();
    // One atomic for the gang, as if its lanes had gone in order.
    const Val operand = values_.vector(data_[0]);
    const Val total = reduce(code_, mask_, is_sum ? Op::Add : *combine, scalar_, operand);
    const Val first = code_.splat(one_atomic(uniform_pointer(), {total})[0], lanes_);
    if (!is_result_used) return {first};
    const Val old = emit_primitive(code_, *combine, scalar_, scalar_,
                                   {first, scan(code_, mask_, Op::Add, scalar_, operand, false)});
    return {code_.select(values_.scalar(in_bounds_), old, zero(old.type))};
  }

 private:
  bool is_uniform() const { return shapes_.is_uniform(index_) && shapes_.is_uniform(in_bounds_); }
  bool is_checked() const { return !in_bounds_->is_constant() || in_bounds_->bits() == 0; }

  Val byte_offset(const Val& index) const {
    const Val wide = code_.cast(index_->scalar() == Scalar::I32 ? "sext" : "zext", index, kI64);
    return code_.binary("add", code_.binary("mul", wide, place_.scale), place_.displacement);
  }

  Val pointer_at(const Val& index) const {
    const Val start = storage_.start(place_.variable);
    return code_.offset(start, byte_offset(index));
  }

  Vals load_scalars(const Val& pointer) const {
    Vals scalars;
    for (uint32_t i = 0; i < count_; ++i)
      scalars.push_back(code_.load(element_, code_.offset(pointer, i * element_.bytes())));
    return scalars;
  }

  Vals store_scalars(const Val& pointer, const Vals& scalars) const {
    for (uint32_t i = 0; i < count_; ++i)
      code_.store(scalars[i], code_.offset(pointer, i * element_.bytes()));
    return {};
  }

  Vals data_vectors() const {
    Vals vectors;
    for (const Value* value : data_) vectors.push_back(values_.vector(value));
    return vectors;
  }

  // A uniform place.

  /// Out of bounds, it points to zeros, or to memory that nothing else uses.
  Val uniform_pointer() const {
    Val pointer = pointer_at(values_.scalar(index_));
    if (!is_checked()) return pointer;
    Val elsewhere{kPtr, "@zeros"};
    if (inst_.op == Op::Read) {
      code_.add_global("@zeros = private constant [4 x i32] zeroinitializer");
    } else {
      elsewhere = code_.spill_area(kI64.times(2), 0);
      if (inst_.is(ir::kAtomic)) code_.store(zero(kI32), elsewhere);
    }
    return code_.select(values_.scalar(in_bounds_), pointer, elsewhere);
  }

  /// Unless the kernel races, one lane is active or all agree.
  void write_uniform() const {
    Vals scalars;
    for (const Value* value : data_) {
      const Val lane = mask_.first_active();
      scalars.push_back(shapes_.is_uniform(value) ? values_.scalar(value)
                                                  : code_.extract(values_.vector(value), lane));
    }
    store_scalars(uniform_pointer(), scalars);
  }

  // A patterned place.

  const Pattern& pattern() const { return *shapes_.of(index_).pattern; }

  LaneAddresses pattern_addresses() const {
    LaneAddresses addresses;
    for (const auto& [leader, offset] : pattern().lanes) {
      const Val pointer =
          leader == addresses.size() ? pointer_at(values_.lane(index_, leader)) : addresses[leader].pointer;
      addresses.push_back({pointer, int64_t{offset} * place_.scale});
    }
    return addresses;
  }

  Val pattern_is_in_bounds() const {
    const Val guard = values_.guard(index_);
    return code_.both(guard, values_.surely_all(in_bounds_));
  }

  /// A check that a branch made needless is gone from `in_bounds`, yet inactive lanes did not take that
  /// branch. So under a mask the memory that the pattern covers is checked too.
  Val pattern_is_safe() const {
    Val is_safe = pattern_is_in_bounds();
    if (mask_.is_full() || is_checked_against_length()) return is_safe;
    const int64_t margin = Storage::is_scratch(place_.variable) ? Storage::kMargin : 0;
    for (const uint32_t leader : pattern().leaders()) {
      const auto [least, most] = pattern().spread(pattern(), leader);
      const int64_t before = margin + least * place_.scale;
      const int64_t after = margin - most * place_.scale - count_ * element_.bytes();
      const auto offset_at = [&](int64_t index) {
        return static_cast<double>(index) * place_.scale + static_cast<double>(place_.displacement);
      };
      const passes::Fact range = shapes_.fact(index_, leader);
      const Val offset = byte_offset(values_.lane(index_, leader));
      if (offset_at(range.low) < static_cast<double>(-before))
        is_safe = code_.both(is_safe, code_.compare("sge", offset, -before));
      if (offset_at(range.high) >
          static_cast<double>(place_.variable->type->size) + static_cast<double>(after)) {
        is_safe = code_.both(
            is_safe,
            code_.compare("sle", offset, code_.binary("add", storage_.size(place_.variable), after)));
      }
    }
    return is_safe;
  }

  /// Whether `in_bounds` is the whole check, `index < arrayLength`, of an element of this place's array.
  bool is_checked_against_length() const {
    const ir::Inst* test = in_bounds_->made_by(Op::Lt);
    const ir::Inst* length =
        test && test->operands[0] == index_ ? test->operands[1]->made_by(Op::ArrayLength) : nullptr;
    if (!length || length->place.variable != place_.variable || length->place.scale != place_.scale)
      return false;
    const int64_t within = place_.displacement - length->place.displacement;
    return within >= 0 && within + count_ * element_.bytes() <= place_.scale;
  }

  /// In memory that the thread owns, inactive lanes can store what is there, provided that each has a place
  /// to itself.
  bool can_write_back() const {
    if (!Storage::is_scratch(place_.variable) || pattern().leaders().size() != 1) return false;
    std::vector<int32_t> offsets(lanes_);
    std::ranges::transform(pattern().lanes, offsets.begin(), &Pattern::Lane::offset);
    std::ranges::sort(offsets);
    return std::ranges::adjacent_find(offsets) == offsets.end() && place_.scale >= count_ * element_.bytes();
  }

  Vals write_back(const LaneAddresses& addresses, const Vals& vectors) const {
    Vals blended = load_lanes(code_, addresses, element_, count_);
    for (uint32_t i = 0; i < count_; ++i) blended[i] = mask_.blend(vectors[i], blended[i]);
    store_lanes(code_, addresses, blended);
    return {};
  }

  // A varying place. An index in bounds fits an i32, since no element is smaller than two bytes.

  /// The address of index 0.
  Val origin() const { return code_.offset(storage_.start(place_.variable), place_.displacement); }

  Val pointers(const Val& origin, const Val& indices) const {
    return code_.value(indices.type.with(kPtr), "getelementptr [{} x i8], {}, {}", place_.scale,
                       origin.typed(), indices.typed());
  }

  LaneAddresses each_address(const Val& origin, const Val& indices) const {
    LaneAddresses addresses;
    for (uint32_t lane = 0; lane < lanes_; ++lane)
      addresses.push_back({pointers(origin, code_.extract(indices, lane))});
    return addresses;
  }

  /// A constant index into a run-time sized array may put even index 0 past the buffer's end. Then no lane is
  /// in bounds, and any memory will do.
  Val readable_origin() const {
    const int64_t end = place_.displacement + count_ * element_.bytes();
    if (!place_.variable->is_buffer() || end <= static_cast<int64_t>(place_.variable->type->size))
      return origin();
    const Val exists = code_.compare("sge", storage_.size(place_.variable), end);
    return code_.select(exists, origin(), storage_.start(place_.variable));
  }

  /// Lanes that must not load take the least index that lies in the variable.
  Vals gather() const {
    const Val from = readable_origin();
    Val indices = values_.vector(index_);
    const int64_t shortfall = std::max<int64_t>(-place_.displacement, 0);
    const int64_t surplus = place_.variable->is_buffer() ? 0 : std::max<int64_t>(place_.displacement, 0);
    const Val harmless =
        constant(indices.type, (shortfall + place_.scale - 1) / place_.scale - surplus / place_.scale);
    if (is_checked()) indices = code_.select(values_.vector(in_bounds_), indices, harmless);
    indices = mask_.blend(indices, harmless);
    Vals vectors = count_ == 1 ? Vals{code_.gather(element_, pointers(from, indices))}
                               : load_lanes(code_, each_address(from, indices), element_, count_);
    for (Val& vector : vectors) {
      if (is_checked()) vector = code_.select(values_.vector(in_bounds_), vector, zero(vector.type));
    }
    return vectors;
  }

  Vals scatter(const Vals& vectors) const {
    const GangValues::Sight sight(values_);
    const Val indices = values_.vector(index_);
    count_ == 1 ? code_.scatter(vectors[0], pointers(origin(), indices))
                : store_lanes(code_, each_address(origin(), indices), vectors);
    return {};
  }

  /// Makes the access for each lane that is active and in bounds; other lanes get zeros. The loop is in a
  /// helper, since LLVM takes time for each loop in proportion to the function around it.
  Vals lane_by_lane() const {
    const GangValues::Sight sight(values_);
    const Val in_bounds = code_.cast("bitcast", values_.vector(in_bounds_), mask_.type());
    Vals arguments{code_.binary("and", in_bounds, mask_.bits()), origin(), constant(kI64, place_.scale)};
    const auto pass_in_memory = [&](const Val& vector) {
      code_.store(vector, arguments.emplace_back(code_.spill_area(vector.type, arguments.size())));
    };
    pass_in_memory(values_.vector(index_));
    for (const Val& vector : data_vectors()) pass_in_memory(vector);
    const Ty result = element_.times(lanes_);
    for (size_t i = 0; i < inst_.results.size(); ++i) pass_in_memory(zero(result));

    const std::string name = fmt::format("{}.{}x{}.{}", name_of(inst_.op), count_, name_of(scalar_),
                                         place_.variable->is_buffer() ? "buffer" : "own");
    code_.call_helper(name, arguments, [&](Code& helper, const Vals& parameters) {
      Access(helper, values_, mask_, storage_, inst_).write_helper(parameters);
    });
    Vals results;
    for (const Val& area : std::span(arguments).last(inst_.results.size()))
      results.push_back(code_.load(result, area));
    return results;
  }

  void write_helper(const Vals& parameters) const {
    code_.for_each_bit(parameters[0], [&](const Val& lane) {
      auto area = parameters.begin() + 3;
      const auto next = [&](Ty type) {
        return code_.offset(*area++, code_.binary("mul", lane, type.bytes()));
      };
      const Val index = code_.cast("sext", code_.load(kI32, next(kI32)), kI64);
      const Val pointer = code_.offset(parameters[1], code_.binary("mul", index, parameters[2]));
      Vals scalars;
      for (size_t i = 0; i < data_.size(); ++i) scalars.push_back(code_.load(element_, next(element_)));
      const Vals results = inst_.op == Op::Read    ? load_scalars(pointer)
                           : inst_.op == Op::Write ? store_scalars(pointer, scalars)
                                                   : one_atomic(pointer, scalars);
      for (size_t i = 0; i < inst_.results.size(); ++i) code_.store(results[i], next(element_));
    });
  }

  // Atomics.

  Vals one_atomic(const Val& pointer, const Vals& operands) const {
    if (place_.variable->is_buffer()) return {shared_atomic(pointer, operands)};
    // One thread runs a whole workgroup, so its memory needs no lock.
    const Val old = code_.load(kI32, pointer);
    if (const std::optional<Op> combine = combiner(inst_.op)) {
      code_.store(emit_primitive(code_, *combine, scalar_, scalar_, {old, operands[0]}), pointer);
    } else if (inst_.op == Op::AtomicCompareExchange) {
      code_.store(code_.select(code_.compare("eq", old, operands[0]), operands[1], old), pointer);
    } else if (inst_.op != Op::AtomicLoad) {
      code_.store(operands[0], pointer);
    }
    return {old};
  }

  Val shared_atomic(const Val& pointer, const Vals& operands) const {
    if (inst_.op == Op::AtomicLoad)
      return code_.value(kI32, "load atomic i32, {} monotonic, align 4", pointer.typed());
    if (inst_.op == Op::AtomicStore) {
      code_.line("store atomic {}, {} monotonic, align 4", operands[0].typed(), pointer.typed());
      return {};
    }
    if (inst_.op == Op::AtomicCompareExchange) {
      const Val pair = code_.value({}, "cmpxchg {}, {}, {} monotonic monotonic", pointer.typed(),
                                   operands[0].typed(), operands[1].typed());
      return code_.value(kI32, "extractvalue {{i32, i1}} {}, 0", pair.name);
    }
    const std::optional<Op> combine = combiner(inst_.op);
    const bool is_unsigned_order = (combine == Op::Min || combine == Op::Max) && scalar_ == Scalar::U32;
    return code_.value(kI32, "atomicrmw {}{} {}, {} monotonic", is_unsigned_order ? "u" : "",
                       combine ? ir::name_of(*combine) : "xchg", pointer.typed(), operands[0].typed());
  }

  Code& code_;
  GangValues& values_;
  const passes::Shapes& shapes_;
  const Mask& mask_;
  const Storage& storage_;
  const ir::Inst& inst_;
  const ir::Place& place_;
  const Value* index_;
  const Value* in_bounds_;
  std::span<Value* const> data_;
  Scalar scalar_;
  Ty element_;
  uint32_t count_;
  uint32_t lanes_;
};

}  // namespace

void emit_access(Code& code, GangValues& values, const Mask& mask, const Storage& storage,
                 const ir::Inst& inst, bool is_result_used) {
  Access access(code, values, mask, storage, inst);
  if (inst.op == Op::Write) return access.write();
  const Vals results = inst.op == Op::Read ? access.read() : access.atomic(is_result_used);
  for (size_t i = 0; i < inst.results.size(); ++i) values.define(inst.results[i], results[i]);
}

}  // namespace lanework::llvm
