// The generator's state, which its source files share.
//
// Programs are free of races by construction. Memory that invocations share and write is reached in two ways:
//  - An *output* gives each invocation of the dispatch its own elements for the whole program.
//  - A *tile*, in workgroup memory or a workgroup's slice of a buffer, is touched only in a *phase*: a
//    barrier, then statements with none. In a phase, either all invocations only read the tile, or each has
//    its own elements.
// Either may have a *view*: a second binding of the same memory, through which the same rules hold.
// An atomic that several invocations update has one commutative operation, whose result is dropped.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "random/dice.h"
#include "random/draft.h"
#include "random/generate.h"
#include "random/types.h"

namespace lanework::random {

/// A name in scope, or a part of one.
struct Place {
  enum Space : uint8_t { kValue, kTable, kFunction, kPrivate, kWorkgroup, kUniform, kStorage };

  Text text;
  const Type* type = nullptr;
  Space space = kValue;
  bool writable = false;
  bool uniform = false;  ///< An integer that WGSL's analysis knows to be the same across the workgroup.
  bool affine = false;   ///< An integer that is a simple function of the invocation's ids.
  bool is_runtime_array = false;  ///< If so, only its elements can be used.
  bool is_component = false;      ///< A vector's component, which has no address.
  bool passable =
      /// Whether a pointer to it may be passed to a helper. That breaks no aliasing rule if the helper has no
      /// other way to write to it.
      true;
};

/// Gives each invocation `slots` indices that no other has.
struct Ownership {
  Text pattern;  ///< An index expression, with #0 for the slot.
  uint32_t slots = 1;
  uint32_t extent = 0;  ///< An exclusive bound on the indices, except those meant to be out of bounds.
};

/// A number below `extent` that differs between invocations.
struct Identity {
  Text text;
  uint32_t extent = 0;
};

/// An array that invocations share and write.
struct SharedArray {
  Text name;
  const Type* element = nullptr;
  Place::Space space = Place::kWorkgroup;
  uint32_t length = 0;
  Text slice;  ///< For a tile in a buffer, the offset of this workgroup's slice.
  bool is_tile = false;
  bool readable = false;               ///< Whether all invocations may currently read it.
  std::optional<Ownership> ownership;  ///< Set while each invocation has its own elements.
  Text view;                           ///< The name of its view, if it has one.
  uint32_t view_start = 0;             ///< In elements.
  bool is_view_writable = false;
  Text update;  ///< The atomic operation that any invocation may currently apply.
};

struct Helper {
  Text name;
  std::vector<const Type*> parameters;
  std::optional<Place> pointer;  ///< What its last parameter points to.
  const Type* result = nullptr;
  bool has_barriers = false;
  uint32_t work = 0;
};

class Writer {
 public:
  Writer(uint64_t seed, const GeneratorOptions& options);
  Text program();

 private:
  /// What the statement being written may do.
  struct Context {
    bool may_break = false;
    bool may_continue = false;
    bool may_return = false;
    uint32_t nesting = 0;
    uint32_t trips = 1;  ///< How often it may run in one call.
  };

  using Make = std::function<Text()>;
  struct Choice {
    uint32_t weight;
    Make make;
  };
  /// Makes weighted random choices until one returns nonempty text.
  Text choose(std::initializer_list<Choice> choices);
  Text fresh(std::string_view prefix) { return Text(prefix) + std::to_string(names_++); }
  uint32_t invocations() const { return size_[0] * size_[1] * size_[2]; }
  uint32_t workgroups() const { return groups_[0] * groups_[1] * groups_[2]; }

  // program.cpp
  Scalar any_scalar(uint8_t among);
  const Type* plain_type(uint8_t among = kNumbers | kBool);
  const Type* any_type(uint32_t most_scalars, bool for_buffer = false);
  void choose_shape();
  void declare_structs();
  void declare_buffer(const Text& name, const Text& access, const Text& type, uint32_t elements,
                      const Text& comment = "");
  void declare_inputs();
  void declare_privates();
  Text function_body(bool has_barriers, uint32_t size);
  void declare_helper();
  Place pointer_parameter();
  Text entry_point();
  Text digest(const Text& value, const Type* type);

  // expressions.cpp
  Text literal(const Type* type);
  Text expression(const Type* type, uint32_t depth);
  Text expression(const Type* type) { return expression(type, dice_.between(1, 3)); }
  Text leaf(const Type* type, uint32_t depth);
  Text construction(const Type* type, uint32_t depth);
  Text swizzle(const Type* type, uint32_t depth);
  Text operation(const Type* type, uint32_t depth);
  Text matrix_product(const Type* type, uint32_t depth);
  Text expand(std::string_view pattern, const Type* type, uint32_t depth);
  Text call(const Helper& helper, uint32_t depth);
  Text call_giving(const Type* type, uint32_t depth);
  Text condition();

  // indices.cpp
  Text number(Scalar scalar, uint32_t value);
  Text any_size();
  Text workgroup_number() const;
  Text uniform(uint32_t depth = 1);
  Text uniform_condition();
  Text affine(Scalar scalar, uint32_t depth);
  Text affine_leaf(Scalar scalar);
  Text bounded(const Text& index, Scalar scalar, uint32_t length);
  Text index(uint32_t length, uint32_t depth, bool may_be_constant = true);
  Identity local_identity();
  Identity global_identity();
  Ownership ownership(const Identity& identity, uint32_t slots, bool wild);

  // places.cpp
  void declare_shared();
  void declare_output();
  void declare_tile();
  void declare_view(SharedArray& array, uint32_t length);
  Place perhaps_through_view(Place place, const SharedArray& array, bool is_only_read);
  using Filter = std::function<bool(const Place&)>;
  std::optional<Place> root(const Filter& wanted, uint32_t depth);
  std::optional<Place> place_of(const Type* type, uint32_t depth, const Filter& wanted = {});
  Place any_part(Place place);
  Place part(Place place, uint32_t member, uint32_t depth);
  Place element(const SharedArray& array, const Text& index) const;
  Place own_element(const SharedArray& array);
  const SharedArray* shared_array(const std::function<bool(const SharedArray&)>& wanted);
  Text atomic_statement();
  Text neighbouring_loads();
  Text neighbouring_stores();

  // statements.cpp
  Text observe(const Text& value, const Type* type);
  Text observe_from(size_t first);
  Text scoped(Context context, const Make& make);
  Context inside(uint32_t trips = 1) const;
  Text statements(uint32_t count);
  Text block(const Context& context);
  Text statement();
  Text declaration();
  Text assignment();
  Text assignment_to(const Place& place);
  Text call_statement(bool has_barriers);
  Text if_statement();
  Text switch_statement(const Text& selector, Scalar scalar, const Make& body);
  Text loop_statement();
  Text counted_loop(const Text& limit, uint32_t trips, bool is_uniform);
  Text jump(const Text& condition);
  Text return_statement();

  // phases.cpp
  Text barrier() const;
  void open_tiles();
  void close_tiles();
  Text phase_body(uint32_t count);
  Text phase();
  Text uniform_statements(uint32_t count);
  Text uniform_block(const Context& context);
  Text uniform_statement();
  Text uniform_load();
  Text strided_fill(const SharedArray& tile);
  Text tree_reduction(const SharedArray& tile);
  Text lone_writer(const SharedArray& tile);

  const uint64_t seed_;
  Dice dice_;
  Dice view_dice_{~seed_};
  Types types_;
  const Type* const u32_ = types_.scalar(kU32);
  const Type* const bool_ = types_.scalar(kBool);

  // What kind of program this is.
  const bool wild_;
  uint8_t scalars_;
  const bool has_subgroups_;
  const bool has_barriers_;
  const bool has_private_ids_;
  std::array<uint32_t, 3> size_{1, 1, 1};
  std::array<uint32_t, 3> groups_{1, 1, 1};

  Text declarations_;
  uint32_t names_ = 0;
  uint32_t bindings_ = 0;
  uint32_t phases_ = 0;
  std::vector<const Type*> favourites_;  ///< Composite types, reused often so that values match in type.
  std::map<const Type*, Text> digests_;
  std::vector<SharedArray> shared_;
  std::vector<Helper> helpers_;
  std::vector<Place> scope_;
  std::vector<Place> entry_only_;  ///< Private variables that helpers reach by pointers alone.

  // The state of the function being written.
  const Helper* helper_ = nullptr;
  Context context_;
  int statements_left_ = 0;
  int calls_left_ = 0;
  uint32_t work_ = 0;
};

}  // namespace lanework::random
