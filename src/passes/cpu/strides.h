// Estimates the stride of an index from one workgroup, or one loop iteration, to the next. It guides
// prefetching and the order of work, so a wrong answer costs only speed.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ir/module.h"
#include "passes/cpu/shapes.h"

namespace lanework::passes {

/// A constant times some uniform values.
struct Stride {
  double constant = 0;
  std::vector<const ir::Value*> factors;

  bool is_zero() const { return constant == 0; }
  bool is_known() const { return factors.empty(); }
};

class Strides {
 public:
  explicit Strides(const Shapes& shapes, uint8_t axis = 0) : shapes_(shapes), axis_(axis) {}

  /// The stride from one workgroup to the next along the axis, or nullopt if the value depends on loaded
  /// data.
  std::optional<Stride> across(const ir::Value* value) { return of(value, nullptr, 0); }
  std::optional<Stride> round(const ir::Inst& loop, const ir::Value* value) { return of(value, &loop, 0); }

 private:
  std::optional<Stride> of(const ir::Value* value, const ir::Inst* loop, uint32_t depth);
  std::optional<Stride> of_parameter(const ir::Value* parameter, const ir::Inst* loop, uint32_t depth);
  std::optional<Stride> of_sum(const ir::Inst& inst, const ir::Inst* loop, uint32_t depth);
  std::optional<Stride> of_primitive(const ir::Inst& inst, const ir::Inst* loop, uint32_t depth);
  std::optional<Stride> times(Stride stride, const ir::Value* factor) const;

  const Shapes& shapes_;
  uint8_t axis_;
  std::map<std::pair<const ir::Value*, const ir::Inst*>, std::optional<Stride>> known_;
};

}  // namespace lanework::passes
