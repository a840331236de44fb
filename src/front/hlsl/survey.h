// Whole-program information from the checking pass: the call graph, the use of variables and buffers, and the
// entry points.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "base/fault.h"
#include "front/hlsl/ast.h"
#include "ir/program.h"

namespace lanework::hlsl {

/// Flags for how a resource is used. For a byte-address buffer, they decide the element type of its IR array.
enum AccessKind : uint8_t {
  kWords = 1 << 0,
  kHalfLoads = 1 << 1,
  kHalfStores = 1 << 2,
  kAtomics = 1 << 3,
  kWideAtomics = 1 << 4,
  kWideScalars = 1 << 5,
  kAsValue = 1 << 6,  ///< It is copied or passed, and so may stand behind any value of its type.
  kCounter = 1 << 7,
};

/// Whether a byte-address buffer becomes an array of u16 rather than u32. A 32-bit store splits into two
/// 16-bit stores, whereas a 16-bit store into a u32 takes two atomics.
constexpr bool is_of_halves(uint8_t access_kinds) {
  return !(access_kinds & kAtomics) &&
         ((access_kinds & kHalfStores) || ((access_kinds & kHalfLoads) && !(access_kinds & kWords)));
}

struct Survey {
  struct Use {
    uint32_t id = 0;
    Span span;
  };

  /// What is known about a declaration. A function that is declared several times uses its first id.
  struct Entity {
    ast::Name name;
    std::vector<Use> uses;          ///< The functions and globals that its body or initialiser names.
    std::vector<uint32_t> objects;  ///< For a method, the variables that it is called on.
    bool is_function = false;
    bool is_defined = false;
    bool is_assigned = false;  ///< For a method, whether it modifies `this`.
    bool is_precise = false;   ///< Whether it is `precise`, or declares something that is.
    bool is_called = false;
    bool rests_on_override = false;  ///< For a constant.
    uint8_t access_kinds = 0;
    std::shared_ptr<const Fault> refusal;  ///< For a function that needs what lanework lacks.
  };

  struct Binding {
    uint32_t id = 0;
    char register_class = 't';
    ir::BindingInfo info;
    std::string type_key;                ///< The `key_of` its type.
    std::optional<uint32_t> counter_of;  ///< For a buffer's counter, that buffer's index here.
  };

  struct Override {
    uint32_t id = 0;
    ir::OverrideInfo info;
  };

  struct Entry {
    uint32_t id = 0;
    std::array<uint32_t, 3> workgroup_size{};
    Span workgroup_span;
    std::array<uint32_t, 2> wave_sizes{0, UINT32_MAX};  ///< The minimum and the maximum.
    Span wave_span;
    std::array<bool, 3> is_size_overridden{};
    /// Why it cannot be an entry point. That is no error if another function calls it.
    std::shared_ptr<const Fault> flaw;
  };

  std::vector<Entity> entities;  ///< By id.
  std::vector<Binding> bindings;
  std::vector<Override> overrides;
  std::vector<Entry> entries;
  /// Statics with side-effecting initialisers, `precise` structs, and overrides that declarations rest on.
  std::vector<uint32_t> always_reached;
  /// The `AccessKind` flags of the resources that are values, by the `key_of` their type.
  std::map<std::string, uint8_t> value_access_kinds;
  std::map<std::string, uint32_t> id_shifts;  ///< That of each instantiation, by its template and arguments.
  std::vector<uint32_t> order;                ///< The ids of the functions, callees first.

  /// Sorts the call graph, and propagates `is_assigned` and `access_kinds` through calls. Throws on
  /// recursion.
  void conclude();
  /// Returns, for each declaration id, whether the entry point uses it directly or indirectly.
  std::vector<bool> reached_from(const Entry& entry) const;
  /// Returns the refusal of a function that the entry point reaches, or null if it can run.
  const Fault* refusal_of(const Entry& entry) const;
  /// Builds the module's interface. Throws if an entry point calls an undefined function, or uses two
  /// resources with the same register.
  ir::Interface interface() const;
};

}  // namespace lanework::hlsl
