// The built-in functions, and the choice among their overloads.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/source.h"
#include "front/wgsl/types.h"
#include "ir/op.h"

namespace lanework::wgsl {

/// A parameter or a result in a signature of op.def.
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
  Scalar scalar = Scalar::Bool;  ///< If it is fixed.
  uint32_t count = 0;            ///< Of a fixed vector.
  bool constant = false;
};

struct Signature {
  std::vector<Pattern> parameters;
  std::optional<Pattern> result;
};

struct Builtin {
  std::string_view name;
  std::optional<ir::Op> op;  ///< None if it is only for rendering.
  ScalarSet domain = ir::kNone;
  std::vector<Signature> signatures;  ///< None for a texture function, which has forms instead.
  bool takes_derivatives = false;

  bool is(ir::Traits traits) const { return op && ir::is(*op, traits); }
  bool synchronizes() const { return is(ir::kBarrier) || op == ir::Op::UniformLoad; }
};

std::span<const Builtin> builtins();

struct Overload {
  struct Parameter {
    const Type* type = nullptr;
    bool constant = false;
    int lowest = 0;  ///< Unless they are equal, the bounds on each of a constant's components.
    int highest = 0;
  };

  std::vector<Parameter> parameters;
  const Type* result = nullptr;  ///< Null if there is none.
};

/// The best overload for the arguments, which is abstract only if they are all constant. Throws if none fits.
Overload choose_overload(const Builtin& builtin, std::span<const Type* const> arguments, bool constant,
                         Types& types, Span span);

}  // namespace lanework::wgsl
