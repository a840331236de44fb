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

/// An instruction, as reached through one path of calls.
struct Site {
  const ir::Inst* inst = nullptr;
  const Site* call = nullptr;  ///< Null in the entry point.
  uint32_t line = 0;           ///< Counted through the whole source, with what it includes.
  uint32_t id = 0;             ///< Dense, for side tables.
};

/// How a pointer, or a part of a value, was reached.
struct Route {
  const ir::Value* root = nullptr;     ///< A variable's pointer, or a value.
  std::vector<const ir::Inst*> steps;  ///< Each Access or Extract from there on.
  std::string_view name;               ///< Of the root, or else its text in the source; it may be empty.
};

/// What a Load, a Store or an atomic does to memory.
enum class Use : uint8_t { Read, Write, AtomicRead, AtomicWrite };

Use use_of(const ir::Inst& access);
std::string_view name_of(Use use);

/// Whether this is a compare-exchange that found another value, and so only read. It must have run.
bool is_failed_exchange(const Stop& atomic, uint32_t lane);
constexpr bool is_write(Use use) { return use == Use::Write || use == Use::AtomicWrite; }
constexpr bool is_atomic(Use use) { return use == Use::AtomicRead || use == Use::AtomicWrite; }

/// Whether an instruction goes through the pointer that is its first operand.
bool is_access(const ir::Inst& inst);

/// Whether this is an Access or an Extract whose index is not known to be in bounds.
bool has_open_index(const ir::Inst& inst);

/// What a step of a route indexes.
const ir::Type* composite_of(const ir::Inst& step);

/// Follows where a running kernel is, so that the checker and the tracer can speak in the source's terms.
class Scene {
 public:
  Scene(const ir::Module& kernel, uint32_t lanes_a_subgroup, Id workgroups)
      : module(kernel), subgroup_size(lanes_a_subgroup), workgroups_(workgroups) {}

  // An observer passes these on.
  static interp::Observer::Interest interest_in(const ir::Inst& inst);
  void begin_workgroup(Id id, std::span<const std::span<std::byte>> memory);
  void before(const Stop& stop);
  void after(const Stop& stop);

  const Source& source() const { return *module.source; }
  /// Workgroups are numbered along x first.
  uint64_t workgroup() const { return workgroup_; }
  std::span<const std::byte> memory_of(const ir::Variable& variable) const { return memory_[variable.id]; }

  /// An instruction of the function that is running.
  const Site& site_of(const ir::Inst& inst);
  std::string_view function_of(const Site& site) const;

  /// Of a value that is in sight at the site.
  Route route_of(const ir::Value* value, const Site& site) const;
  /// The index that a step of a route last took. It is negative only if its type is signed.
  int64_t index_of(const ir::Inst& step, uint32_t lane) const;
  /// Grows each time that a step with an open index runs.
  uint64_t runs_of(const ir::Inst& step) const { return indices_[&step].runs; }
  /// Such as `tile[3][5]`, with the indices as they were computed.
  std::string element_of(const Route& route, uint32_t lane) const;

  Id invocation(uint32_t lane) const { return global_id(lane, workgroup_); }
  Finding::Event event(std::string_view action, const Site& site, uint32_t lane, uint64_t workgroup) const;

  const ir::Module& module;
  const uint32_t subgroup_size;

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
