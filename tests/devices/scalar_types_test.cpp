// Every type of the table, on every device. No language has them all, so the kernels are IR.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "ir/evaluate.h"
#include "support/device_test.h"
#include "support/fenced_kernel.h"

namespace lanework {
namespace {

using enum ScalarType;
using ir::Op;
using test::Buffers;
using test::Bytes;

constexpr uint32_t kGroup = 64;
constexpr ScalarSet kStorable = ir::kAny & ~scalar_set(Bool, AbstractInt, AbstractFloat);

std::vector<Scalar> listed(ScalarSet set) {
  std::vector<Scalar> types;
  for (set &= kStorable; set != 0; set &= set - 1) types.push_back(first_of(set));
  return types;
}

/// The edges of the type, the numbers at which a conversion to any other rounds or overflows, and random
/// bits.
std::vector<Bits> samples(Scalar type, uint32_t seed) {
  std::vector<Bits> all{0, 1, 2, sign_bit(type) - 1, sign_bit(type), sign_bit(type) + 1, all_ones(type)};
  const auto add_around = [&](double number) {
    for (const double side : {number, -number}) {
      for (const Bits step : {Bits{0}, Bits{1}, ~Bits{0}})
        all.push_back((bits_of(type, side) + step) & all_ones(type));
    }
  };
  for (const Scalar other : listed(kStorable)) {
    if (!is_float(other)) add_around(static_cast<double>(highest_integer(other)));
    if (!is_float(other) || (!is_float(type) && largest_float(other) > 0x1p64)) continue;
    for (const Bits low : {Bits{0}, Bits{1}, bits_of(other, 3), largest_finite_bits(other) - 1})
      add_around(to_double(other, low) / 2 + to_double(other, low + 1) / 2);
  }
  for (const double tie : {0x1.01p30, 0x1.01p62, 0x1.000001p60}) add_around(tie);
  std::mt19937_64 random(seed);
  while (all.size() < 8 * kGroup) {
    const double ordinary = static_cast<double>(random() % 4000) / 100 - 20;
    all.push_back(all.size() % 2 == 0 ? random() & all_ones(type)
                                      : bits_of(type, is_float(type) ? ordinary : std::trunc(ordinary)));
  }
  if (seed != 0) std::ranges::shuffle(all, random);
  return all;
}

Bytes packed(Scalar type, const std::vector<Bits>& scalars) {
  Bytes bytes(scalars.size() * size_of(type));
  for (size_t i = 0; i < scalars.size(); ++i)
    std::memcpy(&bytes[i * size_of(type)], &scalars[i], size_of(type));
  return bytes;
}

Bits element(const Bytes& bytes, Scalar type, size_t index) {
  Bits bits = 0;
  std::memcpy(&bits, &bytes[index * size_of(type)], size_of(type));
  return bits;
}

/// A long double holds every scalar exactly, so this rounds only once.
Bits converted(Scalar from, Scalar to, Bits bits) {
  if (is_integer(from) && is_integer(to)) return wrap_to(to, to_integer(from, bits));
  const long double exact =
      is_float(from) ? to_double(from, bits) : static_cast<long double>(to_integer(from, bits));
  if (is_integer(to)) {
    const auto [low, high] =
        ir::saturation_bounds(from == F16 && bits_in(to) >= 32 ? F16 : widened(from), to);
    return std::isnan(exact) ? 0
                             : wrap_to(to, static_cast<Integer>(std::clamp<long double>(exact, low, high)));
  }
  if (to == F64 || !std::isfinite(exact) || exact == 0) return bits_of(to, static_cast<double>(exact));
  const int last = std::max(std::ilogb(exact), 1 - exponent_bias(to)) - static_cast<int>(fraction_bits(to));
  return bits_of(to, static_cast<double>(std::ldexp(std::nearbyint(std::ldexp(exact, -last)), last)));
}

bool are_same(Scalar type, Bits a, Bits b) {
  return a == b || (std::isnan(to_double(type, a)) && std::isnan(to_double(type, b)));
}

/// A kernel in which each invocation reads `%a`, `%b` and `%count`, and writes one result to each output.
class Elementwise {
 public:
  explicit Elementwise(Scalar type) : a(samples(type, 0)), b(samples(type, 1)) {
    buffers_ = {{"a", packed(type, a)}, {"b", packed(type, b)}, {"counts", packed(U32, counts)}};
    for (const char* input : {"a", "b", "counts"}) {
      const std::string_view name = name_of(input[0] == 'c' ? U32 : type);
      declarations_ +=
          fmt::format("@group(0) @binding({}) var<storage> ${}: array<{}>\n", bindings_++, input, name);
      body_ += fmt::format("%{0}_at: ptr<storage, {1}> = access ${0}, %id\n%{0}: {1} = load %{0}_at\n", input,
                           name);
    }
    body_ += "%exponent: i32 = bitcast %counts\n";
  }

  /// A bool goes out as a u32. Gives the name of the output.
  std::string add(std::string_view operation, Scalar result, std::string_view operands) {
    std::string name = fmt::format("out{}", bindings_);
    const Scalar stored = result == Bool ? U32 : result;
    buffers_[name] = Bytes(a.size() * size_of(stored));
    declarations_ += fmt::format("@group(0) @binding({}) var<storage, read_write> ${}: array<{}>\n",
                                 bindings_++, name, name_of(stored));
    body_ += fmt::format(
        "%{0}_made: {1} = {2} {3}\n%{0}: {4} = convert %{0}_made\n"
        "%{0}_at: ptr<storage, {4}, read_write> = access ${0}, %id\nstore %{0}_at, %{0}\n",
        name, name_of(result), operation, operands, name_of(stored));
    return name;
  }

  Buffers run(const std::string& device) const {
    const std::string text = fmt::format(
        "// IR\n{}@workgroup_size({})\nfn main() {{\n%ids: vec3<u32> = input global_invocation_id\n"
        "%id: u32 = extract %ids, 0u\n{}return\n}}\n",
        declarations_, kGroup, body_);
    return test::FencedKernel(device, text, {.strict = true})
        .run(buffers_, {static_cast<uint32_t>(a.size() / kGroup)});
  }

  const std::vector<Bits> a;
  const std::vector<Bits> b;
  const std::vector<Bits> counts = samples(U32, 2);

 private:
  Buffers buffers_;
  uint32_t bindings_ = 0;
  std::string declarations_;
  std::string body_;
};

class ScalarTypes : public test::DeviceTest {
 protected:
  static std::vector<std::string> devices() {
    if (!is("cpu")) return {GetParam()};
    std::vector<std::string> sets = test::instruction_sets();
    for (std::string& set : sets) set.insert(0, "cpu:");
    return sets;
  }
};
ON_EVERY_DEVICE(ScalarTypes);

TEST_P(ScalarTypes, ConvertToEachOtherWithOneRounding) {
  for (const Scalar from : listed(kStorable)) {
    Elementwise kernel(from);
    std::map<std::string, Scalar> outputs;
    for (const Scalar to : listed(kStorable)) outputs[kernel.add("convert", to, "%a")] = to;
    for (const std::string& device : devices()) {
      const Buffers results = kernel.run(device);
      for (const auto& [name, to] : outputs) {
        for (size_t i = 0; i < kernel.a.size(); ++i) {
          const Bits found = element(results.at(name), to, i);
          const Bits right = from == to ? kernel.a[i] : converted(from, to, kernel.a[i]);
          ASSERT_TRUE(are_same(to, found, right))
              << fmt::format("{}: {} {:#x} to {} gave {:#x}, not {:#x}", device, name_of(from), kernel.a[i],
                             name_of(to), found, right);
        }
      }
    }
  }
}

// The evaluator computes in the narrow type itself, where the devices go through 32 bits.
TEST_P(ScalarTypes, HaveEveryPrimitive) {
  constexpr std::array kUnary{Op::Neg,
                              Op::Not,
                              Op::Abs,
                              Op::Floor,
                              Op::Ceil,
                              Op::Trunc,
                              Op::Round,
                              Op::Sqrt,
                              Op::CountOneBits,
                              Op::CountLeadingZeros,
                              Op::CountTrailingZeros,
                              Op::ReverseBits};
  constexpr std::array kBinary{Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem,  Op::And,
                               Op::Or,  Op::Xor, Op::Shl, Op::Shr, Op::Eq,   Op::Lt,
                               Op::Le,  Op::Min, Op::Max, Op::Fma, Op::Ldexp};
  std::vector<Op> ops(kUnary.begin(), kUnary.end());
  ops.insert(ops.end(), kBinary.begin(), kBinary.end());
  for (const Scalar type : listed(ir::kNumbers)) {
    Elementwise kernel(type);
    std::map<std::string, Op> outputs;
    const auto counts = [](Op op) { return op == Op::Shl || op == Op::Shr || op == Op::Ldexp; };
    for (const Op op : ops) {
      if (!info(op).accepts(type) || (op == Op::Rem && is_float(type))) continue;
      const char* operands = std::ranges::count(kUnary, op) != 0 ? "%a"
                             : op == Op::Fma                     ? "%a, %b, %a"
                             : op == Op::Ldexp                   ? "%a, %exponent"
                             : counts(op)                        ? "%a, %counts"
                                                                 : "%a, %b";
      outputs[kernel.add(name_of(op), is_comparison(op) ? Bool : type, operands)] = op;
    }
    for (const std::string& device : devices()) {
      const Buffers results = kernel.run(device);
      for (const auto& [name, op] : outputs) {
        const Scalar result = is_comparison(op) ? U32 : type;
        for (size_t i = 0; i < kernel.a.size(); ++i) {
          const std::array operands{kernel.a[i], counts(op) ? kernel.counts[i] : kernel.b[i], kernel.a[i]};
          const Bits found = element(results.at(name), result, i);
          const Bits right = ir::evaluate(op, type, result, operands);
          const bool is_either_zero =
              (op == Op::Min || op == Op::Max) && to_double(type, found) == 0 && to_double(type, right) == 0;
          ASSERT_TRUE(are_same(result, found, right) || is_either_zero)
              << fmt::format("{}: {} of {} {:#x} and {:#x} gave {:#x}, not {:#x}", device, name_of(op),
                             name_of(type), operands[0], operands[1], found, right);
        }
      }
    }
  }
}

TEST_P(ScalarTypes, DoublesHaveEveryFunctionToAFewUnitsInTheLastPlace) {
  Elementwise kernel(F64);
  std::map<std::string, Op> outputs;
  for (const ir::OpInfo& row : ir::all_ops()) {
    if ((ir::is(row.op, ir::kInexact) && row.accepts(F64)) || row.op == Op::FrexpFraction)
      outputs[kernel.add(row.spelling, F64, row.op == Op::Pow || row.op == Op::Atan2 ? "%a, %b" : "%a")] =
          row.op;
  }
  const Buffers results = kernel.run(GetParam());
  for (const auto& [name, op] : outputs) {
    for (size_t i = 0; i < kernel.a.size(); ++i) {
      const Bits found = element(results.at(name), F64, i);
      const Bits right = ir::evaluate(op, F64, F64, std::array{kernel.a[i], kernel.b[i]});
      ASSERT_TRUE(are_same(F64, found, right) || found - right + 4 <= 8)
          << fmt::format("{} of {} and {} gave {}, not {}", name_of(op), digits_of(F64, kernel.a[i]),
                         digits_of(F64, kernel.b[i]), digits_of(F64, found), digits_of(F64, right));
    }
  }
}

/// Moves scalars and vectors through every kind of memory, at strides and under a mask, and past the ends.
constexpr std::string_view kMoves = R"(// IR
@group(0) @binding(0) var<storage> $x: array<{0}>
@group(0) @binding(1) var<storage> $vectors: array<vec{3}<{0}>>
@group(0) @binding(2) var<storage, read_write> $y: array<{0}>
@group(0) @binding(3) var<storage, read_write> $moved: array<vec{3}<{0}>>
var<workgroup> $tile: array<{0}, 67>
@workgroup_size(64)
fn main() {{
  %ids: vec3<u32> = input global_invocation_id
  %id: u32 = extract %ids, 0u
  %lane: u32 = input local_invocation_index
  %first: u32 = mul %id, {1}u
  %second: u32 = add %first, 1u
  %hash: u32 = mul %id, 2654435761u
  %any: u32 = shr %hash, 23u
  %p: ptr<storage, {0}> = access $x, %first
  %q: ptr<storage, {0}> = access $x, %second
  %r: ptr<storage, {0}> = access $x, %any
  %a: {0} = load %p
  %b: {0} = load %q
  %c: {0} = load %r
  %own: ptr<function, array<{0}, 3>> = declare
  %slot: u32 = rem %any, 3u
  %put: ptr<function, {0}> = access %own, %slot
  store %put, %c
  %masked: u32 = and %hash, {2}u
  %is_on: bool = eq %masked, 0u
  if ^1 %is_on {{
    %mine: ptr<workgroup, {0}> = access $tile, %lane
    store %mine, %a
    %v_at: ptr<storage, vec{3}<{0}>> = access $vectors, %first
    %v: vec{3}<{0}> = load %v_at
    %w_at: ptr<storage, vec{3}<{0}>, read_write> = access $moved, %id
    store %w_at, %v
    exit ^1
  }} else {{
    exit ^1
  }}
  workgroupBarrier
  %next: u32 = add %lane, 3u
  %theirs: ptr<workgroup, {0}> = access $tile, %next
  %d: {0} = load %theirs
  %turn: u32 = rem %id, 3u
  %got: ptr<function, {0}> = access %own, %turn
  %e: {0} = load %got
  %row: u32 = mul %id, 4u
{4}  return
}}
)";

TEST_P(ScalarTypes, MoveThroughEveryKindOfMemory) {
  std::mt19937 random(5);
  for (const Scalar type : listed(kStorable)) {
    for (const std::string& device : devices()) {
      std::string stores;
      for (int i = 0; i < 4; ++i) {
        stores += fmt::format(
            "%i{0}: u32 = add %row, {0}u\n%to{0}: ptr<storage, {1}, read_write> = access $y, %i{0}\nstore "
            "%to{0}, %{2}\n",
            i, name_of(type), "abde"[i]);
      }
      const uint32_t stride = 1 + random() % 4;
      const uint32_t mask = random() % 2 * 0x1000;
      const uint32_t width = 2 + random() % 3;
      const std::string text = fmt::format(kMoves, name_of(type), stride, mask, width, stores);
      Buffers buffers;
      for (const std::string name : {"x", "vectors", "y", "moved"}) {
        std::vector<Bits> scalars((250 + random() % 600) * (name.size() == 1 ? 1 : std::bit_ceil(width)));
        for (Bits& bits : scalars) bits = bits_of(type, static_cast<double>(random() % 100));
        buffers[name] = packed(type, scalars);
      }
      EXPECT_TRUE(test::FencedKernel(device, text).run(buffers, {5}) ==
                  test::FencedKernel("interp", text).run(buffers, {5}))
          << device << '\n'
          << text;
    }
  }
}

}  // namespace
}  // namespace lanework
