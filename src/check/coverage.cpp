#include "check/coverage.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/wording.h"
#include "check/names.h"
#include "ir/tiles.h"
#include "passes/rewrite.h"

namespace lanework::check {
namespace {

using ir::Op;
using ir::Type;

bool is_zero(std::span<const std::byte> bytes) {
  return std::ranges::count(bytes, std::byte{0}) == std::ssize(bytes);
}

/// Whether a write goes where a counter says. Such a buffer is not meant to be filled.
bool appends(const ir::Inst& write) {
  return std::ranges::any_of(passes::path_of(write.operands[0]).steps,
                             [](const ir::Inst* step) { return step->operands[1]->made_by(Op::AtomicAdd); });
}

/// Counts a buffer's elements and how many are not fully written. An element is an item of an outermost
/// array, or a struct member outside any array.
class Census {
 public:
  Census(const ir::Variable& buffer, Buffers buffers, Client client,
         const std::function<bool(uint64_t)>& was_written)
      : buffer_(buffer),
        buffers_(buffers),
        contents_(static_cast<const std::byte*>(buffers[buffer.slot].address), buffers[buffer.slot].size),
        client_(client),
        was_written_(was_written) {
    visit(buffer.type, 0);
    if (client == Client::Tester) incomplete += tail_;
  }

  uint64_t elements = 0;
  uint64_t incomplete = 0;
  bool is_any_partial = false;
  std::string first;

 private:
  struct Scalars {
    std::optional<uint64_t> first_unwritten;
    bool is_any_written = false;
  };

  void visit(const Type* type, uint64_t offset) {
    if (type->is(Type::Kind::Struct)) {
      for (const ir::Member& member : type->members) visit(member.type, offset + member.offset);
    } else if (type->is(Type::Kind::Array)) {
      const uint64_t count = type->count != 0 ? type->count : (contents_.size() - offset) / type->stride;
      for (uint64_t i = 0; i < count; ++i) count_element(type->element, offset + i * type->stride);
    } else {
      count_element(type, offset);
    }
  }

  void count_element(const Type* type, uint64_t offset) {
    Scalars scalars;
    look_at(type, offset, scalars);
    ++elements;
    is_any_partial |= scalars.first_unwritten && scalars.is_any_written;
    if (scalars.first_unwritten && incomplete + tail_++ == 0)
      first =
          element_at(buffer_, *scalars.first_unwritten, scalars.is_any_written ? nullptr : type, buffers_);
    if (scalars.is_any_written) incomplete += std::exchange(tail_, 0);
  }

  void look_at(const Type* type, uint64_t offset, Scalars& scalars) const {
    if (!type->is_scalar() && !type->is(Type::Kind::Atomic)) {
      for (uint32_t i = 0; i < type->count; ++i) look_at(type->part(i), offset + type->offset_of(i), scalars);
    } else if (was_written_(offset)) {
      scalars.is_any_written = true;
    } else if (!scalars.first_unwritten &&
               (client_ == Client::Tester || is_zero(contents_.subspan(offset, type->size)))) {
      scalars.first_unwritten = offset;
    }
  }

  const ir::Variable& buffer_;
  Buffers buffers_;
  std::span<const std::byte> contents_;
  Client client_;
  uint64_t tail_ = 0;  ///< The incomplete elements since the last write.
  const std::function<bool(uint64_t)>& was_written_;
};

}  // namespace

ir::SideTable<ir::Value, PointerUses> find_pointer_uses(const ir::Module& module) {
  ir::SideTable<ir::Value, PointerUses> uses;
  const auto add = [&](const ir::Value* pointer, PointerUses more) {
    while (pointer->made_by(Op::Access)) pointer = pointer->def->operands[0];
    uses[pointer] = {uses[pointer].is_read || more.is_read, more.write ? more.write : uses[pointer].write,
                     uses[pointer].may_change || more.may_change};
  };
  const auto visit = [&](const ir::Inst& inst) {
    const bool only_writes = inst.op == Op::Store || inst.op == Op::AtomicStore || inst.op == Op::StoreTile ||
                             inst.op == Op::Scatter;
    if (is_access(inst) || ir::TileAccess::is_one(inst))
      add(inst.operands[0],
          {!only_writes, only_writes ? &inst : nullptr, inst.is(ir::kEffect) || inst.is(ir::kAtomic)});
    for (size_t i = 0; inst.op == Op::Call && i < inst.operands.size(); ++i)
      add(inst.operands[i], uses[inst.callee->body.parameters[i]]);
  };
  for (const ir::Function* function : module.functions) ir::walk(function->body, visit);
  return uses;
}

void check_coverage(const ir::Variable& buffer, const ir::Inst& write, Buffers buffers, Client client,
                    Findings& findings, const std::function<bool(uint64_t offset)>& was_written) {
  if (appends(write)) return;
  const Census census(buffer, buffers, client, was_written);
  if (census.incomplete == 0) return;
  Findings::Entry* entry =
      findings.count({.kind = Kind::Unwritten, .variable = buffer.name}, {}, census.incomplete);
  if (!entry) return;
  entry->description = {
      {.message = fmt::format("{} of the {} of '{}' {} left unwritten{}, starting with {}", census.incomplete,
                              counted(census.elements, buffer.texture ? "texel" : "element"), buffer.name,
                              census.incomplete == 1 ? "was" : "were",
                              census.is_any_partial ? " in whole or in part" : "", census.first),
       .hint =
           "check that there are enough workgroups, and that no guard or index skips a part of the output",
       .variable = std::string(buffer.name),
       .element = census.first},
      write.origin.span};
}

}  // namespace lanework::check
