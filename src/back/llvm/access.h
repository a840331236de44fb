#pragma once

#include <functional>
#include <span>
#include <string>

#include "back/llvm/gang.h"
#include "back/llvm/permute.h"

namespace lanework::llvm {

/// A Read, a Write or an atomic: its operands, and the addresses that they stand for.
class Access {
 protected:
  /// Makes one lane's access at a pointer, with its operands, and gives its results.
  using OneLane = std::function<Vals(Code&, const Val&, const Vals&)>;

  Access(const Gang& gang, const ir::Inst& inst);

  bool is_uniform() const { return shapes_.is_uniform(index_) && shapes_.is_uniform(in_bounds_); }
  bool is_checked() const { return !in_bounds_->is_constant() || in_bounds_->bits() == 0; }
  /// The data as the gang holds it, and as a vector for each of a lane's scalars.
  Vals held_vectors() const;
  Vals data_vectors() const;

  /// In bounds an index fits an i32: it counts at least two bytes, or is into a buffer under 2 GiB.
  Val byte_offset(const Val& index) const;
  Val pointer_at(const Val& index) const;
  /// The address of index 0.
  Val origin() const { return code_.offset(storage_.start(place_.variable), place_.displacement); }
  /// Out of bounds, it points to zeros, or to memory that nothing else uses.
  Val uniform_pointer() const;

  /// Makes the access for each lane that is active and in bounds; other lanes get zeros. Equal names must
  /// come with equal `one_lane`s. With `is_hot`, a whole gang takes straight code.
  Vals lane_by_lane(const std::string& name, const OneLane& one_lane, size_t results,
                    bool is_hot = false) const;

  const Gang& gang_;
  Code& code_;
  GangValues& values_;
  const passes::Shapes& shapes_;
  const Mask& mask_;
  const Storage& storage_;
  const ir::Inst& inst_;
  const ir::Place& place_;
  const ir::Value* index_;
  const ir::Value* in_bounds_;
  std::span<ir::Value* const> data_;
  Scalar scalar_;
  Ty element_;
  uint32_t count_;  ///< Of scalars, in each lane.
  uint32_t lanes_;

 private:
  void write_helper(Code& helper, const Vals& parameters, const OneLane& one_lane, bool is_hot) const;
};

}  // namespace lanework::llvm
