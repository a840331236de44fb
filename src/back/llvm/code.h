// A builder of LLVM IR as text. Using text confines the dependency on LLVM to the plugin, and makes it easy
// to insert code at an earlier point.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/constant.h"

namespace lanework::llvm {

/// An LLVM scalar type, or a vector of it.
struct Ty {
  enum Kind : uint8_t { Int, Float, Pointer, Void };

  Kind kind = Void;
  uint32_t bits = 0;
  uint32_t lanes = 0;  ///< 0 for a scalar.

  static Ty integer(uint32_t bits) { return {Int, bits}; }
  static Ty of(Scalar scalar);

  Ty times(uint32_t count) const { return {kind, bits, count}; }
  Ty scalar() const { return times(0); }
  /// Returns a type with the same number of lanes and another element type.
  Ty with(Ty element) const { return element.times(lanes); }
  uint32_t bytes() const { return (bits * (lanes == 0 ? 1 : lanes) + 7) / 8; }
  std::string text() const;
  /// Returns the type as it is mangled in the names of intrinsics.
  std::string suffix() const;

  auto operator<=>(const Ty&) const = default;
};

constexpr Ty kI1{Ty::Int, 1};
constexpr Ty kI8{Ty::Int, 8};
constexpr Ty kI16{Ty::Int, 16};
constexpr Ty kI32{Ty::Int, 32};
constexpr Ty kI64{Ty::Int, 64};
constexpr Ty kF32{Ty::Float, 32};
constexpr Ty kF64{Ty::Float, 64};
constexpr Ty kPtr{Ty::Pointer, 64};

/// An LLVM value. A default-constructed one means "no value".
struct Val {
  Ty type;
  std::string name;

  explicit operator bool() const { return !name.empty(); }
  bool is_constant() const { return name[0] != '%'; }
  bool is_true() const { return name == "true"; }
  std::string typed() const { return type.text() + ' ' + name; }
};

using Vals = std::vector<Val>;

/// Returns a constant, splatted if the type is a vector. `bits` is an integer's value or a float's bits.
Val constant(Ty type, int64_t bits);
Val constant_vector(Ty element, const std::vector<int64_t>& values);
/// Returns the type and the contents of a global array of bytes.
std::string array_of(std::span<const std::byte> bytes);
inline Val zero(Ty type) { return constant(type, 0); }
inline Val ones(Ty type) { return constant(type, -1); }

/// The body of one function.
class Code {
 public:
  using Label = std::string;
  using Point = size_t;
  using Body = std::function<void()>;
  enum class Odds : uint8_t { Even, Likely };

  explicit Code(bool has_fma = true);

  /// Without it, a processor is taken to have no instructions that round to a whole number either.
  bool has_fma() const { return has_fma_; }

  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    append(fmt::format(format, std::forward<Args>(args)...));
  }

  template <typename... Args>
  Val value(Ty type, fmt::format_string<Args...> format, Args&&... args) {
    return define(type, fmt::format(format, std::forward<Args>(args)...));
  }

  Val binary(std::string_view op, const Val& a, const Val& b);
  Val binary(std::string_view op, const Val& a, int64_t b) { return binary(op, a, constant(a.type, b)); }
  Val compare(std::string_view predicate, const Val& a, const Val& b);
  Val compare(std::string_view predicate, const Val& a, int64_t b) {
    return compare(predicate, a, constant(a.type, b));
  }
  /// Returns `a and b`, emitting no instruction if either is the constant true.
  Val both(const Val& a, const Val& b);
  /// With AVX2, the condition may be a vector of words, whose signs choose.
  Val select(const Val& condition, const Val& if_true, const Val& if_false);
  Val cast(std::string_view op, const Val& a, Ty to);
  Val call(Ty result, std::string_view function, const Vals& arguments);
  /// Inline assembly. `memory` is LLVM's attribute for what it may access.
  Val assemble(Ty result, std::string_view text, std::string_view constraints, const Vals& operands,
               std::string_view memory = "none");
  /// Calls an intrinsic whose result has the type of its first argument.
  Val intrinsic(std::string_view name, const Vals& arguments);

  /// Returns the vector, behind a fence that LLVM does not combine instructions across.
  Val opaque(const Val& vector);

  /// Broadcasts a scalar to all lanes. A vector is returned unchanged.
  Val splat(const Val& scalar, uint32_t lanes);
  Val extract(const Val& vector, const Val& lane);
  Val extract(const Val& vector, uint32_t lane) { return extract(vector, constant(kI32, lane)); }
  Val insert(const Val& vector, const Val& scalar, uint32_t lane);
  /// Selects lanes from the concatenation of `a` and `b`; `b` may be absent. -1 leaves a lane undefined.
  Val shuffle(const Val& a, const Val& b, const std::vector<int>& lanes);
  /// Extracts `count` lanes of a vector, starting at `first`, with a stride of `step`.
  Val pick(const Val& vector, uint32_t count, uint32_t first, uint32_t step = 1);
  /// Concatenates vectors of one type. Their number must be a power of two.
  Val concatenate(Vals vectors);

  Val offset(const Val& pointer, const Val& bytes);
  Val offset(const Val& pointer, int64_t bytes) {
    return bytes == 0 ? pointer : offset(pointer, constant(kI64, bytes));
  }
  Val load(Ty type, const Val& pointer);
  void store(const Val& value, const Val& pointer);
  /// Loads through each pointer of a vector.
  Val gather(Ty element, const Val& pointers);
  /// Returns a stack slot, which LLVM's mem2reg promotes to registers and phis.
  Val variable(Ty type);
  /// Loads a variable for the last time and frees its slot for reuse. Reuse saves compile time, since mem2reg
  /// walks the function once for each slot.
  Val take(Ty type, const Val& variable);
  /// Returns stack memory that can be indexed at run time. Calls with the same type and role share one area.
  Val spill_area(Ty type, uint32_t role);

  Label label() { return fmt::format("b{}", ++last_name_); }
  void start(const Label& label);
  void jump(const Label& label) { line("br label %{}", label); }
  void branch(const Val& condition, const Label& if_true, const Label& if_false, Odds odds = Odds::Even);
  /// Falls through if the condition holds, and otherwise branches to the label.
  void require(const Val& condition, const Label& otherwise, Odds odds = Odds::Even);
  /// Emits an if-else that yields the values of `likely()` if the condition holds, and else of `unlikely()`.
  Vals choose(const Val& condition, const std::function<Vals()>& likely,
              const std::function<Vals()>& unlikely, Odds odds = Odds::Likely);
  /// Runs the body for each set bit of an integer, lowest first, giving it the bit's position.
  void for_each_bit(const Val& bits, const std::function<void(const Val&)>& body);

  /// Marks an insertion point, at which `at` can later add straight-line code.
  Point point();
  void at(Point point, const Body& body);

  void add_global(std::string text) { globals_.insert(std::move(text)); }
  /// Calls an outlined helper function, whose body `body` emits on first use. The call preserves only the
  /// scalar registers: under preserve_all, LLVM 19 clears the upper halves of the vector registers that it
  /// should preserve.
  void call_helper(const std::string& name, const Vals& arguments,
                   const std::function<void(Code&, const Vals&)>& body);
  /// Adds another function to this one's module.
  void add_function(Code body, std::string_view header);
  /// Returns the bytes of stack that the function would need if every value were spilled.
  uint64_t stack_bound() const { return stack_bound_; }
  /// Whether it calls any function but an intrinsic or a helper.
  bool calls_library() const { return calls_library_; }
  /// Returns the text of a module that contains this function.
  std::string finish(std::string_view header) const;

 private:
  std::string function(std::string_view header) const;
  Val blend(const Val& signs, const Val& if_true, const Val& if_false);
  Val allocate(Ty type);
  void append(std::string_view text);
  Val define(Ty type, std::string_view text);

  bool has_fma_;
  bool calls_library_ = false;
  std::vector<std::string> pieces_;
  Point current_ = 1;  ///< Piece 0 holds the allocas.
  uint32_t last_name_ = 0;
  uint64_t stack_bound_ = 0;
  std::set<std::string> globals_;
  std::set<std::string> helpers_;
  std::map<Ty, Vals> free_variables_;
  std::map<std::pair<Ty, uint32_t>, Val> spill_areas_;
};

}  // namespace lanework::llvm
