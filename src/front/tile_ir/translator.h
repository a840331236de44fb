// Translates one entry of Tile IR to the IR's tile form.
//
// A pointer parameter or a global becomes a storage buffer, an allocation a workgroup variable, and any other
// parameter a uniform buffer. A pointer is then an offset into its variable, counted in that variable's
// elements. Views exist only while translating.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "base/fault.h"
#include "front/tile_ir/arithmetic.h"
#include "front/tile_ir/pointers.h"
#include "ir/log.h"
#include "ir/program.h"

namespace lanework::tile_ir {

/// Throws a CompileError if the entry is invalid, or uses something that is not supported.
ir::Module translate(const Bytecode& bytecode, const Function& entry, std::shared_ptr<const Source> source,
                     ir::Purpose purpose);

class Translator {
 public:
  Translator(const Bytecode& bytecode, const Function& entry, ir::Module& module, ir::Purpose purpose);
  void run();

 private:
  struct Tensor {
    ir::Value* offset = nullptr;
    ir::Values extents;  ///< Unsigned.
    ir::Values strides;  ///< Of type i64.
  };

  /// Where the terminators of the current block lead.
  struct Targets {
    ir::Inst* yield = nullptr;
    ir::Inst* loop = nullptr;
    ir::Inst* iteration = nullptr;  ///< The scope that a nested `continue` exits from, if there is any.
  };

  /// One operation on memory, whichever way it names its elements.
  struct Access {
    ValueId pointer = 0;
    ir::Value* data = nullptr;
    const ir::Type* type = nullptr;
    ir::Value* offsets = nullptr;
    ir::Value* mask = nullptr;  ///< Null for a view.
    ir::Values view;            ///< A count and a stride for each axis.
    bool writes = false;
    std::optional<ir::Op> atomic;
    ir::Value* replacement = nullptr;
  };

  template <typename... Args>
  void require(bool holds, fmt::format_string<Args...> what, Args&&... args) const {
    if (!holds) throw Fault(builder_.origin.span, what, std::forward<Args>(args)...);
  }

  // translator.cpp: values, control flow and shapes.
  const Type& type_of(ValueId id) const { return *entry_.types[id]; }
  Type::Kind kind_in(ValueId tile) const;
  Scalar scalar_of(const Type& element) const;
  const ir::Type* tile_of(Scalar scalar, const std::vector<int64_t>& shape) const;
  const ir::Type* ir_type_of(ValueId id) const;
  ir::Value* value(ValueId id) const;
  ir::Values values(std::span<const ValueId> ids) const;
  Term term(ir::Value* value) { return {builder_, value}; }
  Term integer(ValueId id);
  Term constant(Scalar scalar, Integer number);
  void define(ValueId id, ir::Value* value);

  ir::Values body(const Block& block, ir::Block& into, const Targets& targets);
  void terminate(const Operation& terminator, const Targets& targets);
  void translate(const Operation& operation, const Targets& targets);
  void branch(const Operation& operation, Targets targets);
  void loop(const Operation& operation);
  void combine(const Operation& operation);
  void add_results(const Operation& operation, ir::Inst* construct);
  void block_ids(const Operation& operation, ir::Input input);
  ir::Value* compute(const Operation& operation, const ir::Type* type);
  std::vector<ir::Constant> elements_of(std::string_view bytes, Type::Kind kind, const ir::Type* type) const;
  ir::Value* table(const Operation& operation, const ir::Type* type);
  ir::Value* multiply(const Operation& operation, const ir::Type* type);

  // variables.cpp: what pointers point into.
  void declare_variables();
  void declare_parameter(ValueId id);
  void declare_global(const Operation& operation);
  void declare_allocation(const Operation& operation);
  const ir::Type* element_for(ValueId base) const;
  uint32_t units_in_element(ValueId pointer) const;

  // messages.cpp: prints and assertions.
  void declare_log();
  ir::Inst* access_log(ir::Op op, Term data, Term offsets, Term mask, ir::Value* token);
  Term block_number();
  void print(const Operation& operation);
  void assert_true(const Operation& operation);

  // memory.cpp: pointers, views, accesses and assumptions.
  bool translate_memory(const Operation& operation);
  ir::Value* start_of(ValueId base);
  Term in_units(Term count, ValueId pointer) const;
  void for_each_buffer(ValueId pointer, ir::Value* offsets,
                       const std::function<void(ir::Variable&, Term offsets, ir::Value* is_chosen)>& visit);
  Term address_of(ValueId pointer, ir::Value* offsets);
  const Tensor& tensor_of(ValueId view) const;
  void make_tensor(const Operation& operation);
  void shape_of_view(const Operation& operation);
  void locate_tile(Access& access, ValueId view, const std::vector<ValueId>& index);
  void spell_out_view(Access& access);
  void split_elements(Access& access, uint32_t parts);
  void access_view(const Operation& operation);
  void access_pointers(const Operation& operation);
  void set_atomic(Access& access, uint64_t mode);
  void emit(const Operation& operation, Access access);
  void assume(const Operation& operation);
  Term first_of_each_group(Term x, size_t axis, int64_t size);

  const Bytecode& bytecode_;
  const Function& entry_;
  ir::Module& module_;
  ir::Builder builder_;
  bool is_traced_;
  PointsTo points_to_;
  ir::Values values_;  ///< By ValueId; null for a view.
  std::map<ValueId, Tensor> tensors_;
  std::map<ValueId, ir::Variable*> variables_;   ///< By base.
  std::map<std::string_view, ValueId> globals_;  ///< The base of each.
  std::map<const Operation*, uint32_t> message_numbers_;
};

}  // namespace lanework::tile_ir
