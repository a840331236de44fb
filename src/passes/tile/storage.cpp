#include "passes/tile/storage.h"

#include <algorithm>

#include "base/fault.h"
#include "passes/rewrite.h"
#include "passes/tile/pool_arrays.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// More slots than this would not stay in a CPU's registers.
constexpr size_t kMostSlotBitsInRegisters = 2;

}  // namespace

Value* TileStorage::make_array(Space space, Scalar scalar, size_t bits) {
  Module& module = builder_.module();
  const Type* type = module.types.array(scalar_type(in_memory(scalar)), 1U << bits);
  Variable* array = module.add_variable({.name = "tile",
                                         .space = space,
                                         .type = type,
                                         .needs_zeroing = space != Space::Workgroup,
                                         .span = builder_.origin.span});
  if (space == Space::Workgroup) shared_arrays_.push_back(array);
  return array->pointer;
}

KeptTile& TileStorage::allocate(Scalar scalar, Index layout, bool must_share) {
  KeptTile& tile = tiles_.emplace_back(KeptTile{scalar, std::move(layout)});
  const size_t slot_bits = space_.slots_of(tile.layout).size();
  if (must_share || (space_.target().is_one_thread && slot_bits > kMostSlotBitsInRegisters)) {
    tile.shared = make_array(Space::Workgroup, scalar, tile.layout.size());
  } else {
    tile.slots = make_array(Space::Private, scalar, slot_bits);
  }
  return tile;
}

/// The last iteration may still be reading the tiles' memory, and so may the consumers of an earlier tile.
void TileStorage::wait_for_readers(std::span<KeptTile* const> tiles, bool may_repeat) {
  if (may_repeat) {
    builder_.append(Op::WorkgroupBarrier);
    return;
  }
  Inst* guard = builder_.scope();
  for (const KeptTile* tile : tiles) {
    if (tile->shared) guards_.emplace_back(tile->shared->variable, guard);
  }
}

void TileStorage::fill(std::span<KeptTile* const> tiles, const std::function<void()>& write_all) {
  const bool is_shared = std::ranges::any_of(tiles, [](const KeptTile* tile) { return !tile->slots; });
  if (is_shared) wait_for_readers(tiles, is_in_loop);
  write_all();
  if (is_shared) builder_.append(Op::WorkgroupBarrier);
}

Value* TileStorage::slot(const KeptTile& tile, const Index& index) const {
  Index own;
  for (const uint32_t position : space_.slots_of(tile.layout)) own.push_back(index[position]);
  return builder_.access(tile.slots, space_.number(own));
}

void TileStorage::write(const KeptTile& tile, const Index& index, Value* value) {
  if (!tile.slots) return write_shared(tile, index, value);
  Value* place = slot(tile, index);
  builder_.store(place, builder_.convert(value, in_memory(tile.scalar)));
}

void TileStorage::write_shared(const KeptTile& tile, const Index& index, Value* value) {
  space_.only_if(space_.is_first_holder(index), [&] {
    Value* place = builder_.access(tile.shared, space_.number(index));
    builder_.store(place, builder_.convert(value, in_memory(tile.scalar)));
  });
}

void TileStorage::publish(KeptTile& tile) {
  if (tile.slots) tile.conversion = builder_.scope();
  tile.is_in_loop = is_in_loop;
}

Value* TileStorage::read(KeptTile& tile, const Index& index) {
  const auto is_alike = [&](const Bit& own, const Bit& wanted) {
    return own.source == space_.lane() ? own == wanted : wanted.source != space_.lane();
  };
  if (tile.slots && std::ranges::equal(tile.layout, index, is_alike))
    return builder_.convert(builder_.load(slot(tile, index)), tile.scalar);
  if (!tile.shared) {
    tile.shared = make_array(Space::Workgroup, tile.scalar, tile.layout.size());
    const auto convert = [&] {
      wait_for_readers(std::array{&tile}, tile.is_in_loop);
      space_.for_each_slot(tile.layout, [&](const Index& own) { write_shared(tile, own, read(tile, own)); });
      builder_.append(Op::WorkgroupBarrier);
    };
    space_.inside(tile.conversion->blocks[0], convert, /*is_nested=*/false);
  }
  return builder_.convert(builder_.load(builder_.access(tile.shared, space_.number(index))), tile.scalar);
}

void TileStorage::finish(const Block& body) {
  Module& module = builder_.module();
  std::vector<const Variable*> followers;
  if (!space_.target().is_one_thread) followers = pool_arrays(module, body, shared_arrays_);
  for (const auto& [array, guard] : guards_) {
    if (guard->blocks[0].insts.empty() && std::ranges::count(followers, array) != 0)
      builder_.in(guard->blocks[0]).append(Op::WorkgroupBarrier);
  }
  const auto close = [&](Inst* scope) {
    if (scope && !builder_.in(scope->blocks[0]).terminated()) builder_.in(scope->blocks[0]).exit(scope);
  };
  for (const auto& [array, guard] : guards_) close(guard);
  for (const KeptTile& tile : tiles_) close(tile.conversion);

  const uint64_t most = space_.target().most_shared_bytes;
  uint64_t bytes = 0;
  for (const Variable* variable : module.variables) {
    if (variable->space != Space::Workgroup || (bytes += variable->type->size) <= most) continue;
    throw Fault(variable->span,
                "the tiles that are kept up to here pass this device's limit of {} KiB of workgroup memory",
                most >> 10)
        .note("make the tiles smaller");
  }
}

}  // namespace lanework::passes
