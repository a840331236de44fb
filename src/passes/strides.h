// Estimates the stride of an index from one workgroup, invocation or loop iteration to the next. It guides
// prefetching, the order of work and the GPU's cost models, so a wrong answer costs only speed.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "ir/module.h"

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
  using IsUniform = std::function<bool(const ir::Value*)>;

  /// For strides between adjacent workgroups along an axis. A stride's factors satisfy `is_uniform`.
  static Strides of_workgroups(IsUniform is_uniform, uint8_t axis = 0);
  /// For strides between adjacent invocations along an axis.
  static Strides of_invocations(const ir::Module& module, uint8_t axis);

  /// Whether an Input instruction grows by one from a workgroup or an invocation to its neighbour.
  bool steps(const ir::Inst& input) const { return steps_(input); }

  /// The stride from one workgroup or invocation to the next, or nullopt if the value depends on loaded data.
  std::optional<Stride> across(const ir::Value* value) { return of(value, nullptr, 0); }
  /// The stride from one iteration of the loop to the next.
  std::optional<Stride> per_iteration(const ir::Inst& loop, const ir::Value* value) {
    return of(value, &loop, 0);
  }

 private:
  std::optional<Stride> of(const ir::Value* value, const ir::Inst* loop, uint32_t depth);
  std::optional<Stride> of_parameter(const ir::Value* parameter, const ir::Inst* loop, uint32_t depth);
  std::optional<Stride> of_branches(const ir::Value* result, const ir::Inst* loop, uint32_t depth);
  std::optional<Stride> of_sum(const ir::Inst& inst, const ir::Inst* loop, uint32_t depth);
  std::optional<Stride> of_primitive(const ir::Inst& inst, const ir::Inst* loop, uint32_t depth);
  std::optional<Stride> times(Stride stride, const ir::Value* factor) const;

  std::function<bool(const ir::Inst&)> steps_;
  IsUniform is_uniform_;
  bool is_within_tile_ = false;  ///< Whether neighbours usually share a tile, so that masking keeps a stride.
  std::map<std::pair<const ir::Value*, const ir::Inst*>, std::optional<Stride>> known_;
};

}  // namespace lanework::passes
