// If atomics add floats, the rounding of their sums depends on the order, and is no fault.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "ir/module.h"

namespace lanework::check {

/// The atomics of an inlined kernel that write floats or their bits, each with the type of those.
std::map<const ir::Inst*, Scalar> find_float_atomics(const ir::Module& module);

/// What such atomics wrote or found, in any number of runs.
class FloatSums {
 public:
  /// `bits` has one float, or as many as fill the atomic's type.
  void note(Scalar floats, Scalar atomic, Bits bits);
  /// Whether two results for one scalar differ by no more than the rounding of the sums could explain.
  bool is_rounding(Scalar type, Bits one, Bits other) const;

 private:
  bool are_close(Scalar type, Bits one, Bits other) const;

  double largest_ = 0;
  std::optional<Scalar> narrowest_;
  std::unordered_map<Bits, Scalar> as_integers_;  ///< The integers that held floats.
};

}  // namespace lanework::check
