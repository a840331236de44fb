// The state of `distribute_tiles`, whose work is divided among the files of this folder.
#pragma once

#include <set>

#include "ir/tiles.h"
#include "passes/rewrite.h"
#include "passes/tile/access_order.h"
#include "passes/tile/contiguity.h"
#include "passes/tile/storage.h"
#include "passes/tile/tensor_cores.h"

namespace lanework::passes {

class Distributor {
 public:
  /// The new code goes to `body`.
  Distributor(ir::Module& module, ir::Block& body, const TileTarget& target, const Contiguity& contiguity,
              bool has_runs);
  void run(const ir::Block& tile_code);

 private:
  /// A value of one element, tile or not, becomes one scalar that is the same in every invocation.
  static bool is_single(const ir::Value* value) { return !is_tile(value) || value->type->scalars == 1; }

  // distribute_tiles.cpp: control flow, and the tiles that it carries.
  void visit(const ir::Block& block);
  void visit(const ir::Inst& inst);
  void construct(const ir::Inst& inst);
  void terminator(const ir::Inst& inst);
  ir::Values singles(const ir::Values& values);
  void allocate_variables(const ir::Values& values);
  void receive(const ir::Values& values, const ir::Values& scalars);
  void assign(const ir::Values& variables, const ir::Values& sources);
  bool reads_out_of_place(const ir::Value* tile, const ir::Values& variables, bool is_moved,
                          std::set<std::pair<const ir::Value*, bool>>& seen);
  Positions bits_along_rows(const ir::Value* tile, const Index& layout, BitRange in_word) const;
  std::pair<Positions, uint32_t> order_for_loading(const Index& layout, const Positions& along_rows) const;
  KeptTile& compute(ir::Value* tile, Scalar scalar, bool is_factor = false);
  void define(const ir::Value* tile, KeptTile& kept);
  void for_each_element(const Index& layout, const std::function<void(const Index&)>& body);

  // whole_tiles.cpp: the versions of a statement that have no masks.
  enum class Version : uint8_t { Masked, Whole, Clamped };
  /// `copies_factor` adds the Clamped version, since a product is often thinner than its tiles.
  ir::Values statement(const std::function<ir::Values()>& emit, bool copies_factor = false);
  /// Whether the code being emitted may take an edge's mask as true. Otherwise the edge is noted.
  bool passes_edge(const ir::Inst& edge);
  bool is_limit_test(const ir::Inst& inst) const;
  ir::Value* is_below_limit(const ir::Inst& test);
  ir::Value* is_whole_inside(const ir::TileAccess& view);
  ir::Value* is_inside(const ir::TileAccess& view, Version version);
  ir::Value* last_position(const ir::TileAccess& view, size_t axis, Version version);
  ir::Value* load_clamped(const ir::Inst& inst, const Index& index);
  ir::Value* is_whole_along(const ir::TileAccess& view, size_t axis);

  // elements.cpp: one element of a tile.
  ir::Value* element(ir::Value* tile, const Index& index);
  ir::Value* low_half(ir::Value* offsets, const Index& index);
  ir::Value* evaluate(const ir::Inst& inst, const Index& index);
  ir::Value* repack(const ir::Inst& inst, const Index& index);
  Index index_in_operand(const ir::Inst& inst, const Index& index);

  // accesses.cpp: buffers.
  void access(const ir::Inst& inst);
  uint32_t run_bits_at(const ir::Inst& inst, const Index& index) const;
  ir::Value* computed_here(ir::Value* count);
  ir::Value* mask_of(const ir::Inst& inst, const Index& index);
  ir::Value* is_in_view(const ir::TileAccess& view, const Index& index);
  ir::Value* offset_of(const ir::Inst& inst, const Index& index);
  ir::Values pointers_of(const ir::Inst& inst, const Index& index, uint32_t count);
  ir::Value* load(const ir::Inst& inst, const Index& index);
  void store(const ir::Inst& inst);
  void update(const ir::Inst& inst);
  ir::Value* update_element(const ir::Inst& inst, const Index& index);
  ir::Value* bitcast(ir::Value* value, Scalar to);

  // combinations.cpp: reductions and scans.
  void reduce(const ir::Inst& inst);
  ir::Values reduce_slots(const ir::Inst& inst, const Index& index, std::span<const uint32_t> positions);
  ir::Values reduce_lanes(const ir::Inst& inst, ir::Values values, uint32_t lane_mask);
  ir::Values reduce_subgroups(const ir::Inst& inst, std::span<KeptTile* const> partials, const Index& index,
                              bool is_across_lanes);
  ir::Values starting_values(const ir::Inst& inst, const std::function<ir::Values()>& first);
  void scan(const ir::Inst& inst);
  ir::Values elements(std::span<ir::Value* const> tiles, const Index& index);
  ir::Values combine(const ir::Inst& inst, const ir::Values& earlier, const ir::Values& later);
  ir::Values exchange(ir::Op op, ir::Values values, ir::Value* operand = nullptr);
  std::vector<KeptTile*> allocate_results(const ir::Inst& inst, const Index& layout, bool must_share = false);

  // products.cpp
  void multiply(const ir::Inst& inst);
  KeptTile& shared_factor(ir::Value* tile, Scalar sum);
  KeptTile& packed_factor(const ir::Inst& inst, size_t side, ir::Value*& rare_bits);
  KeptTile& transposed(KeptTile& rows, const Positions& positions, const Positions& along_rows);
  ir::Value* add_term(ir::Value* sum, ir::Value* a, ir::Value* b, std::optional<ir::Op> dot, bool is_exact);
  ir::Value* count_before_zeros(const ir::Value* factor, size_t from_end);
  ir::Value* depth_before_zeros(const ir::Inst& inst);
  ir::Value* is_past_edge(const ir::Inst& inst, const Index& corner);
  bool may_update_addend(const ir::Inst& inst) const;

  // staging.cpp: the staging memory.
  void stage(const ir::Inst& inst);
  void copy_in_bulk(const ir::Inst& inst);
  void operate_ring(const ir::Inst& inst);
  std::optional<uint32_t> bits_of_copy(const ir::Inst& inst, const Index& layout) const;
  void copy_async(const ir::Inst& inst, const Index& first, uint32_t bits);
  ir::Value* staged_element(const ir::Inst& inst, const Index& index);
  ir::Value* staged_pointer(ir::Value* place, const ir::Type* tile, const Index& index);
  ir::Value* staged_address(ir::Value* place, const ir::Type* tile, const Index& index);
  ir::Value* address_of(ir::Value* place);
  ir::Value* start_of(const ir::Variable& variable);
  ir::Value* length_of(const ir::Variable& buffer);

  // words.cpp: narrow elements that are packed in a u32.
  ir::Value* word_of(ir::Value* tile, const Index& index, uint32_t low);
  ir::Value* pair_of(ir::Value* tile, Scalar scalar, const Index& first, const Index& second);
  ir::Value* compute_pair(ir::Value* tile, Scalar scalar, const Index& first, const Index& second);
  ir::Value* widen_pair(ir::Value* first, ir::Value* second);
  ir::Value* packed(const ir::Values& parts);
  const ir::Inst* fused_definition(const ir::Value* tile) const;
  bool fits(const ir::Value* tile, Scalar scalar) const;

  // tensor_products.cpp: products on tensor cores. `members` are the indices of an invocation's sums.
  struct Product;
  void multiply_on_tensor_cores(const ir::Inst& inst, Multiplier unit);
  ir::Values multiply_by_warps(const Product& product, const std::vector<Index>& members, ir::Values sums);
  ir::Values multiply_by_warpgroups(const Product& product, const std::vector<Index>& members,
                                    ir::Values sums);
  ir::Values factors_for_warpgroup(const Product& product, const Index& sum, uint32_t column_bits,
                                   uint32_t first_step, uint32_t steps);
  ir::Values fragment(const Product& product, size_t side, const Index& sum, uint32_t step);
  ir::Value* address_in_factor(const Product& product, size_t side, Index index);
  ir::Values await_products(ir::Values sums);
  void await_tile(const ir::Inst& inst);
  void keep_slots(const ir::Value* tile, const Index& layout, const std::vector<Index>& members,
                  const ir::Values& values);

  ir::Module& module_;
  const ir::Variable* staging_ = module_.staging();
  const TileTarget& target_;
  const Contiguity& contiguity_;
  ir::Builder builder_;
  IndexSpace space_;
  TileStorage storage_;
  const ir::SideTable<ir::Value, bool> is_kept_;
  const ir::SideTable<ir::Value, uint32_t> uses_;
  const Layouts layouts_;
  AccessOrder order_;
  Cloner cloner_;  ///< Its substitution holds the scalar of each value of one element.
  ir::SideTable<ir::Value, KeptTile*> kept_;
  ir::SideTable<ir::Inst, ir::Inst*> constructs_;
  size_t depth_ = 0;        ///< Of the recursion in `low_half`.
  uint32_t in_flight_ = 0;  ///< How many GroupMultiplies have been emitted since all were awaited.

  /// The *edges* of the current statement: its accesses of views, and its tests of indices against a limit.
  std::vector<const ir::Inst*> edges_;
  Version version_ = Version::Masked;
};

}  // namespace lanework::passes
