// Whole-program information from the checking pass: the call graph, the use of variables and buffers, and the
// entry points.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "front/hlsl/ast.h"
#include "ir/program.h"

namespace lanework::hlsl {

/// Flags for how a byte-address buffer is accessed. They decide the element type of its IR array.
enum AccessKind : uint8_t {
  kWords = 1 << 0,
  kHalfLoads = 1 << 1,
  kHalfStores = 1 << 2,
  kAtomics = 1 << 3,
  kWideAtomics = 1 << 4,
  kWideScalars = 1 << 5,
  kAsArgument = 1 << 6,
};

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
    uint8_t access_kinds = 0;
  };

  struct Binding {
    uint32_t id = 0;
    char register_class = 't';
    ir::BindingInfo info;
  };

  struct Entry {
    uint32_t id = 0;
    std::array<uint32_t, 3> workgroup_size{};
    Span workgroup_span;
    std::array<uint32_t, 2> wave_sizes{0, UINT32_MAX};  ///< The minimum and the maximum.
    Span wave_span;
  };

  std::vector<Entity> entities;  ///< By id.
  std::vector<Binding> bindings;
  std::vector<Entry> entries;
  std::vector<uint32_t> always_reached;  ///< Statics with side-effecting initialisers, and `precise` structs.
  /// The `AccessKind` flags of all byte-address buffer parameters. They share one IR type with every buffer
  /// passed to them.
  uint8_t parameter_access_kinds = 0;
  std::vector<uint32_t> order;  ///< The ids of the functions, callees first.

  /// Sorts the call graph, and propagates `is_assigned` and `access_kinds` through calls. Throws on
  /// recursion.
  void conclude();
  /// Returns, for each declaration id, whether the entry point uses it directly or indirectly.
  std::vector<bool> reached_from(const Entry& entry) const;
  /// Builds the module's interface. Throws if an entry point calls an undefined function, or uses two buffers
  /// with the same register.
  ir::Interface interface() const;
};

}  // namespace lanework::hlsl
