// Run-time loop unrolling, with bounds checks hoisted out of the loop. A GPU hides memory latency only if a
// thread has several reads in flight, and a loop's exit test serialises them. So a counted loop becomes
//
//   trips = those that are sure to pass the test, or 0 unless every index stays in bounds through them
//   loop { many of those trips, with no test and no checks }
//   loop { a few of them, likewise }
//   the original loop, from where that stopped
//
// Each pass through a new loop's body is a *batch*. If some reads have unit stride, the new loops are
// versioned on their alignment, so that `vectorize_accesses` can merge them in the aligned version. In a loop
// that updates a buffer in place, a batch does all its reads first, since the GPU's compiler cannot hoist
// them above the writes.
#include <algorithm>
#include <bit>
#include <set>

#include "passes/affine.h"
#include "passes/dependence.h"
#include "passes/emitter.h"
#include "passes/gpu/passes.h"
#include "passes/gpu/recurrences.h"
#include "passes/loops.h"
#include "passes/neighbours.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kLargestBatch = 1000;   // instructions
constexpr uint32_t kMostGrowth = 20000;    // instructions
constexpr uint32_t kScalarsInFlight = 64;  // Each takes a register.
constexpr uint32_t kLongestStride = 1 << 16;
constexpr uint32_t kWideScalars = 4;

void list_conjuncts(Value* condition, Values& conjuncts) {
  constexpr size_t kMostConjuncts = 16;
  const Inst* both = condition->made_by(Op::And);
  if (!both || conjuncts.size() >= kMostConjuncts) return conjuncts.push_back(condition);
  for (Value* operand : both->operands) list_conjuncts(operand, conjuncts);
}

/// Whether a loop may be batched. It must be innermost and small, with no barrier or subgroup operation.
bool is_candidate(const Inst& loop) {
  const Block& body = loop.blocks[0];
  bool is_plain = body.terminator()->op == Op::Repeat && loop.unrolling == Unrolling::Default;
  // A loop that carries a vector read from a buffer into its next iteration is already software-pipelined.
  for (const Value* next : body.terminator()->operands)
    is_plain &=
        !next->made_by(Op::Read) || !next->def->place.variable->is_buffer() || next->def->results.size() == 1;
  const LoopSummary summary = summarize(loop);
  return is_plain && !summary.has_inner_loop && !summary.has_barrier && !summary.has_subgroup_operation &&
         2 * summary.size <= kLargestBatch;
}

class Batcher {
 public:
  Batcher(Module& module, Inst& loop, const Dependence& lanes, uint32_t known_values, Masks masks)
      : module_(module),
        loop_(loop),
        body_(loop.blocks[0]),
        lanes_(lanes),
        known_values_(known_values),
        masks_(masks),
        builder_(module, replacement_),
        emit_(builder_),
        recurrences_(loop, builder_) {
    builder_.origin = loop.origin;
  }

  void run() {
    std::optional<Number> trips = count_sure_trips();
    if (!trips) return;
    if (masks_ == Masks::FailLast) trips = limit_by_masks(*trips);
    sizes_ = choose_sizes();
    // If the trip count is below the smallest batch, go straight to the original loop.
    Inst* test = builder_.if_(Emitter::value(*trips >= sizes_.back()));
    builder_.in(test->blocks[1]).exit(test, loop_.operands);
    for (const Value* first : loop_.operands) module_.add_result(test, first->type);

    builder_.move_to(test->blocks[0]);
    builder_.exit(test, emit_versions(*trips & ~(sizes_.back() - 1)));
    builder_.move_to(replacement_);
    finish(test->results);
  }

 private:
  /// An access at the top level of the loop's body that has a constant stride and no bounds check left.
  struct Stream {
    uint32_t stride = 0;
    bool is_wide = false;
    Value* index = nullptr;  ///< Its index in the first iteration of the batch being emitted.
  };

  Number as_u32(Value* value) { return emit_(value).as(Scalar::U32); }

  /// Emits the trip count given by the first exit test that compares an increasing induction variable with a
  /// loop-invariant limit.
  std::optional<Number> count_sure_trips() {
    for (const auto& [branch, goes_on, order] : exit_tests(loop_)) {
      if (!order || !branch->results.empty()) continue;
      const auto counter = recurrences_.of(order->lesser);
      Value* end = recurrences_.invariant(order->greater);
      if (!counter || !counter->stride || !end || falls(counter->stride)) continue;
      // With constant bounds and no buffer reads, the GPU's compiler does better on its own.
      if (counter->first->is_constant() && end->is_constant() && !reads_a_buffer()) return std::nullopt;
      test_ = branch;
      return trips_below(counter->first, counter->stride, end, order->gap == 1);
    }
    return std::nullopt;
  }

  Number trips_below(Value* first, Value* stride, Value* end, bool is_strict) {
    const Number room = as_u32(end) - as_u32(first) - (is_strict ? 1 : 0);
    const Number starts = is_strict ? emit_(first) < emit_(end) : emit_(first) <= emit_(end);
    return choose(starts, room / as_u32(stride) + 1, room.like(0));
  }

  /// Leaves out the trips from the first in which an increasing index fails a test against a limit.
  Number limit_by_masks(Number trips) {
    for (const Inst* inst : body_.insts) {
      if (inst->op != Op::Lt || !is_int32(inst->operands[0]->scalar()) ||
          inst->operands[1]->made_by(Op::ArrayLength))
        continue;
      const auto index = recurrences_.of(inst->operands[0]);
      Value* limit = recurrences_.invariant(inst->operands[1]);
      if (!index || !index->stride || !limit || !index->stride->is_constant() || falls(index->stride) ||
          index->stride->bits() == 0)
        continue;
      trips = trips(Op::Min, {trips_below(index->first, index->stride, limit, true)});
      sure_masks_.insert(inst);
    }
    return trips;
  }

  bool reads_a_buffer() const {
    bool found = false;
    walk(body_, [&](const Inst& inst) { found |= inst.op == Op::Read && inst.place.variable->is_buffer(); });
    return found;
  }

  static bool falls(const Value* stride) { return stride->is_constant() && stride->bits() > INT32_MAX; }

  /// Chooses the unroll factor of each new loop. They are decreasing powers of two.
  std::vector<uint32_t> choose_sizes() {
    uint32_t scalars = 0;
    bool is_regular = true;
    bool divides = false;
    walk(body_, [&](const Inst& inst) {
      divides |= (inst.op == Op::Div || inst.op == Op::Rem) && is_integer(inst.result()->scalar()) &&
                 !inst.operands[1]->is_constant();
      if (inst.op != Op::Read) return;
      scalars += inst.results.size();
      is_regular &= recurrences_.of(inst.operands[0]).has_value();
    });
    // Divisions take as long as the reads, and are slow to compile.
    if (divides && !is_regular) return {2};
    const uint32_t wanted = std::clamp(kScalarsInFlight / std::max(scalars, 1U), 2U, is_regular ? 16U : 8U);
    const uint32_t many = std::bit_floor(std::min(wanted, kLargestBatch / size_of(body_)));
    if (many < 8) return {many};
    return {many, many / 4};
  }

  /// Hoists bounds checks out of the loop. Returns the condition that they pass in every iteration up to
  /// `last`, or nullopt if none can be hoisted.
  std::optional<Number> hoist_checks(Number last) {
    std::optional<Number> all_fit;
    walk(body_, [&](const Inst& inst) {
      if (!inst.place.variable || inst.operands.empty()) return;
      Values conjuncts;
      list_conjuncts(inst.operands[1], conjuncts);
      Number is_skipped = emit_(builder_.boolean(false));
      for (Value* conjunct : conjuncts) {
        if (Value* fixed = recurrences_.invariant(conjunct)) is_skipped = is_skipped | ~emit_(fixed);
      }
      Values& left = checks_left_[&inst];
      for (Value* conjunct : conjuncts) {
        if (const std::optional<Number> fits = passes_until(last, conjunct, inst)) {
          all_fit = all_fit ? *all_fit & (is_skipped | *fits) : is_skipped | *fits;
        } else if (!is_constant(conjunct, 1)) {
          left.push_back(conjunct);
        }
      }
    });
    return all_fit;
  }

  std::optional<Number> passes_until(Number last, const Value* check, const Inst& access) {
    const Inst* comparison = check->made_by(Op::Lt);
    if (!comparison || comparison->operands[0]->scalar() != Scalar::U32) return std::nullopt;
    // Any other comparison is the kernel's own test rather than a bounds check, and may well fail.
    if (comparison->operands[0] != access.operands[0] && !comparison->operands[1]->made_by(Op::ArrayLength))
      return std::nullopt;
    const auto index = recurrences_.of(comparison->operands[0]);
    Value* length = recurrences_.invariant(comparison->operands[1]);
    if (!index || !index->stride || !length || falls(index->stride)) return std::nullopt;
    const Number first = emit_(index->first);
    const Number stride = emit_(index->stride);
    const Number cannot_wrap = last(Op::CountLeadingZeros) + stride(Op::CountLeadingZeros) >= 32;
    return (first < emit_(length)) & cannot_wrap & (last * stride < emit_(length) - first);
  }

  /// If each iteration updates a single element of one buffer, and the loop has only one exit, returns an
  /// access to that element; otherwise null.
  const Inst* find_element_in_place() const {
    const Inst* first = nullptr;
    bool is_one_element = true;
    bool writes = false;
    walk(body_, [&](const Inst& inst) {
      if (!is_access(inst) || !inst.place.variable->is_buffer() || inst.place.variable->is_invariant())
        return;
      if (!first) first = &inst;
      writes |= inst.op == Op::Write;
      is_one_element = is_one_element && !inst.is(kAtomic) && inst.operands[0] == first->operands[0] &&
                       are_indexed_alike(inst.place, first->place) && inst.place.displacement >= 0 &&
                       inst.place.displacement + scalars_of(inst).size() * scalars_of(inst)[0]->type->size <=
                           inst.place.scale;
    });
    return is_one_element && writes && summarize(loop_).exits == 1 ? first : nullptr;
  }

  /// Finds the reads that can be hoisted to the start of a batch. Returns the condition that the batch's
  /// iterations access distinct elements.
  std::optional<Number> find_early_reads() {
    const Inst* element = find_element_in_place();
    const auto index = element ? recurrences_.of(element->operands[0]) : std::nullopt;
    if (!index || !index->stride) return std::nullopt;
    for (const Inst* inst : body_.insts) {
      if (inst != test_ && (inst->is(kConstruct) || inst->is(kEffect))) break;
      if (inst->op == Op::Read && checks_left_[inst].empty() &&
          may_share_memory(*inst->place.variable, *element->place.variable))
        early_strides_[inst] = index->stride;
    }
    if (early_strides_.empty()) return std::nullopt;
    return as_u32(index->stride) - 1 < UINT32_MAX / sizes_.front();
  }

  /// Finds the streams. Returns the condition that those which can be widened are aligned, or null if there
  /// are none.
  Value* find_alignment() {
    Value* all_aligned = nullptr;
    for (const Inst* inst : body_.insts) {
      if ((inst->op != Op::Read && inst->op != Op::Write) || !checks_left_[inst].empty()) continue;
      const auto index = recurrences_.of(inst->operands[0]);
      if (!index || !index->stride || !index->stride->is_constant() || index->stride->bits() > kLongestStride)
        continue;
      Stream& stream = streams_[inst] = {static_cast<uint32_t>(index->stride->bits())};

      const uint32_t size = inst->op == Op::Read ? inst->result()->type->size : 0;
      const bool is_dense = inst->results.size() == 1 && stream.stride == 1 && inst->place.scale == size &&
                            inst->place.displacement % (kWideScalars * size) == 0;
      Value* aligned = is_dense && sizes_.front() >= kWideScalars ? is_multiple(index->first, 0) : nullptr;
      if (!aligned) continue;
      stream.is_wide = true;
      all_aligned = all_aligned ? builder_.binary(Op::And, all_aligned, aligned) : aligned;
    }
    return all_aligned;
  }

  /// Emits a condition that implies that the value is a multiple of kWideScalars, or returns null. The
  /// condition is uniform, since a warp that diverged on it would run both versions.
  Value* is_multiple(Value* value, int depth) {
    constexpr int kDeepest = 8;
    if (value->is_constant()) return value->bits() % kWideScalars == 0 ? builder_.boolean(true) : nullptr;
    if (value->id < known_values_ && lanes_.of(value) == 0)
      return Emitter::value((emit_(value) & (kWideScalars - 1)) == 0);
    if (!is_affine_operation(value) || depth == kDeepest) return nullptr;
    const Inst& inst = *value->def;
    if (inst.op == Op::Bitcast) return is_multiple(inst.operands[0], depth + 1);
    Value* left = is_multiple(inst.operands[0], depth + 1);
    Value* right = is_multiple(inst.operands[1], depth + 1);
    if (left && right) return builder_.binary(inst.op == Op::Mul ? Op::Or : Op::And, left, right);
    return inst.op != Op::Mul ? nullptr : left ? left : right;
  }

  /// Emits the batched loops. Like `emit_batches` and `emit_loop`, it returns the loop parameters for the
  /// first remaining iteration.
  Values emit_versions(Number trips) {
    const std::optional<Number> fits = hoist_checks(trips - 1);
    if (fits) trips = choose(*fits, trips, trips.like(0));
    if (const std::optional<Number> is_apart = find_early_reads())
      trips = choose(*is_apart, trips, trips.like(0));
    Value* count = Emitter::value(trips);
    Value* aligned = find_alignment();
    if (!aligned) return emit_batches(count, false, builder_);
    Inst* choice = builder_.if_(aligned);
    for (const size_t side : {0, 1}) {
      Builder inside = builder_.in(choice->blocks[side]);
      inside.exit(choice, emit_batches(count, side == 0, inside));
    }
    for (const Value* first : loop_.operands) module_.add_result(choice, first->type);
    return choice->results;
  }

  Values emit_batches(Value* trips, bool is_aligned, Builder& builder) {
    Values firsts = loop_.operands;
    for (const uint32_t size : sizes_) {
      firsts.push_back(builder.binary(Op::Div, trips, builder.u32(size)));
      firsts = emit_loop(firsts, size, is_aligned && size >= kWideScalars, builder);
      trips = builder.binary(Op::Rem, trips, builder.u32(size));
    }
    return firsts;
  }

  /// Emits one loop, unrolled `size` times. `firsts` holds the initial parameters, then the number of
  /// batches.
  Values emit_loop(const Values& firsts, uint32_t size, bool is_aligned, Builder& builder) {
    Inst* batches = builder.loop(firsts);
    batches->unrolling = Unrolling::Unrolled;
    Builder inside = builder.in(batches->blocks[0]);
    Values parameters = batches->blocks[0].parameters;
    Value* batches_left = parameters.back();
    parameters.pop_back();
    inside.exit_if(inside.binary(Op::Eq, batches_left, inside.u32(0)), batches, parameters);
    for (size_t i = 0; i < parameters.size(); ++i) {
      module_.add_result(batches, parameters[i]->type)->name = parameters[i]->name =
          body_.parameters[i]->name;
    }

    Cloner cloner(module_);
    std::unordered_map<const Inst*, std::vector<Values>> read_early;
    for (uint32_t trip = 0; trip < size; ++trip) {
      for (size_t i = 0; i < parameters.size(); ++i) cloner.values.set(body_.parameters[i], parameters[i]);
      for (const Inst* inst : std::span(body_.insts).first(body_.insts.size() - 1)) {
        if (early_strides_.contains(inst)) {
          if (trip == 0) read_early[inst] = read_for_batch(*inst, size, is_aligned, cloner, inside);
          for (size_t i = 0; i < inst->results.size(); ++i)
            cloner.values.set(inst->results[i], read_early[inst][trip][i]);
          continue;
        }
        if (inst != test_) copy_unchecked(*inst, cloner, inside);
        if (const auto stream = streams_.find(inst); stream != streams_.end())
          address_from_first_trip(stream->second, trip, is_aligned, inside);
      }
      parameters = body_.terminator()->operands;
      cloner.values.apply(parameters);
    }
    parameters.push_back(inside.binary(Op::Sub, batches_left, inside.u32(1)));
    inside.repeat(batches, parameters);
    return batches->results;
  }

  /// Emits a read for all of a batch's iterations at once, during the first. Returns the results by
  /// iteration.
  std::vector<Values> read_for_batch(const Inst& read, uint32_t size, bool is_aligned, Cloner& cloner,
                                     Builder& builder) {
    std::vector<Values> results;
    Value* index = cloner.values(read.operands[0]);
    for (uint32_t trip = 0; trip < size; ++trip) {
      copy_unchecked(read, cloner, builder);
      Inst* copy = builder.block().insts.back();
      results.push_back(copy->results);
      if (const auto stream = streams_.find(&read); stream != streams_.end()) {
        address_from_first_trip(stream->second, trip, is_aligned, builder);
      } else {
        copy->operands[0] = index;
        index = builder.binary(Op::Add, index, builder.convert(early_strides_[&read], index->scalar()));
      }
    }
    return results;
  }

  void copy_unchecked(const Inst& inst, Cloner& cloner, Builder& builder) {
    if (sure_masks_.contains(&inst)) return cloner.values.set(inst.result(), builder.boolean(true));
    builder.origin = inst.origin;
    Value* in_bounds = nullptr;
    if (const auto left = checks_left_.find(&inst); left != checks_left_.end()) {
      in_bounds = builder.boolean(true);
      for (Value* check : left->second) in_bounds = builder.binary(Op::And, in_bounds, cloner.values(check));
    }
    Inst* copy = cloner.copy_shell(inst, builder.block());
    if (in_bounds) copy->operands[1] = in_bounds;
    for (size_t i = 0; i < inst.blocks.size(); ++i) {
      Builder inside = builder.in(copy->blocks[i]);
      for (const Inst* inner : inst.blocks[i].insts) copy_unchecked(*inner, cloner, inside);
    }
  }

  /// Rewrites the access just emitted as the index of the batch's first iteration plus a constant
  /// displacement.
  void address_from_first_trip(Stream& stream, uint32_t trip, bool is_aligned, Builder& builder) {
    std::vector<Inst*>& insts = builder.block().insts;
    Inst* access = insts.back();
    insts.pop_back();
    if (trip == 0) {
      // The mask is a no-op, but exposes the alignment to the known-bits analysis.
      const bool is_wide = is_aligned && stream.is_wide;
      stream.index =
          builder.binary(Op::And, access->operands[0], builder.u32(is_wide ? ~(kWideScalars - 1) : ~0U));
    }
    access->operands[0] = stream.index;
    access->place.displacement += int64_t{trip} * stream.stride * access->place.scale;
    insts.push_back(access);
  }

  /// Appends the remainder loop. The original loop instruction becomes a scope around all the new code, so
  /// exits that were cloned into the batches keep their target.
  void finish(Values firsts) {
    Inst* rest = builder_.loop();
    rest->unrolling = Unrolling::Disabled;
    rest->operands = std::move(firsts);
    rest->blocks[0] = std::move(body_);
    for (Value* parameter : rest->blocks[0].parameters) parameter->def = rest;
    walk(rest->blocks[0], [&](Inst& inst) {
      if (inst.target == &loop_) inst.target = rest;
    });
    for (const Value* result : loop_.results) module_.add_result(rest, result->type);
    builder_.exit(&loop_, rest->results);
    loop_.op = Op::Scope;
    loop_.operands.clear();
    loop_.blocks[0] = std::move(replacement_);
  }

  Module& module_;
  Inst& loop_;
  Block& body_;
  const Dependence& lanes_;
  const uint32_t known_values_;  ///< Values with this id or higher were created after `lanes_` was computed.
  const Masks masks_;
  Block replacement_;
  Builder builder_;
  Emitter emit_;
  Recurrences recurrences_;
  const Inst* test_ = nullptr;
  std::vector<uint32_t> sizes_;
  std::set<const Inst*> sure_masks_;  ///< They hold in every batched trip.
  std::unordered_map<const Inst*, Values> checks_left_;
  std::unordered_map<const Inst*, Stream> streams_;
  /// The stride of each read that is hoisted to the start of a batch.
  std::unordered_map<const Inst*, Value*> early_strides_;
};

}  // namespace

void batch_trips(Module& module, Masks masks) {
  std::vector<Inst*> loops;
  walk(module.entry().body, [&](Inst& inst) {
    if (inst.op == Op::Loop && is_candidate(inst)) loops.push_back(&inst);
  });
  const Dependence lanes = Dependence::on_lane(module);
  const uint32_t known_values = module.value_count();
  const uint32_t most_insts = module.inst_count() + kMostGrowth;
  for (Inst* loop : loops) {
    if (module.inst_count() < most_insts) Batcher(module, *loop, lanes, known_values, masks).run();
  }
}

}  // namespace lanework::passes
