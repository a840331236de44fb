#include "back/llvm/access.h"

namespace lanework::llvm {

Access::Access(const Gang& gang, const ir::Inst& inst)
    : gang_(gang),
      code_(gang.code),
      values_(gang.values),
      shapes_(gang.values.shapes()),
      mask_(gang.mask),
      storage_(gang.storage),
      inst_(inst),
      place_(inst.place),
      index_(inst.operands[0]),
      in_bounds_(inst.operands[1]),
      data_(std::span(inst.operands).subspan(2)),
      scalar_((data_.empty() ? inst.result() : data_[0])->scalar()),
      element_(Ty::of(scalar_)),
      count_(inst.op == ir::Op::Write ? data_.size() : inst.results.size()),
      lanes_(gang.values.lanes()) {}

std::pair<const ir::Value*, const ir::Value*> Access::terms_of_index() const {
  const ir::Value* sum = index_->made_by(ir::Op::Bitcast) ? index_->def->operands[0] : index_;
  for (size_t i = 0; i < 2 && sum->made_by(ir::Op::Add); ++i) {
    if (shapes_.is_uniform(sum->def->operands[i])) return {sum->def->operands[i], sum->def->operands[1 - i]};
  }
  return {nullptr, index_};
}

Vals Access::data_vectors() const {
  return inst_.is_interleaved && !data_.empty() ? deinterleave(code_, held_vectors()) : held_vectors();
}

Vals Access::held_vectors() const {
  Vals vectors;
  for (const ir::Value* value : data_) vectors.push_back(values_.vector(value));
  return vectors;
}

Val Access::byte_offset(const Val& index) const {
  return code_.binary("add", code_.binary("mul", code_.cast("sext", index, kI64), place_.scale),
                      place_.displacement);
}

Val Access::pointer_at(const Val& index) const {
  // Add the displacement last, so that it can fold into the addressing mode.
  const Val start = storage_.start(place_.variable);
  const Val scaled = code_.binary("mul", code_.cast("sext", index, kI64), place_.scale);
  return code_.offset(code_.offset(start, scaled), place_.displacement);
}

Val Access::uniform_pointer() const {
  if (const auto [start, counter] = gang_.traffic.walk_of(inst_); start) {
    const auto bytes = [&](const ir::Value* part) {
      return code_.binary("mul", code_.cast("sext", values_.scalar(part), kI64), place_.scale);
    };
    const Val row = code_.offset(storage_.start(place_.variable), bytes(start));
    return code_.offset(code_.offset(row, bytes(counter)), place_.displacement);
  }
  Val pointer = pointer_at(values_.scalar(index_));
  if (!is_checked()) return pointer;
  Val elsewhere{kPtr, "@zeros"};
  if (inst_.op == ir::Op::Read) {
    code_.add_global("@zeros = private constant [4 x i64] zeroinitializer");
  } else {
    elsewhere = code_.spill_area(kI64.times(4), 0);
    if (inst_.is(ir::kAtomic)) code_.store(zero(element_), elsewhere);
  }
  return code_.select(values_.scalar(in_bounds_), pointer, elsewhere);
}

Vals Access::unrolled(const OneLane& one_lane) const {
  const Val indices = values_.vector(index_);
  const Vals vectors = data_vectors();
  for (uint32_t lane = 0; lane < lanes_; ++lane) {
    Vals scalars;
    for (const Val& vector : vectors) scalars.push_back(code_.extract(vector, lane));
    one_lane(code_, pointer_at(code_.extract(indices, lane)), scalars);
  }
  return {};
}

// The loop is outlined into a helper, since LLVM's time for each loop is proportional to the size of the
// enclosing function.
Vals Access::lane_by_lane(const std::string& name, const OneLane& one_lane, size_t results,
                          bool is_hot) const {
  const GangValues::ValueCacheScope scope(values_);
  if (is_hot && results == 0 && mask_.is_full() && !is_checked()) return unrolled(one_lane);
  const Val in_bounds = code_.cast("bitcast", values_.vector(in_bounds_), mask_.type());
  Vals arguments{code_.binary("and", in_bounds, mask_.bits()), origin(), constant(kI64, place_.scale)};
  const auto pass_in_memory = [&](const Val& vector) {
    code_.store(vector, arguments.emplace_back(code_.spill_area(vector.type, arguments.size())));
  };
  pass_in_memory(values_.vector(index_));
  for (const Val& vector : data_vectors()) pass_in_memory(vector);
  const Ty result = element_.times(lanes_);
  for (size_t i = 0; i < results; ++i) pass_in_memory(zero(result));

  const std::string whole_name =
      fmt::format("{}.{}.{}x{}.{}", name, lanes_, count_, name_of(scalar_), is_hot ? place_.scale : 0);
  code_.call_helper(whole_name, arguments, [&](Code& helper, const Vals& parameters) {
    write_helper(helper, parameters, one_lane, is_hot);
  });
  Vals vectors;
  for (const Val& area : std::span(arguments).last(results)) vectors.push_back(code_.load(result, area));
  return vectors;
}

void Access::write_helper(Code& helper, const Vals& parameters, const OneLane& one_lane, bool is_hot) const {
  const Val scale = is_hot ? constant(kI64, place_.scale) : parameters[2];
  const auto in_lane = [&](const Val& lane) {
    auto area = parameters.begin() + 3;
    const auto next = [&](Ty type) {
      return helper.offset(*area++, helper.binary("mul", lane, type.bytes()));
    };
    const Val index = helper.cast("sext", helper.load(kI32, next(kI32)), kI64);
    const Val pointer = helper.offset(parameters[1], helper.binary("mul", index, scale));
    Vals scalars;
    for (size_t i = 0; i < data_.size(); ++i) scalars.push_back(helper.load(element_, next(element_)));
    for (const Val& result : one_lane(helper, pointer, scalars)) helper.store(result, next(element_));
  };
  if (is_hot) {
    const Code::Label ragged = helper.label();
    helper.require(helper.compare("eq", parameters[0], -1), ragged, Code::Odds::Likely);
    for (uint32_t lane = 0; lane < lanes_; ++lane) in_lane(constant(kI64, lane));
    helper.line("ret void");
    helper.start(ragged);
  }
  helper.for_each_bit(parameters[0], in_lane);
}

}  // namespace lanework::llvm
