#include "back/llvm/sse2.h"

#include "base/scalar.h"

namespace lanework::llvm {

Val round_on_sse2(Code& code, ir::Op op, const Val& x) {
  const Scalar scalar = x.type.bits == 32 ? Scalar::F32 : Scalar::F64;
  const auto number = [&](double value) {
    return constant(x.type, static_cast<int64_t>(bits_of(scalar, value)));
  };
  // From this number on all are whole, so adding it rounds.
  const Val whole = number(static_cast<double>(Bits{1} << fraction_bits(scalar)));
  const Val size = code.intrinsic("fabs", {x});
  Val result = code.binary("fsub", code.binary("fadd", size, whole), whole);
  const auto step_back_if = [&](std::string_view beyond, const Val& start, double step) {
    result = code.binary("fadd", result,
                         code.select(code.compare(beyond, result, start), number(step), number(0)));
  };
  if (op == ir::Op::Trunc) step_back_if("ogt", size, -1);
  if (op == ir::Op::Floor || op == ir::Op::Ceil) {
    result = code.intrinsic("copysign", {result, x});
    op == ir::Op::Floor ? step_back_if("ogt", x, -1) : step_back_if("olt", x, 1);
  }
  return code.select(code.compare("olt", size, whole), code.intrinsic("copysign", {result, x}), x);
}

// In f64 the product is exact. The sum is rounded to odd, so that narrowing it does not round twice.
Val fma_on_sse2(Code& code, const Vals& x) {
  const auto wide = [&](const Val& narrow) { return code.cast("fpext", narrow, narrow.type.with(kF64)); };
  const auto bits = [&](const Val& number) { return code.cast("bitcast", number, number.type.with(kI64)); };
  const Val left = wide(x[0]);
  const Val product = code.binary("fmul", left, wide(x[1]));
  const Val addend = wide(x[2]);
  const Val sum = code.binary("fadd", product, addend);
  // Knuth's two-sum.
  const Val added = code.binary("fsub", sum, product);
  const Val first_error = code.binary("fsub", product, code.binary("fsub", sum, added));
  const Val error = code.binary("fadd", first_error, code.binary("fsub", addend, added));

  const Val rounded = bits(sum);
  const Val went_up = code.binary("lshr", code.binary("xor", rounded, bits(error)), 63);
  const Val odd = code.cast("bitcast", code.binary("or", code.binary("sub", rounded, went_up), 1), sum.type);
  return code.cast("fptrunc", code.select(code.compare("one", error, 0), odd, sum), x[0].type);
}

}  // namespace lanework::llvm
