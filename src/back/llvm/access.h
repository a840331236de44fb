#pragma once

#include <functional>
#include <span>
#include <string>
#include <utility>

#include "back/llvm/gang.h"
#include "back/llvm/permute.h"

namespace lanework::llvm {

/// The base class for emitting a Read, a Write or an atomic. It holds the operands and computes addresses.
class Access {
 protected:
  /// Emits one lane's access, given its pointer and operands, and returns its results.
  using OneLane = std::function<Vals(Code&, const Val&, const Vals&)>;

  Access(const Gang& gang, const ir::Inst& inst);

  bool is_uniform() const { return shapes_.is_uniform(index_) && shapes_.is_uniform(in_bounds_); }
  bool is_checked() const { return !in_bounds_->is_constant() || in_bounds_->bits() == 0; }
  /// Splits the index into a uniform term, which may be null, and the rest.
  std::pair<const ir::Value*, const ir::Value*> terms_of_index() const;
  /// Return the data operands: `held_vectors` as the gang holds them, possibly interleaved, and
  /// `data_vectors` as one vector per component.
  Vals held_vectors() const;
  Vals data_vectors() const;

  /// These sign-extend the index. An in-bounds index always fits in an i32, because either its scale is at
  /// least two bytes or the buffer is under 2 GiB.
  Val byte_offset(const Val& index) const;
  Val pointer_at(const Val& index) const;
  /// The address of index 0.
  Val origin() const { return code_.offset(storage_.start(place_.variable), place_.displacement); }
  /// Returns the address of a uniform access. If it is out of bounds, a read is redirected to zeros, and any
  /// other access to a dummy stack slot.
  Val uniform_pointer() const;

  /// Scalarises the access over the lanes that are active and in bounds; the other lanes get zeros. The
  /// helper function is cached by `name`, so equal names must come with equivalent `one_lane`s. With
  /// `is_hot`, the helper also has an unrolled path for when every lane takes part.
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
  uint32_t count_;  ///< The number of scalars that each lane accesses.
  uint32_t lanes_;

 private:
  Vals unrolled(const OneLane& one_lane) const;
  void write_helper(Code& helper, const Vals& parameters, const OneLane& one_lane, bool is_hot) const;
};

}  // namespace lanework::llvm
