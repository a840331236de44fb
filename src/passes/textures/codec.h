// Converts between a texel's bits and its channels.
#pragma once

#include <vector>

#include "passes/emitter.h"

namespace lanework::passes {

using Numbers = std::vector<ir::Number>;

/// Emits scalar arithmetic and branches at a place that moves.
class TexelEmitter : public Emitter {
 public:
  using Emitter::Emitter;

  ir::Builder& builder() const { return builder_; }
  ir::Number u32(uint32_t value) { return (*this)(builder_.u32(value)); }
  ir::Number f32(double value) { return u32(0).constant(Scalar::F32, value); }
  /// The scalars of a scalar, a vector or an array.
  Numbers split(ir::Value* value);
  /// Makes a scalar or a vector, unless a type is given.
  ir::Value* join(const Numbers& parts, const ir::Type* type = nullptr);

  /// `condition ? if_true() : if_false()`, as a branch.
  template <typename IfTrue, typename IfFalse>
  Numbers branch(ir::Number condition, IfTrue if_true, IfFalse if_false) {
    ir::Block& outer = builder_.block();
    ir::Inst* choice = builder_.if_(value(condition));
    Numbers results;
    for (ir::Block& side : choice->blocks) {
      builder_.move_to(side);
      results = &side == choice->blocks.data() ? if_true() : if_false();
      ir::Values values;
      for (const ir::Number result : results) values.push_back(value(result));
      builder_.exit(choice, std::move(values));
    }
    builder_.move_to(outer);
    for (ir::Number& result : results)
      result = (*this)(builder_.module().add_result(choice, value(result)->type));
    return results;
  }
};

/// The element type of a buffer of such texels.
const ir::Type* stored_type(const TexelFormat& format, ir::TypeTable& types);

/// Reading has three steps, so that a filter can work between the first two.
class Codec {
 public:
  Codec(TexelEmitter& emit, const TexelFormat& format) : emit_(emit), format_(format) {}

  /// The format's channels in RGBA order. Those of a normalised format are still whole numbers.
  Numbers unpack(ir::Value* stored) const;
  /// `a - b`, which is cheaper for channels that were just unpacked.
  ir::Number difference(ir::Number a, ir::Number b) const;
  Numbers normalize(Numbers unpacked) const;
  /// Adds the channels that the format lacks: zeros, and an alpha of one.
  Numbers complete(Numbers channels) const;
  Numbers decode(ir::Value* stored) const { return complete(normalize(unpack(stored))); }

  /// Takes four channels.
  ir::Value* encode(Numbers channels) const;

 private:
  bool is_unorm(uint32_t channel) const;
  ir::Number over_largest(ir::Number x, uint32_t bits) const;
  ir::Number unpack(ir::Number field, uint32_t channel, ir::Number word) const;
  ir::Number pack(ir::Number number, uint32_t channel) const;

  TexelEmitter& emit_;
  const TexelFormat& format_;
};

}  // namespace lanework::passes
