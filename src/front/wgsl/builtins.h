// The built-in functions and their overload resolution.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/source.h"
#include "front/wgsl/types.h"
#include "ir/op.h"

namespace lanework::wgsl {

/// The type pattern of a parameter or result in a signature from op.def.
struct Pattern {
  enum class Shape : uint8_t {
    Scalar,
    ScalarOrVector,
    Vector,
    FixedVector,
    Matrix,
    Transposed,
    Square,
    AtomicPointer,
    RuntimeArrayPointer,
    WorkgroupPointer,
    Pointee,
    ModfResult,
    FrexpResult,
    ExchangeResult,
  };
  enum class Element : uint8_t { Generic, Fixed, Integer, Exponent };

  std::string_view spelling;
  Shape shape = Shape::Scalar;
  Element element = Element::Generic;
  Scalar scalar = Scalar::Bool;  ///< Used if `element` is Fixed.
  uint32_t count = 0;            ///< The component count of a FixedVector.
  bool constant = false;
};

struct Signature {
  std::vector<Pattern> parameters;
  std::optional<Pattern> result;
};

struct Builtin {
  std::string_view name;
  std::optional<ir::Op> op;  ///< Empty for functions that only render stages can use.
  ScalarSet domain = ir::kNone;
  std::vector<Signature> signatures;  ///< Empty for a texture function; see TextureForm.
  bool takes_derivatives = false;

  bool is(ir::Traits traits) const { return op && ir::is(*op, traits); }
  bool synchronizes() const { return is(ir::kBarrier) || op == ir::Op::UniformLoad; }
};

std::span<const Builtin> builtins();

struct Overload {
  struct Parameter {
    const Type* type = nullptr;
    bool constant = false;
    /// `lowest` and `highest` bound each component of a constant argument. If they are equal, there are no
    /// bounds.
    int lowest = 0;
    int highest = 0;
  };

  std::vector<Parameter> parameters;
  const Type* result = nullptr;  ///< Null if there is none.
};

/// Returns the best overload for the argument types, or throws if none matches. Overloads on abstract types
/// are considered only if `constant` says that all arguments are const-expressions.
Overload choose_overload(const Builtin& builtin, std::span<const Type* const> arguments, bool constant,
                         Types& types, Span span);

}  // namespace lanework::wgsl
