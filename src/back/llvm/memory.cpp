#include "back/llvm/memory.h"

#include <algorithm>
#include <array>
#include <bit>

#include "back/llvm/abi.h"
#include "back/llvm/access.h"
#include "back/llvm/nearby.h"
#include "back/llvm/permute.h"
#include "passes/affine.h"
#include "passes/rewrite.h"

namespace lanework::llvm {
namespace {

using ir::Op;
using ir::Space;
using ir::Value;
using passes::Pattern;

class Transfer : Access {
 public:
  Transfer(const Gang& gang, const ir::Inst& inst)
      : Access(gang, inst), mover_(code_, element_, count_, gang.unit.lanes, uses_windows()) {}

  Vals read() const {
    if (is_uniform()) return read_uniform();
    if (shapes_.of(index_).is_varying()) return read_varying();
    const LaneAddresses addresses = pattern_addresses();
    prefetch(mover_, addresses);
    if (is_predicated(in_bounds_) && element_.bits == 32 && can_mask(addresses)) {
      return code_.choose(
          values_.guard(index_), [&] { return masked(addresses); }, [&] { return scalarized(); });
    }
    if (prefers_small_code(addresses)) return gather_by_instruction();
    return code_.choose(
        pattern_is_safe(),
        [&] { return is_whole(addresses) ? load_whole(addresses) : as_held(load(addresses)); },
        [&] { return as_held(masked_or_scalarized(addresses)); });
  }

  void write() const {
    if (is_uniform()) return write_uniform();
    const Vals vectors = data_vectors();
    if (shapes_.of(index_).is_varying()) {
      const Val all_in_bounds = values_.surely_all(in_bounds_);
      code_.choose(
          code_.both(all_in_bounds, mask_.all_possible_active()), [&] { return scatter(vectors); },
          [&] { return one_by_one(); });
      return;
    }
    const LaneAddresses addresses = pattern_addresses();
    const auto slowly = [&] { return masked_or_scalarized(addresses); };
    if (!mask_.is_full() && can_write_back()) {
      code_.choose(pattern_is_safe(), [&] { return write_back(addresses, vectors); }, slowly);
      return;
    }
    const Val all_in_bounds = pattern_is_in_bounds();
    const Val all_active = has_small_offsets() ? mask_.all_possible_active() : mask_.all_active();
    code_.choose(
        code_.both(all_in_bounds, all_active),
        [&] {
          if (!is_whole(addresses)) return store(mover_, addresses, vectors);
          const GangValues::ValueCacheScope scope(values_);
          return store(Mover(code_, element_, 1, gang_.unit.lanes), as_scalars(addresses),
                       {code_.concatenate(held_vectors())});
        },
        slowly);
  }

 private:
  bool uses_windows() const {
    return Storage::is_scratch(place_.variable) && !shapes_.of(index_).is_varying() && place_.scale % 4 == 0;
  }

  /// Whether a buffer's check holds a condition other than its bounds, which is as likely to fail as not.
  bool is_predicated(const Value* check, uint32_t depth = 0) const {
    if (!place_.variable->is_buffer() || shapes_.is_uniform(check)) return false;
    if (const ir::Inst* both = check->made_by(Op::And); both && depth < 4)
      return is_predicated(both->operands[0], depth + 1) || is_predicated(both->operands[1], depth + 1);
    return !check->made_by(Op::Lt) || !check->def->operands[1]->made_by(Op::ArrayLength);
  }

  /// Shuffles are about twice as quick as a gather, but with their checks take ten times the code.
  bool prefers_small_code(const LaneAddresses& addresses) const {
    const bool has_slow_path = is_checked() || !mask_.is_full() || shapes_.of(index_).guarded;
    return gang_.saves_code && has_slow_path && count_ == 1 && has_hardware_gather() &&
           mover_.most_loads(addresses) > 1;
  }

  Vals load_scalars(Code& code, const Val& pointer) const {
    Vals scalars;
    for (uint32_t i = 0; i < count_; ++i)
      scalars.push_back(code.load(element_, code.offset(pointer, i * element_.bytes())));
    return scalars;
  }

  Vals store_scalars(Code& code, const Val& pointer, const Vals& scalars) const {
    for (uint32_t i = 0; i < count_; ++i) code.store(scalars[i], code.offset(pointer, i * element_.bytes()));
    return {};
  }

  /// Loads each lane's scalars. Pairs of 16-bit scalars are loaded as words, whose shuffles are far cheaper.
  Vals load(const LaneAddresses& addresses) const {
    if (element_.bits != 16 || count_ % 2 != 0) return mover_.load(addresses);
    if (count_ == 4 && gang_.unit.lanes == 8 && lanes_ >= 8 && is_in_order(addresses, 8))
      return load_fours(addresses[0]);
    Vals halves;
    for (const Val& words : Mover(code_, kI32, count_ / 2, gang_.unit.lanes).load(addresses)) {
      const Vals both = split_words(code_, words, gang_.unit.lanes);
      for (const Val& half : both) halves.push_back(code_.cast("bitcast", half, element_.times(lanes_)));
    }
    return halves;
  }

  Vals load_fours(const LaneAddress& first) const {
    std::array<Vals, 4> parts;
    for (uint32_t lane = 0; lane < lanes_; lane += 8) {
      const Vals loaded = load_halves_by_fours(code_, code_.offset(first.pointer, first.offset + 8 * lane));
      for (size_t i = 0; i < parts.size(); ++i)
        parts[i].push_back(code_.cast("bitcast", loaded[i], element_.times(8)));
    }
    Vals components;
    for (Vals& of_one : parts) components.push_back(code_.concatenate(std::move(of_one)));
    return components;
  }

  Vals as_held(const Vals& components) const {
    return inst_.is_interleaved ? interleave(code_, components) : components;
  }

  /// Whether the interleaved vectors have the same layout in memory as in registers, so no shuffle is needed.
  bool is_whole(const LaneAddresses& addresses) const {
    return inst_.is_interleaved && is_in_order(addresses, 16);
  }

  /// Expands the addresses of contiguous four-scalar elements to one address per scalar, so that each of the
  /// four held vectors is a plain contiguous access.
  LaneAddresses as_scalars(const LaneAddresses& addresses) const {
    LaneAddresses scalars;
    for (int64_t i = 0; i < 4 * lanes_; ++i)
      scalars.push_back({addresses[0].pointer, addresses[0].offset + 4 * i});
    return scalars;
  }

  Vals load_whole(const LaneAddresses& addresses) const {
    const Val all = Mover(code_, element_, 1, gang_.unit.lanes).load(as_scalars(addresses))[0];
    Vals quarters;
    for (uint32_t i = 0; i < 4; ++i) quarters.push_back(code_.pick(all, lanes_, i * lanes_));
    return quarters;
  }

  Vals one_by_one() const {
    return lane_by_lane(
        std::string(name_of(inst_.op)),
        [&](Code& code, const Val& pointer, const Vals& scalars) {
          return inst_.op == Op::Read ? load_scalars(code, pointer) : store_scalars(code, pointer, scalars);
        },
        inst_.results.size());
  }

  /// Returns one lane of the index, or of one of its terms. The lane must be active, or the value patterned.
  Val in_lane(const Value* value, uint32_t lane) const {
    return shapes_.of(value).is_varying() ? code_.extract(values_.vector(value), lane)
                                          : values_.lane(value, lane);
  }

  /// Returns a lane's address, as an offset from lane 0's (`first`) where possible. If every lane is in
  /// bounds, that offset is exact in 32 bits. The index's uniform term cancels out of it, so it is invariant
  /// in a loop that changes only that term.
  Val pointer_in_lane(uint32_t lane, const Val& first) const {
    const auto [shared, own] = terms_of_index();
    if (!first || !shared || is_checked() || !mask_.is_full()) return pointer_at(in_lane(index_, lane));
    const Val here = in_lane(own, lane);
    const Val distance = code_.cast("sext", code_.binary("sub", here, in_lane(own, 0)), kI64);
    return code_.offset(first, code_.binary("mul", distance, place_.scale));
  }

  void prefetch(const Mover& mover, const LaneAddresses& addresses) const {
    const std::optional<passes::Stride>& ahead = gang_.traffic.lookahead(inst_);
    if (!ahead) return;
    Val bytes = constant(kI64, static_cast<int64_t>(ahead->constant));
    for (const Value* factor : ahead->factors)
      bytes = code_.binary("mul", bytes, code_.cast("sext", values_.scalar(factor), kI64));
    mover.prefetch(addresses, bytes, ahead->is_known());
  }

  // Accesses with a uniform index.

  Vals read_uniform() const {
    if (lanes_ == 1 && is_checked() && !passes::is_constant_read(inst_)) return read_behind_branch();
    Vals scalars = load_scalars(code_, uniform_pointer());
    for (uint32_t i = 0; i < count_ && element_ == kI32 && passes::is_constant_read(inst_); ++i) {
      if (const Val word = storage_.fixed_word(place_.variable, place_.displacement + 4 * i))
        scalars[i] = word;
    }
    return scalars;
  }

  /// Scalar code is limited by its instruction count, and a branch takes fewer instructions than selecting an
  /// address.
  Vals read_behind_branch() const {
    const Val pointer = pointer_at(values_.scalar(index_));
    return code_.choose(
        values_.scalar(in_bounds_), [&] { return load_scalars(code_, pointer); },
        [&] { return Vals(count_, zero(element_)); });
  }

  /// Stores the first active lane's value. Unless the kernel has a data race, either one lane is active or
  /// all store the same value.
  void write_uniform() const {
    Vals scalars;
    for (const Value* value : data_) {
      const Val lane = mask_.first_active();
      scalars.push_back(shapes_.is_uniform(value) ? values_.scalar(value)
                                                  : code_.extract(values_.vector(value), lane));
    }
    store_scalars(code_, uniform_pointer(), scalars);
  }

  // Accesses with a patterned index.

  const Pattern& pattern() const { return *shapes_.of(index_).pattern; }

  LaneAddresses pattern_addresses() const {
    Vals leaders(lanes_);
    for (const uint32_t leader : pattern().leaders()) leaders[leader] = pointer_in_lane(leader, leaders[0]);
    for (const uint32_t leader : pattern().leaders())
      leaders[leader] = code_.offset(leaders[leader], -phase_of(leader));
    LaneAddresses addresses(lanes_);
    for (uint32_t lane = 0; lane < lanes_; ++lane) {
      const auto [leader, offset] = pattern().lanes[lane];
      if (mask_.possible()[lane])
        addresses[lane] = {leaders[leader], int64_t{offset} * place_.scale + phase_of(leader)};
    }
    return addresses;
  }

  /// How far a leader is known to be into an aligned window. Counting from there lets accesses share windows.
  int64_t phase_of(uint32_t leader) const {
    if (!uses_windows() || element_.bits != 32) return 0;
    const auto known = static_cast<int64_t>(shapes_.range(index_, leader).ones);
    return (known * place_.scale + place_.displacement) & (4 * gang_.unit.lanes - 4);
  }

  /// Whether the pattern's offsets are small enough to add to an out-of-bounds leader. A lane's address is
  /// its leader's plus a 64-bit offset, which is correct only if the leader's index has not wrapped.
  bool has_small_offsets() const {
    constexpr int64_t kLargestOffset = 1 << 24;
    return std::ranges::all_of(pattern().lanes, [&](Pattern::Lane lane) {
      return lane.offset <= kLargestOffset && lane.offset >= (place_.scale >= 4 ? -kLargestOffset : 0);
    });
  }

  Val pattern_is_in_bounds() const {
    const Val guard = values_.guard(index_);
    return code_.both(guard, values_.surely_all(in_bounds_));
  }

  /// Emits a test that all lanes, even inactive ones, can access memory safely. `in_bounds` omits checks that
  /// an enclosing branch implies, but inactive lanes did not take that branch. So under a mask, the extent of
  /// the pattern is checked against the variable too.
  Val pattern_is_safe() const {
    Val is_safe = pattern_is_in_bounds();
    if (mask_.is_full() || is_checked_against_length() || (inst_.is_safe_when_masked && !mask_.is_ragged()))
      return is_safe;
    const int64_t margin = Storage::is_scratch(place_.variable) ? Storage::kMargin : 0;
    for (const uint32_t leader : pattern().leaders()) {
      const std::optional<Pattern::Spread> spread = possible_spread(leader);
      if (!spread) continue;
      const int64_t before = margin + spread->least * place_.scale;
      const int64_t after = margin - spread->most * place_.scale - count_ * element_.bytes();
      const auto offset_at = [&](Integer index) {
        return static_cast<double>(index) * place_.scale + static_cast<double>(place_.displacement);
      };
      const passes::ValueRange known = shapes_.range(index_, leader);
      const passes::ValueRange range =
          known.high <= INT32_MAX ? known : passes::ValueRange::unknown(Scalar::I32);
      const Val offset = byte_offset(values_.lane(index_, leader));
      if (offset_at(range.low) < static_cast<double>(-before))
        is_safe = code_.both(is_safe, code_.compare("sge", offset, -before));
      if (offset_at(range.high) >
          static_cast<double>(place_.variable->type->size) + static_cast<double>(after))
        is_safe = code_.both(
            is_safe,
            code_.compare("sle", offset, code_.binary("add", storage_.loadable(place_.variable), after)));
    }
    return is_safe;
  }

  /// Returns the least and greatest offsets among the lanes of a class that may be active.
  std::optional<Pattern::Spread> possible_spread(uint32_t leader) const {
    std::optional<Pattern::Spread> spread;
    for (uint32_t lane = 0; lane < lanes_; ++lane) {
      const int64_t offset = pattern().lanes[lane].offset;
      if (pattern().lanes[lane].leader != leader || !mask_.possible()[lane]) continue;
      spread = spread ? Pattern::Spread{std::min(spread->least, offset), std::max(spread->most, offset)}
                      : Pattern::Spread{offset, offset};
    }
    return spread;
  }

  /// Whether `in_bounds` is the complete check `index < arrayLength`, and the access lies within one element
  /// of that array.
  bool is_checked_against_length() const {
    const ir::Inst* test = in_bounds_->made_by(Op::Lt);
    const ir::Inst* length =
        test && test->operands[0] == index_ ? test->operands[1]->made_by(Op::ArrayLength) : nullptr;
    if (!length || length->place.variable != place_.variable || length->place.scale != place_.scale)
      return false;
    const int64_t within = place_.displacement - length->place.displacement;
    return within >= 0 && within + count_ * element_.bytes() <= place_.scale;
  }

  /// Whether a masked store can be a load, a blend and a full store. That needs thread-private memory and a
  /// distinct address for each lane.
  bool can_write_back() const {
    if (!Storage::is_scratch(place_.variable) || pattern().leaders().size() != 1) return false;
    std::vector<int32_t> offsets(lanes_);
    std::ranges::transform(pattern().lanes, offsets.begin(), &Pattern::Lane::offset);
    std::ranges::sort(offsets);
    const auto overlap = [&](int64_t a, int64_t b) {
      return (b - a) * place_.scale < count_ * element_.bytes();
    };
    return std::ranges::adjacent_find(offsets, overlap) == offsets.end();
  }

  Vals write_back(const LaneAddresses& addresses, const Vals& vectors) const {
    Vals blended = mover_.load(addresses);
    for (uint32_t i = 0; i < count_; ++i) blended[i] = mask_.blend(vectors[i], blended[i]);
    mover_.store(addresses, blended);
    return {};
  }

  /// Stores the vectors. Whole cache lines of a large output use non-temporal stores, which avoid reading the
  /// lines first.
  Vals store(const Mover& mover, const LaneAddresses& addresses, const Vals& vectors) const {
    const auto plainly = [&] {
      const GangValues::ValueCacheScope scope(values_);
      prefetch(mover, addresses);
      mover.store(addresses, vectors);
      return Vals{};
    };
    // A partial cache line is acceptable if the next gang fills the rest.
    const uint64_t alignment = gang_.traffic.is_sequential() ? 4 * gang_.unit.lanes : kCacheLine;
    const Val is_aligned =
        gang_.traffic.may_stream(place_.variable) ? mover.fills_lines(addresses, alignment) : Val{};
    if (!is_aligned) return plainly();
    const auto streaming = [&] { return mover.stream(addresses, vectors, alignment), Vals{}; };
    return code_.choose(code_.both(storage_.outgrows_caches(place_.variable), is_aligned), streaming, plainly,
                        Code::Odds::Even);
  }

  Val chosen_lanes() const {
    const Val in_bounds = values_.mask(in_bounds_);
    return mask_.is_full() ? in_bounds : code_.binary("and", in_bounds, mask_.vector());
  }

  /// The slow path, for a gang in which some lanes may be out of bounds or must not store.
  Vals masked_or_scalarized(const LaneAddresses& addresses) const {
    return !shapes_.of(index_).guarded && can_mask(addresses) ? masked(addresses) : scalarized();
  }

  bool can_mask(const LaneAddresses& addresses) const {
    return gang_.unit.has_avx2() && has_small_offsets() &&
           mover_.can_mask(addresses, gang_.unit.has_masked_halves);
  }

  Vals scalarized() const {
    return inst_.op == Op::Read && has_hardware_gather() ? gather_by_instruction() : one_by_one();
  }

  Vals masked(const LaneAddresses& addresses) const {
    const GangValues::ValueCacheScope scope(values_);
    const Val chosen = chosen_lanes();
    if (inst_.op == Op::Read) return {mover_.load_masked(addresses, chosen)};
    mover_.store_masked(addresses, values_.vector(data_[0]), chosen);
    return {};
  }

  // Accesses with a varying index.

  /// Returns a separate address for each lane that may be active. All such lanes must be in bounds.
  LaneAddresses own_addresses() const {
    LaneAddresses addresses(lanes_);
    for (uint32_t lane = 0; lane < lanes_; ++lane) {
      if (mask_.possible()[lane]) addresses[lane] = {pointer_in_lane(lane, addresses[0].pointer)};
    }
    return addresses;
  }

  /// Whether the hardware gather applies. It takes i32 indices and scales them by four.
  bool has_hardware_gather() const {
    constexpr uint32_t kLargestScale = 128;
    return gang_.unit.has_avx2() && lanes_ >= 8 && element_.bits == 32 && place_.scale % 4 == 0 &&
           place_.scale <= kLargestScale;
  }

  Vals gather_by_instruction() const {
    const GangValues::ValueCacheScope scope(values_);
    const Val words = code_.binary("mul", values_.vector(index_), place_.scale / 4);
    const Val chosen = chosen_lanes();
    if (count_ == 2 && gang_.unit.has_quick_gathers() && lanes_ >= gang_.unit.lanes)
      return mover_.gather_pairs(origin(), words, chosen);
    Vals vectors;
    for (uint32_t i = 0; i < count_; ++i)
      vectors.push_back(mover_.gather(code_.offset(origin(), 4 * i), words, chosen));
    return vectors;
  }

  /// Returns a substitute index for lanes that must not load: the least one that is not before the start of
  /// the variable.
  int64_t harmless_index() const {
    const int64_t rounding = place_.displacement < 0 ? place_.scale - 1 : 0;
    return std::max<int64_t>((rounding - place_.displacement) / place_.scale, INT32_MIN);
  }

  /// Returns a base address from which `harmless_index` can be read. That index may be past the end of a
  /// short buffer; then no lane is in bounds, and any readable memory will do.
  Val readable_origin() const {
    const int64_t harmless = harmless_index() * place_.scale;
    const int64_t end = place_.displacement + harmless + count_ * element_.bytes();
    if (!place_.variable->is_buffer() || end <= static_cast<int64_t>(place_.variable->type->size))
      return origin();
    const Val exists = code_.compare("sge", storage_.size(place_.variable), end);
    return code_.select(exists, origin(), code_.offset(storage_.start(place_.variable), -harmless));
  }

  Val look_up() const {
    const auto words = static_cast<int64_t>(place_.variable->type->size / 4);
    // The instruction ignores the index's upper bits.
    const Value* index = passes::without_casts(index_);
    const Bits needed = std::bit_ceil<uint64_t>(std::max<int64_t>(words, gang_.unit.lanes)) - 1;
    if (const ir::Inst* masking = index->made_by(Op::And);
        masking && masking->operands[1]->is_constant() && (masking->operands[1]->bits() & needed) == needed)
      index = masking->operands[0];
    const Val found = mover_.look_up(origin(), words, values_.vector(index));
    return is_checked() ? code_.select(values_.vector(in_bounds_), found, zero(found.type)) : found;
  }

  Vals read_varying() const {
    if (is_table_lookup(inst_, gang_.unit, lanes_)) return {look_up()};
    prefetch_some();
    if (gang_.saves_code || !may_be_nearby(inst_, gang_.unit, lanes_)) return as_held(gather());
    return as_held(read_nearby(gang_, inst_, [&] {
      const GangValues::ValueCacheScope scope(values_);
      return count_ == 2 && has_hardware_gather() ? gather_by_instruction() : gather();
    }));
  }

  Vals gather() const {
    const bool is_plain = mask_.is_full() && !is_checked();
    const bool is_narrowed = 2 * mask_.possible().count() <= lanes_;
    if (count_ == 1 && has_hardware_gather() && !is_narrowed &&
        (gang_.unit.has_quick_gathers() || gang_.saves_code))
      return gather_by_instruction();
    if (is_plain) return load(own_addresses());
    const Val from = readable_origin();
    Val indices = values_.vector(index_);
    const Val harmless = constant(indices.type, harmless_index());
    if (is_checked()) indices = code_.select(values_.vector(in_bounds_), indices, harmless);
    indices = mask_.blend(indices, harmless);
    LaneAddresses addresses(lanes_);
    for (uint32_t lane = 0; lane < lanes_; ++lane) {
      if (mask_.possible()[lane])
        addresses[lane] = {code_.offset(
            from, code_.binary("mul", code_.cast("sext", code_.extract(indices, lane), kI64), place_.scale))};
    }
    Vals vectors = load(addresses);
    for (Val& vector : vectors) {
      if (is_checked()) vector = code_.select(values_.vector(in_bounds_), vector, zero(vector.type));
    }
    return vectors;
  }

  /// Prefetches for only a few lanes, since an index that is computed rather than loaded is likely to keep
  /// neighbouring lanes close together.
  void prefetch_some() const {
    constexpr uint32_t kLanesPerPrefetch = 8;
    if (!gang_.traffic.lookahead(inst_)) return;
    LaneAddresses addresses(lanes_);
    for (uint32_t lane = 0; lane < lanes_; lane += kLanesPerPrefetch)
      addresses[lane] = {pointer_at(in_lane(index_, lane))};
    prefetch(mover_, addresses);
  }

  Vals scatter(const Vals& vectors) const {
    const GangValues::ValueCacheScope scope(values_);
    mover_.store(own_addresses(), vectors);
    return {};
  }

  Mover mover_;
};

}  // namespace

bool is_table_lookup(const ir::Inst& read, const passes::VectorUnit& unit, uint32_t lanes) {
  const ir::Variable& table = *read.place.variable;
  return read.op == Op::Read && (table.space == Space::Constant || table.space == Space::Workgroup) &&
         read.place.displacement == 0 && read.place.scale == 4 && read.results.size() == 1 &&
         read.result()->type->size == 4 && unit.has_avx2() && lanes >= unit.lanes &&
         table.type->size / 4 <= (unit.lanes == 16 ? 32 : 8);
}

void emit_read(const Gang& gang, const ir::Inst& read) {
  const Vals results = Transfer(gang, read).read();
  for (size_t i = 0; i < results.size(); ++i) gang.values.define(read.results[i], results[i]);
}

void emit_write(const Gang& gang, const ir::Inst& write) { Transfer(gang, write).write(); }

}  // namespace lanework::llvm
