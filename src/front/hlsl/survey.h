// What checking a whole source learns, and what follows from it for each entry point.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "front/hlsl/ast.h"
#include "ir/program.h"

namespace lanework::hlsl {

/// The ways in which a byte-address buffer is reached, which decide what the IR makes it an array of.
enum Reach : uint8_t {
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

  /// Of a declaration. A function's are with its first.
  struct Entity {
    ast::Name name;
    std::vector<Use> uses;          ///< The functions and globals that its body or initialiser names.
    std::vector<uint32_t> objects;  ///< Of a method: the variables that it is called on.
    bool is_function = false;
    bool is_defined = false;
    bool is_assigned = false;  ///< Of a method, whether `this` is.
    bool is_precise = false;   ///< Whether it is `precise`, or declares something that is.
    uint8_t reach = 0;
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
    std::array<uint32_t, 2> wave_sizes{0, UINT32_MAX};  ///< The least and the most.
    Span wave_span;
  };

  std::vector<Entity> entities;  ///< By id.
  std::vector<Binding> bindings;
  std::vector<Entry> entries;
  std::vector<uint32_t> always_reached;  ///< Statics whose initialisers have effects; precise structs.
  uint8_t reach_of_parameters = 0;  ///< They all have one type, as do the buffers that are passed to them.
  std::vector<uint32_t> order;      ///< Of the functions, callees first.

  /// Draws the conclusions that take the whole source, and refuses recursion.
  void conclude();
  /// By id.
  std::vector<bool> reached_from(const Entry& entry) const;
  /// Refuses an entry point that calls a function with no body, or uses two buffers in one register.
  ir::Interface interface() const;
};

}  // namespace lanework::hlsl
