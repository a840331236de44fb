#pragma once

#include <deque>

#include "passes/tile/index_space.h"

namespace lanework::passes {

/// A tile that is kept: in each invocation's private slots, in workgroup memory, or in both.
struct KeptTile {
  Scalar scalar = Scalar::Bool;
  Index layout;
  ir::Value* slots = nullptr;   ///< A pointer to a private array, or null.
  ir::Value* shared = nullptr;  ///< A pointer to a workgroup array of all the elements, or null.
  /// An open block just after the code that writes it. If a consumer needs another layout, the copy to
  /// workgroup memory is added there.
  ir::Inst* conversion = nullptr;
  bool is_in_loop = false;

  const ir::Value* home() const { return slots ? slots : shared; }
};

/// Allocates the tiles that are kept, and emits their reads and writes with the barriers between them.
class TileStorage {
 public:
  explicit TileStorage(IndexSpace& space) : space_(space), builder_(space.builder()) {}

  /// Whether the code being emitted may run more than once in a block.
  bool is_in_loop = false;

  /// In private slots, if the target prefers that and `must_share` is not set.
  KeptTile& allocate(Scalar scalar, Index layout, bool must_share = false);

  /// Another name for a tile's storage, once nothing reads the tile under its own.
  KeptTile& reuse(const KeptTile& tile) {
    return tiles_.emplace_back(
        KeptTile{tile.scalar, tile.layout, tile.slots, tile.slots ? nullptr : tile.shared});
  }

  /// Calls `write_all`, which must write every element of the tiles. They can be read once `publish` has been
  /// called.
  void fill(std::span<KeptTile* const> tiles, const std::function<void()>& write_all);
  void write(const KeptTile& tile, const Index& index, ir::Value* value);
  void publish(KeptTile& tile);
  ir::Value* read(KeptTile& tile, const Index& index);

  /// Call it once all the code has been emitted into `body`. Throws if the tiles need too much memory.
  void finish(const ir::Block& body);

 private:
  ir::Value* make_array(ir::Space space, Scalar scalar, size_t bits);
  ir::Value* slot(const KeptTile& tile, const Index& index) const;
  void wait_for_readers(std::span<KeptTile* const> tiles, bool may_repeat);
  void write_shared(const KeptTile& tile, const Index& index, ir::Value* value);

  IndexSpace& space_;
  ir::Builder& builder_;
  std::deque<KeptTile> tiles_;
  std::vector<ir::Variable*> shared_arrays_;
  /// An open block just before the code that writes an array, for a barrier if its memory was another's.
  std::vector<std::pair<const ir::Variable*, ir::Inst*>> guards_;
};

}  // namespace lanework::passes
