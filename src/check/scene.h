#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "lanework/check.h"
#include "runtime/interp/observer.h"

namespace lanework::check {

using interp::Cell;
using interp::Stop;

/// An instruction together with the call stack through which it was reached.
struct Site {
  const ir::Inst* inst = nullptr;
  const Site* call = nullptr;  ///< Null in the entry point.
  uint32_t line = 0;           ///< As `Source::line_of` numbers it, across included files.
  uint32_t id = 0;             ///< Dense, for side tables.
};

/// An access chain: the root and the indexing steps that lead to a pointer or to a part of a value.
struct Route {
  const ir::Value* root = nullptr;     ///< A variable's pointer, or a value.
  std::vector<const ir::Inst*> steps;  ///< Each Access or Extract from there on.
  std::string_view name;               ///< The root's name, or else its source text; it may be empty.
};

/// What a Load, a Store or an atomic does to memory.
enum class Use : uint8_t { Read, Write, AtomicRead, AtomicWrite };

Use use_of(const ir::Inst& access);
std::string_view name_of(Use use);

/// Returns whether an atomic that has just run is a failed compare-exchange, which only reads.
bool is_failed_exchange(const Stop& atomic, uint32_t lane);
constexpr bool is_write(Use use) { return use == Use::Write || use == Use::AtomicWrite; }
constexpr bool is_atomic(Use use) { return use == Use::AtomicRead || use == Use::AtomicWrite; }

/// Returns whether an instruction accesses memory through its first operand.
bool is_access(const ir::Inst& inst);

/// Returns whether an access is part of an operation on a texture, which its NoteTexel stands for.
bool is_inside_texture_operation(const ir::Inst& inst);

/// Returns the barrier that orders the accesses to a shared variable.
ir::Op barrier_for(const ir::Variable& variable);

/// Returns whether an instruction is an Access or an Extract whose index is not a constant within bounds.
bool has_unproven_index(const ir::Inst& inst);

/// Returns the composite type that a step of a route indexes into.
const ir::Type* composite_of(const ir::Inst& step);

/// Tracks a running kernel's workgroup, call stack and indices, so that the checker and the tracer can report
/// in terms of the source.
class Scene {
 public:
  Scene(const ir::Module& kernel, uint32_t lanes_a_subgroup, const runtime::Dispatch& dispatch)
      : module(kernel),
        subgroup_size(lanes_a_subgroup),
        buffers(dispatch.buffers),
        workgroups_(dispatch.workgroups) {}

  // An observer must forward these callbacks.
  static interp::Observer::Interest interest_in(const ir::Inst& inst);
  void begin_workgroup(Id id, std::span<const std::span<std::byte>> memory);
  void before(const Stop& stop);
  void after(const Stop& stop);

  const Source& source() const { return *module.source; }
  /// Returns the current workgroup's linear index, with x varying fastest.
  uint64_t workgroup() const { return workgroup_; }
  std::span<const std::byte> memory_of(const ir::Variable& variable) const { return memory_[variable.id]; }

  /// Returns the site of an instruction of the running function, under the current call stack.
  const Site& site_of(const ir::Inst& inst);
  std::string_view function_of(const Site& site) const;

  /// Returns the access chain of a value that is in scope at `site`.
  Route route_of(const ir::Value* value, const Site& site) const;
  /// Returns a lane's index in the latest execution of a step. It can be negative only if its type is signed.
  int64_t index_of(const ir::Inst& step, uint32_t lane) const;
  /// Returns how many times a step that `has_unproven_index` has executed.
  uint64_t runs_of(const ir::Inst& step) const { return indices_[&step].runs; }
  /// Names an element with its run-time indices, such as `tile[3][5]`.
  std::string element_of(const Route& route, uint32_t lane) const;

  Id invocation(uint32_t lane) const { return global_id(lane, workgroup_); }
  Finding::Event event(std::string_view action, const Site& site, uint32_t lane, uint64_t workgroup) const;

  const ir::Module& module;
  const uint32_t subgroup_size;
  const std::span<const runtime::BoundBuffer> buffers;

 private:
  struct Indices {
    std::vector<Cell> cells;
    uint64_t runs = 0;
  };

  Id global_id(uint32_t lane, uint64_t workgroup) const;

  Id workgroups_;
  uint64_t workgroup_ = 0;
  std::vector<std::span<std::byte>> memory_;
  const Site* call_ = nullptr;
  ir::SideTable<ir::Inst, const Site*> last_site_;
  std::map<std::pair<const Site*, const ir::Inst*>, Site> sites_;
  ir::SideTable<ir::Inst, Indices> indices_;
};

}  // namespace lanework::check
