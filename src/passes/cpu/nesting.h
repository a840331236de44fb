#pragma once

#include <cstdint>

#include "ir/module.h"

namespace lanework::passes {

/// Which loops each instruction stands in.
class Nesting {
 public:
  explicit Nesting(const ir::Module& module) { visit(module.entry().body, nullptr); }

  /// The innermost, or null.
  const ir::Inst* loop_of(const ir::Inst& inst) const { return places_[&inst].loop; }
  uint32_t depth_of(const ir::Inst& inst) const { return places_[&inst].depth; }
  uint32_t depth_of(const ir::Value* value) const {
    return value->def ? depth_of(*value->def) + (value->kind == ir::Value::Kind::Parameter ? 1 : 0) : 0;
  }
  /// Of a value that is in sight somewhere in the loop.
  bool is_inside(const ir::Value* value, const ir::Inst& loop) const {
    return depth_of(value) > depth_of(loop);
  }

 private:
  struct Place {
    const ir::Inst* loop = nullptr;
    uint32_t depth = 0;
  };

  void visit(const ir::Block& block, const ir::Inst* loop) {
    for (const ir::Inst* inst : block.insts) {
      const Place place{loop, loop ? depth_of(*loop) + 1 : 0};
      places_[inst] = place;
      for (const ir::Block& inner : inst->blocks) visit(inner, inst->op == ir::Op::Loop ? inst : loop);
    }
  }

  ir::SideTable<ir::Inst, Place> places_;
};

}  // namespace lanework::passes
