#pragma once

#include <vector>

#include "passes/tile/contiguity.h"
#include "passes/tile/tensor_cores.h"

namespace lanework::passes {

/// Chooses the layout of each tile that is kept or carried, and of each statement's loop.
///
/// Tiles that meet element by element form a class, and share a layout. The largest get the default one. A
/// smaller class that is reduced from one of them, or broadcast to it, inherits its layout, so that neither
/// operation moves data between invocations. On one thread moving data is cheaper than the slots which that
/// takes. Before all that, the products on tensor cores and the copies that feed them impose their layouts.
class Layouts {
 public:
  Layouts(const ir::Module& module, const IndexSpace& space, const Contiguity& contiguity,
          const ir::SideTable<ir::Value, bool>& is_kept);

  const Index& of(const ir::Value* tile) const { return layouts_[class_of(tile->id)].value(); }
  /// For an access, a StageTile, or the operands of a Reduce.
  const Index& of(const ir::Inst& statement) const {
    return layouts_[class_of(first_statement_ + statement.id)].value();
  }

  const ProductSurvey& products() const { return products_; }
  /// What the tensor cores give for an Mma, whatever its class has.
  Index of_sums(const ir::Inst& mma) const { return layout_of_sums(mma, space_, products_.wants_whole_rows); }

 private:
  /// A value's id, or `first_statement_` plus an instruction's.
  using Node = uint32_t;

  /// A smaller tile's elements are numbered by some of the bits of a larger one's.
  struct Projection {
    Node larger;
    Node smaller;
    std::vector<BitRange> dropped;  ///< From the highest down.
  };

  Node class_of(Node node) const;
  void visit(const ir::Inst& inst, const ir::SideTable<ir::Value, bool>& is_kept);
  /// Gives a class this layout unless it has one, and passes its layout on to the smaller classes.
  void settle(Node node, const Index& wanted);
  Index of_left_factor(const ir::Inst& mma) const;
  Index of_copy(const ir::Inst& stage, const Contiguity& contiguity) const;
  std::optional<Index> of_transposing_store(const ir::Inst& inst) const;
  void unite(Node node, const ir::Value* tile);
  void unite(const ir::Values& a, const ir::Values& b);
  void project(Node larger, const ir::Value* smaller, std::vector<BitRange> dropped);

  const IndexSpace& space_;
  const ProductSurvey products_;
  Node first_statement_;
  mutable std::vector<Node> parents_;
  std::vector<std::pair<const ir::Type*, Node>> nodes_;
  std::vector<Projection> projections_;
  std::multimap<Node, const Projection*> unsettled_;  ///< By the class of the larger tile.
  /// A tile that is computed from no memory, such as an Iota, is equally cheap in any layout.
  ir::SideTable<ir::Value, bool> is_formula_;
  std::vector<std::optional<Index>> layouts_;  ///< By class.
};

}  // namespace lanework::passes
