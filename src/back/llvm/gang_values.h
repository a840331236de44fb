#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "back/llvm/code.h"
#include "ir/module.h"
#include "passes/cpu/gang.h"
#include "passes/cpu/shapes.h"

namespace lanework::llvm {

/// The representation of a value in a gang: a vector if it is varying, or one scalar for each class leader if
/// it is patterned. A patterned value's vector is materialised on demand, which for an address usually
/// happens only on a slow path.
struct Held {
  passes::Shape shape;
  Vals leaders;  ///< Indexed by lane.
  Val guard;     ///< Only for a guarded pattern: whether it holds.
  Val vector;    ///< Only for a varying value, or a guarded one that is not rematerialised.

  /// Returns the types of the parts that must be stored to keep a value of this shape.
  static std::vector<Ty> part_types(passes::Shape shape, Scalar scalar, uint32_t lanes);
  static Held from_parts(passes::Shape shape, const Vals& parts);
  Vals parts() const;
};

/// Maps each IR value that is in scope at the insertion point to its LLVM values.
class GangValues {
 public:
  /// On destruction, forgets the values that were defined or materialised during its lifetime, since they do
  /// not dominate the code that follows.
  class ValueCacheScope {
   public:
    explicit ValueCacheScope(GangValues& values) : values_(values), mark_(values.undo_.size()) {}
    ValueCacheScope(const ValueCacheScope&) = delete;
    ~ValueCacheScope();

   private:
    GangValues& values_;
    size_t mark_;
  };

  GangValues(Code& code, const ir::Module& module, const passes::Shapes& shapes, uint32_t lanes,
             const passes::VectorUnit& unit);

  /// Called to reload or rematerialise a value that is out of scope because an earlier region defined it.
  std::function<void(const ir::Value*)> recall;

  const passes::Shapes& shapes() const { return shapes_; }
  uint32_t lanes() const { return lanes_; }

  void define(const ir::Value* value, Held held);
  /// Defines a value from a scalar if it is uniform, and otherwise from a vector.
  void define(const ir::Value* value, const Val& val);
  /// Keeps a value in scope permanently.
  void pin(const ir::Value* value) { pinned_[value] = visible_[value]; }
  void compute(const ir::Inst& primitive);
  /// Whether a value can be rematerialised in a few scalar instructions from values that are kept.
  bool is_cheap_to_recompute(const ir::Value* value) const { return depths_[value] != 0; }

  Held held(const ir::Value* value);
  /// Returns the value converted to a shape that is at least as general as its own.
  Held held_as(const ir::Value* value, passes::Shape shape);
  /// Returns one lane of a patterned value. The result is valid only if the value's guard holds.
  Val lane(const ir::Value* value, uint32_t lane);
  Val scalar(const ir::Value* value) { return lane(value, 0); }
  Val guard(const ir::Value* value);
  Val vector(const ir::Value* value);

  /// Emits a conservative test that the condition holds in every lane. False negatives are rare.
  Val surely_all(const ir::Value* condition, uint32_t depth = 0);
  /// Returns a condition as blends and masked accesses take it: a vector of i1, or with AVX2 of words whose
  /// signs count.
  Val mask(const ir::Value* condition);
  bool holds_signs() const { return unit_.lanes == 8 && lanes_ >= 4; }
  /// Returns a condition as an integer with one bit per lane.
  Val bits(const ir::Value* condition);

 private:
  struct Undo {
    const ir::Value* value;
    ir::SideTable<ir::Value, Val>* cache;  ///< Null for `visible_`.
  };

  /// A packed dot product, as it was last emitted.
  struct Dot {
    Val result;
    Vals operands;
  };

  void compute_result(const ir::Inst& primitive);
  Val add_dot(const ir::Inst& dot, const Vals& x, const Val& addend);
  Val on_vectors(const ir::Inst& primitive);
  Val signs(const ir::Value* condition, uint32_t depth = 0);
  Val spread_out(const Held& held);
  Held with_vector(const ir::Inst& primitive, const Held& guessed);
  Val check_guess(const ir::Inst& primitive, uint32_t leader);
  Val ordered(const ir::Value* lesser, const ir::Value* greater, bool strictly,
              const passes::Pattern& classes, uint32_t leader);

  Code& code_;
  const passes::Shapes& shapes_;
  uint32_t lanes_;
  const passes::VectorUnit& unit_;
  ir::SideTable<ir::Value, std::optional<Held>> visible_;
  ir::SideTable<ir::Value, std::optional<Held>> pinned_;
  ir::SideTable<ir::Value, Val> vectors_;
  ir::SideTable<ir::Value, Val> signs_;
  ir::SideTable<ir::Value, Dot> dots_;
  ir::SideTable<ir::Value, uint32_t> depths_;
  ir::SideTable<ir::Value, bool> enters_loop_;  ///< Whether a deeper loop than its own uses it.
  ir::SideTable<ir::Value, bool> masks_loop_;   ///< The same, for a blend or an access.
  std::vector<Undo> undo_;
};

}  // namespace lanework::llvm
