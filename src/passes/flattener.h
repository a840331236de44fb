#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "passes/rewrite.h"

namespace lanework::passes {

/// Whether each instruction is, or holds, a barrier.
ir::SideTable<ir::Inst, bool> find_barriers(const ir::Block& block);

/// Rewrites a construct so that invocations cannot part at its barriers. Each walks through all of it, and
/// skips each stretch between barriers while it is *parked*, waiting for the end of some construct. Values
/// cross stretches in *cells*, which each form of the IR has its own way to make.
class Flattener {
 public:
  /// The code goes where the builder is, and `values` learns what stands for the construct's results.
  Flattener(ir::Builder& builder, const ir::SideTable<ir::Inst, bool>& barriers, Substitution& values)
      : start_(builder), barriers_(barriers), values_(values) {}
  virtual ~Flattener() = default;

  /// No Switch or Call may hold a barrier, and no pointer cross one but a variable's from outside.
  void run(ir::Inst& construct);

 protected:
  virtual ir::Value* make_cell(const ir::Type* type, std::string_view name) = 0;
  /// It may give a bool as a u32.
  virtual ir::Value* read(ir::Builder& builder, ir::Value* cell) = 0;
  virtual void write(ir::Builder& builder, ir::Value* cell, ir::Value* value) = 0;
  /// Whether every invocation of the workgroup is parked.
  virtual ir::Value* none_is_running(ir::Builder& builder) = 0;

  /// A builder before all of the rewritten code.
  ir::Builder& start() const { return start_; }
  /// Emits `body(builder, stretch)` for the running invocations; it may exit the stretch.
  void while_running(ir::Builder& builder, const std::function<void(ir::Builder&, ir::Inst*)>& body);

 private:
  void give_homes(const ir::Values& values);
  ir::Value* recall(ir::Builder& builder, const ir::Value* value);
  void fetch(ir::Values& operands, ir::Builder& builder);
  void assign(const ir::Values& receivers, const ir::Values& values, ir::Builder& builder);
  ir::Value* is_at(ir::Builder& builder, uint32_t place);
  void wake(ir::Builder& builder, uint32_t place);
  void flatten(ir::Inst& construct, ir::Builder& builder);
  void flatten(const ir::Block& block, ir::Builder& builder);
  void move_stretch(std::span<ir::Inst* const> insts, ir::Builder& builder, ir::Inst* stretch);

  ir::Builder& start_;
  const ir::SideTable<ir::Inst, bool>& barriers_;
  Substitution& values_;
  ir::Value* parked_ = nullptr;
  ir::SideTable<ir::Value, ir::Value*> homes_;
  ir::SideTable<ir::Value, uint32_t> uses_left_;
  ir::SideTable<ir::Inst, bool> is_flat_;
};

}  // namespace lanework::passes
