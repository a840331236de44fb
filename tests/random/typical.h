// Writes small programs that resemble real kernels, so that some of their workgroups meet the precondition of
// the cpu device's fast version and others do not.
//
// The programs are race-free whatever their indices: inputs are only read, the value stored to a `marks`
// array depends only on the index, and the atomics on a buffer commute. Other stores go to an element that
// the invocation owns.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "random/dice.h"
#include "random/draft.h"

namespace lanework::random {

class TypicalWriter {
 public:
  explicit TypicalWriter(uint64_t seed) : seed_(seed), dice_(seed) {}

  Text program();

 private:
  static constexpr uint32_t kBias = 100000;

  /// A kind of array element.
  struct Element {
    const char* type;
    const char* digest;  ///< A u32 made from the element `#0`.
    const char* make;    ///< An element made from the u32 `#0`.
  };

  struct Array {
    Text name;
    uint32_t binding;
    Element element;
    Text type{};
  };

  struct Choice {
    uint32_t weight;
    std::function<Text()> make;
  };

  Text choose(std::initializer_list<Choice> choices);
  Text fresh(const char* stem) { return stem + std::to_string(names_++); }
  uint32_t invocations() const { return size_[0] * size_[1] * size_[2]; }

  // typical_program.cpp
  void choose_shape();
  Text round(bool is_wild);
  Element any_element();
  Array declare(const char* stem, const Element& element, bool writable);
  Array view_of(const Array& array);
  Text entry_point();

  // typical_indices.cpp. Integers have the type `I`, which is i32 or u32; `J` is the other.
  Text parameter(std::initializer_list<const char*> names);
  Text extent();
  Text amount();
  Text coordinate();
  Text position(uint32_t depth);
  Text divided(const Text& dividend);
  Text index();
  Text own_index();
  Text comparison();
  Text condition();

  // typical_statements.cpp
  Text statements(uint32_t count);
  Text statement();
  Text with(const std::vector<Text>& coordinates, uint32_t count);
  Text accumulator() { return fill("acc#0", {dice_.below(accumulators_)}); }
  Text accumulate(const Text& value);
  Text access(const Array& array, const Text& index, std::string_view pattern);
  Text load(const Text& index);
  Text store(const Text& index);
  Text mark();
  Text reduction();
  Text split_index();
  Text branch();
  Text by_workgroup();
  Text loop_body(const Text& counter);
  Text counted_loop();
  Text wrapping_loop();
  Text grid_stride_loop();
  Text row_walk();
  Text tree();
  Text tiled_loop();
  Text histogram();

  uint64_t seed_;
  Dice dice_;
  std::array<uint32_t, 3> size_{1, 1, 1};
  bool is_flat_ = true;  ///< Whether the whole dispatch is one row.
  bool is_signed_ = false;
  bool has_barriers_ = false;
  bool has_halves_ = false;
  uint32_t accumulators_ = 1;
  uint32_t names_ = 0;
  uint32_t bindings_ = 2;
  uint32_t depth_ = 0;
  uint32_t loops_ = 0;
  Text declarations_;
  std::vector<Array> inputs_;
  std::vector<Text> locals_;  ///< The loop counters and named positions in scope.
};

}  // namespace lanework::random
