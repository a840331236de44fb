#include "back/llvm/nearby.h"

#include "back/llvm/access.h"

namespace lanework::llvm {
namespace {

constexpr uint32_t kGroupLanes = 8;
constexpr uint32_t kWindowTexels = 16;
constexpr int64_t kGroupsAhead = 7;

class NearbyRead : Access {
 public:
  NearbyRead(const Gang& gang, const ir::Inst& read) : Access(gang, read) {}

  Vals emit(const std::function<Vals()>& gather) const {
    // Without its uniform term, the index gives the same distances in each row, and they are computed once.
    const auto [shared, own] = terms_of_index();
    const Val indices = values_.vector(own);
    std::vector<int> firsts(lanes_);
    for (uint32_t lane = 0; lane < lanes_; ++lane) firsts[lane] = static_cast<int>(lane & -kGroupLanes);
    const Val distances = code_.binary("sub", indices, code_.shuffle(indices, {}, firsts));
    const Val needed = mask_.blend(zero_if_out_of_bounds(distances), zero(distances.type));
    const Val are_far = code_.cast("bitcast", code_.compare("uge", needed, kWindowTexels), mask_.type());
    Val is_near = code_.compare("eq", are_far, 0);

    const Val room = code_.binary("sub", storage_.size(place_.variable), kWindowTexels * place_.scale - 1);
    const Val end = code_.intrinsic("smax", {room, zero(kI64)});
    Vals starts;
    for (uint32_t lane = 0; lane < lanes_; lane += kGroupLanes) {
      const Val first = code_.extract(indices, lane);
      starts.push_back(byte_offset(shared ? code_.binary("add", first, values_.scalar(shared)) : first));
      is_near = code_.both(is_near, code_.compare("ult", starts.back(), end));
    }
    const auto far = [&] {
      prefetch_onward(starts[0], indices);
      return gather();
    };
    return code_.choose(is_near, [&] { return permuted(starts, distances); }, far, Code::Odds::Even);
  }

 private:
  /// A rotated picture is read across its rows, which no hardware prefetcher follows. The workgroups to come
  /// will go on in the direction that the first lanes take.
  void prefetch_onward(const Val& start, const Val& indices) const {
    const Val step = code_.binary("sub", code_.extract(indices, kGroupLanes - 1), code_.extract(indices, 0));
    const Val ahead = code_.binary("mul", code_.cast("sext", step, kI64), kGroupsAhead * place_.scale);
    Mover(code_, element_, count_, gang_.unit.lanes)
        .prefetch({{code_.offset(storage_.start(place_.variable), start)}}, ahead, /*is_near=*/true);
  }

  Val zero_if_out_of_bounds(const Val& vector) const {
    return is_checked() ? code_.select(values_.vector(in_bounds_), vector, zero(vector.type)) : vector;
  }

  Vals permuted(const Vals& starts, const Val& distances) const {
    const uint32_t stride = place_.scale / element_.bytes();
    const Ty bits = Ty::integer(element_.bits);
    Vals windows;
    for (const Val& start : starts) {
      windows.push_back(code_.load(bits.times(kWindowTexels * stride),
                                   code_.offset(storage_.start(place_.variable), start)));
    }
    Vals results;
    for (uint32_t i = 0; i < count_; ++i) {
      Vals tables;
      for (const Val& window : windows)
        tables.push_back(
            code_.cast("zext", code_.pick(window, kWindowTexels, i, stride), kI32.times(kWindowTexels)));
      const Val found = code_.cast("trunc", look_up(tables, distances), bits.times(lanes_));
      results.push_back(zero_if_out_of_bounds(code_.cast("bitcast", found, element_.times(lanes_))));
    }
    return results;
  }

  /// Each group of lanes indexes its own table of words.
  Val look_up(const Vals& tables, const Val& distances) const {
    const Ty type = kI32.times(gang_.unit.lanes);
    Vals pieces;
    for (uint32_t lane = 0; lane < lanes_; lane += type.lanes) {
      const Val own = code_.pick(distances, type.lanes, lane);
      const Val* table = &tables[lane / kGroupLanes];
      if (type.lanes == kGroupLanes) {
        const auto half = [&](uint32_t first) {
          return code_.call(type, "llvm.x86.avx2.permd", {code_.pick(*table, kGroupLanes, first), own});
        };
        pieces.push_back(code_.select(code_.compare("sge", own, kGroupLanes), half(kGroupLanes), half(0)));
      } else {
        std::vector<int64_t> which(type.lanes);
        std::fill(which.begin() + kGroupLanes, which.end(), kWindowTexels);
        const Val both = code_.binary("or", own, constant_vector(kI32, which));
        pieces.push_back(code_.call(type, "llvm.x86.avx512.vpermi2var.d.512", {table[0], both, table[1]}));
      }
    }
    return code_.concatenate(std::move(pieces));
  }
};

}  // namespace

bool may_be_nearby(const ir::Inst& read, const passes::VectorUnit& unit, uint32_t lanes) {
  if (!read.place.variable->texture || !unit.has_avx2() || lanes < unit.lanes) return false;
  const uint32_t bytes = read.results[0]->type->size;
  return read.place.scale % bytes == 0 && read.results.size() * bytes <= read.place.scale &&
         read.place.scale <= unit.lanes / 2;
}

Vals read_nearby(const Gang& gang, const ir::Inst& read, const std::function<Vals()>& gather) {
  return NearbyRead(gang, read).emit(gather);
}

}  // namespace lanework::llvm
