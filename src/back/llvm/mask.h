#pragma once

#include <algorithm>

#include "back/llvm/code.h"
#include "passes/cpu/reach.h"

namespace lanework::llvm {

/// The execution mask: an integer with one bit per lane, which is never 0 in code that runs. Arithmetic
/// ignores it, so it is expanded to a vector only for blends, cross-lane operations and memory accesses.
class Mask {
 public:
  Mask(Code& code, uint32_t lanes, bool is_ragged, bool holds_signs)
      : code_(code),
        type_(Ty::integer(lanes)),
        variable_(code.variable(type_)),
        possible_(~passes::LaneSet() >> (passes::LaneSet().size() - lanes)),
        is_ragged_(is_ragged),
        holds_signs_(holds_signs) {}

  Ty type() const { return type_; }
  /// Whether the last gang has padding lanes, which correspond to no invocation.
  bool is_ragged() const { return is_ragged_; }
  /// Whether every lane is known to be active here.
  bool is_full() const { return is_full_; }

  /// The lanes that are not known to be inactive here.
  const passes::LaneSet& possible() const { return possible_; }
  void set_possible(const passes::LaneSet& lanes) { possible_ = lanes; }

  Val bits() const { return is_full_ ? ones(type_) : code_.load(type_, variable_); }
  /// Returns the mask as `GangValues::mask` would. It avoids a bitcast, which LLVM would scalarise as soon as
  /// only some lanes were needed.
  Val vector() const {
    if (vector_) return vector_;
    const uint32_t lanes = std::min(type_.bits, 32U);
    std::vector<int64_t> places(lanes);
    for (uint32_t lane = 0; lane < lanes; ++lane)
      places[lane] = holds_signs_ ? 31 - lane : int64_t{1} << lane;
    const Val own = constant_vector(kI32, places);
    Vals parts;
    for (uint32_t first = 0; first < type_.bits; first += lanes) {
      const Val word = code_.cast(lanes < 32 ? "zext" : "trunc", code_.binary("lshr", bits(), first), kI32);
      const Val moved = code_.binary(holds_signs_ ? "shl" : "and", code_.splat(word, lanes), own);
      parts.push_back(holds_signs_ ? code_.opaque(moved) : code_.compare("eq", moved, own));
    }
    return code_.concatenate(std::move(parts));
  }
  Val all_active() const { return is_full_ ? ones(kI1) : code_.compare("eq", bits(), -1); }
  Val all_possible_active() const {
    if (possible_.count() == type_.bits || type_.bits > 64) return all_active();
    return code_.compare("eq", bits(), static_cast<int64_t>(possible_.to_ullong()));
  }
  Val first_active() const { return is_full_ ? zero(kI32) : code_.intrinsic("cttz", {bits(), ones(kI1)}); }
  /// Selects `active` in the active lanes and `inactive` in the others.
  Val blend(const Val& active, const Val& inactive) const {
    return is_full_ ? active : code_.select(vector(), active, inactive);
  }

  /// `vector` is the same mask from `GangValues::mask`, if that is at hand.
  void set(const Val& bits, Val vector = {}) {
    code_.store(bits, variable_);
    vector_ = std::move(vector);
    is_full_ = false;
  }
  void fill() {
    set(ones(type_));
    is_full_ = true;
  }
  /// Called at a join point, where the mask keeps whatever bits the incoming path stored.
  void rejoin(bool is_full) {
    is_full_ = is_full;
    vector_ = {};
  }

 private:
  Code& code_;
  Ty type_;
  Val variable_;
  Val vector_;
  passes::LaneSet possible_;
  bool is_ragged_;
  bool holds_signs_;
  bool is_full_ = true;
};

}  // namespace lanework::llvm
