#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "passes/rewrite.h"

namespace lanework::passes {

/// Marks each instruction that is a barrier or contains one.
ir::SideTable<ir::Inst, bool> find_barriers(const ir::Block& block);

/// Linearises a construct by predication, so that its barriers are in uniform control flow. Every invocation
/// runs through the whole construct, but skips the barrier-free stretches of code while it is *parked*:
/// waiting for an else branch or for the end of a construct. Values that are live across stretches are
/// demoted to variables, called *cells*. A subclass for each form of the IR implements those.
class Flattener {
 public:
  /// Emits code at `builder`, and records the replacements for the construct's results in `values`.
  Flattener(ir::Builder& builder, const ir::SideTable<ir::Inst, bool>& barriers, Substitution& values)
      : start_(builder), barriers_(barriers), values_(values) {}
  virtual ~Flattener() = default;

  /// No Switch or Call may contain a barrier. The only pointers that may be live across a barrier are those
  /// of variables declared outside the construct.
  void run(ir::Inst& construct);

 protected:
  virtual ir::Value* make_cell(const ir::Type* type, std::string_view name) = 0;
  /// Loads a cell. A bool may be returned as a u32.
  virtual ir::Value* read(ir::Builder& builder, ir::Value* cell) = 0;
  virtual void write(ir::Builder& builder, ir::Value* cell, ir::Value* value) = 0;
  /// Emits a test of whether every invocation of the workgroup is parked.
  virtual ir::Value* none_is_running(ir::Builder& builder) = 0;

  /// A builder that inserts before all of the rewritten code.
  ir::Builder& start() const { return start_; }
  /// Emits `body(builder, stretch)` under a test that the invocation is not parked. The body may exit
  /// `stretch`.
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
