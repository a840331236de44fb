#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "back/llvm/code.h"
#include "ir/module.h"
#include "passes/cpu/gang.h"
#include "passes/cpu/shapes.h"

namespace lanework::llvm {

/// How a gang holds a value: a varying one as a vector, a patterned one as the scalars of its leaders. The
/// vector of a patterned value is made where it is needed, which for an address is usually only a slow path.
struct Held {
  passes::Shape shape;
  Vals leaders;  ///< By lane.
  Val guard;     ///< Of a guarded pattern.
  Val vector;    ///< Of a varying value, or of a guarded one that is not to be worked out again.

  /// The types of what must be stored to keep a value of this shape.
  static std::vector<Ty> part_types(passes::Shape shape, Scalar scalar, uint32_t lanes);
  static Held from_parts(passes::Shape shape, const Vals& parts);
  Vals parts() const;
};

/// The values in sight of the code being written.
class GangValues {
 public:
  /// Forgets, when it ends, what was defined or worked out during its life.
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

  /// Defines a value that is out of sight because an earlier region defined it.
  std::function<void(const ir::Value*)> recall;

  const passes::Shapes& shapes() const { return shapes_; }
  uint32_t lanes() const { return lanes_; }

  void define(const ir::Value* value, Held held);
  /// From a scalar if the value is uniform, and else from a vector.
  void define(const ir::Value* value, const Val& val);
  /// Keeps a value in sight for good.
  void pin(const ir::Value* value) { pinned_[value] = visible_[value]; }
  void compute(const ir::Inst& primitive);
  /// Whether a value is a few scalar instructions away from those that are kept.
  bool is_cheap_to_recompute(const ir::Value* value) const { return depths_[value] != 0; }

  Held held(const ir::Value* value);
  /// The value held in a shape that is no stricter than its own.
  Held held_as(const ir::Value* value, passes::Shape shape);
  /// One lane of a patterned value, right if its guard is.
  Val lane(const ir::Value* value, uint32_t lane);
  Val scalar(const ir::Value* value) { return lane(value, 0); }
  Val guard(const ir::Value* value);
  Val vector(const ir::Value* value);

  /// A scalar that is true only if the condition is in every lane, and nearly always is then.
  Val surely_all(const ir::Value* condition, uint32_t depth = 0);
  /// A condition as mask bits.
  Val bits(const ir::Value* condition);

 private:
  struct Undo {
    const ir::Value* value;
    bool is_vector;
  };

  Val on_vectors(const ir::Inst& primitive);
  Val spread_out(const Held& held);
  Held settled(const ir::Inst& primitive, const Held& guessed);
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
  ir::SideTable<ir::Value, uint32_t> depths_;
  std::vector<Undo> undo_;
};

}  // namespace lanework::llvm
