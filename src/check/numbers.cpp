#include "check/numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "check/names.h"
#include "ir/tiles.h"

namespace lanework::check {
namespace {

using ir::Inst;
using ir::Op;

Bits component(const ir::Type* type, interp::Columns columns, uint32_t index, uint32_t lane) {
  return columns.scalar(type->scalar, index * (type->words / type->scalars), lane);
}

/// The exponent's bits, in the word of a float that holds them. They are all set if it is not finite.
Cell exponent_mask(Scalar scalar) {
  return static_cast<Cell>((largest_finite_bits(scalar) + 1) >> (size_of(scalar) == 8 ? 32 : 0));
}

/// Returns whether the value is finite in every active lane.
bool are_all_finite(const ir::Type* type, interp::Columns columns, const interp::Lanes& active) {
  const uint64_t last = type->words / type->scalars - 1;
  const Cell special = exponent_mask(type->scalar);
  Cell found = 0;
  for (uint64_t column = last; column < type->words; column += last + 1) {
    const Cell* cells = columns[column];
    active.for_each([&](uint32_t lane) { found |= Cell{(cells[lane] & special) == special}; });
  }
  return found == 0;
}

bool are_all_finite(const interp::TileValue& tile) {
  const Cell special = exponent_mask(tile.scalar());
  Cell found = 0;
  for (const Cell word :
       std::span(tile.words() + (size_of(tile.scalar()) == 8 ? tile.count() : 0), tile.count()))
    found |= Cell{(word & special) == special};
  return found == 0;
}

/// Returns whether all the operand components that feed component `scalar` of the result are finite.
bool are_operands_finite(const Stop& stop, uint32_t scalar, uint32_t lane) {
  const bool goes_by_component = stop.inst.is(ir::kComponentWise) || stop.inst.is(ir::kSubgroup);
  for (size_t i = 0; i < stop.inst.operands.size(); ++i) {
    const ir::Type* type = stop.inst.operands[i]->type;
    for (uint32_t part = 0; part < type->scalars; ++part) {
      const bool matters = !goes_by_component || type->is_scalar() || part == scalar;
      if (matters && !is_finite(type->scalar, component(type, stop.operand(i), part, lane))) return false;
    }
  }
  return true;
}

std::string operation_of(const Inst& inst, std::span<const std::string> operands) {
  if (operands.empty()) return fmt::format("{}()", name_of(inst.op));
  const auto infix = [&](char symbol) { return fmt::format("{} {} {}", operands[0], symbol, operands[1]); };
  switch (inst.op) {
    case Op::Add: return infix('+');
    case Op::Sub: return infix('-');
    case Op::Mul:
    case Op::MatMul: return infix('*');
    case Op::Div: return infix('/');
    case Op::Rem: return infix('%');
    default: break;
  }
  std::string text(inst.op != Op::Convert   ? std::string(name_of(inst.op))
                   : is_tile(inst.result()) ? std::string(name_of(inst.result()->scalar()))
                                            : ir::to_string(inst.result()->type));
  for (size_t i = 0; i < operands.size(); ++i) text += (i == 0 ? "(" : ", ") + operands[i];
  return text + ")";
}

std::string_view hint_for(const Inst& inst, bool is_nan) {
  switch (inst.op) {
    case Op::Div:
    case Op::Rem:
    case Op::Normalize: return "keep the divisor away from zero, by a test or a small epsilon";
    case Op::Exp:
    case Op::Exp2: return "keep the argument small, as a softmax does by subtracting the largest";
    case Op::InverseSqrt:
    case Op::Log:
    case Op::Log2: return "keep the argument above zero";
    default: break;
  }
  if (is_nan) return "clamp the argument to the function's domain";
  return inst.result()->scalar() == Scalar::F16 ? "f16 ends at 65504; work in f32, or scale the values down"
                                                : "scale or clamp the operands";
}

Description describe(const Inst& inst, std::span<const std::string> operands, Bits result,
                     Finding::Event event) {
  const bool is_nan = std::isnan(to_double(inst.result()->scalar(), result));
  return {
      {.message = fmt::format("{} made {}", operation_of(inst, operands), is_nan ? "a NaN" : "an infinity"),
       .hint = std::string(hint_for(inst, is_nan)),
       .events = {std::move(event)}},
      inst.origin.span};
}

bool is_finite_at(const interp::TileValue& tile, uint32_t element) {
  return !is_float(tile.scalar()) || is_finite(tile.scalar(), tile[element]);
}

}  // namespace

bool computes_floats(const Inst& inst) {
  if (inst.results.empty()) return false;
  const bool computes = inst.is(ir::kSubgroup)
                            ? combiner_of(inst.op).has_value()
                            : inst.is(ir::kArithmetic) || inst.op == Op::Reduce || inst.op == Op::Mma;
  return computes && inst.op != Op::Bitcast && inst.op != Op::Unpack2x16Float &&
         !inst.result()->type->is(ir::Type::Kind::Struct) && is_float(inst.result()->scalar());
}

void check_numbers(const Stop& stop, Scene& scene, Findings& findings) {
  const ir::Type* type = stop.inst.result()->type;
  if (are_all_finite(type, stop.result(), stop.active)) return;
  std::set<uint32_t> spoilt_subgroups;
  stop.active.for_each([&](uint32_t lane) {
    for (uint32_t scalar = 0; stop.inst.is(ir::kSubgroup) && scalar < type->scalars; ++scalar) {
      if (!are_operands_finite(stop, scalar, lane)) spoilt_subgroups.insert(lane / scene.subgroup_size);
    }
  });
  const Site& site = scene.site_of(stop.inst);
  stop.active.for_each([&](uint32_t lane) {
    if (spoilt_subgroups.contains(lane / scene.subgroup_size)) return;
    for (uint32_t scalar = 0; scalar < type->scalars; ++scalar) {
      const Bits bits = component(type, stop.result(), scalar, lane);
      if (is_finite(type->scalar, bits) || !are_operands_finite(stop, scalar, lane)) continue;
      return findings.add({Kind::Nan, site.line}, scene.invocation(lane), [&] {
        std::vector<std::string> operands;
        for (size_t i = 0; !stop.inst.is(ir::kSubgroup) && i < stop.inst.operands.size(); ++i)
          operands.push_back(value_of(stop.inst.operands[i]->type, stop.operand(i), lane).text);
        Description description =
            describe(stop.inst, operands, bits, scene.event("operation", site, lane, scene.workgroup()));
        description.finding.hint += "; WGSL leaves such a result open, so platforms differ";
        return description;
      });
    }
  });
}

std::optional<Description> check_numbers(const Inst& inst, std::span<const interp::TileValue> operands,
                                         const interp::TileValue& result,
                                         const std::function<Finding::Event()>& event) {
  if (are_all_finite(result)) return std::nullopt;
  for (uint32_t i = 0; i < result.count(); ++i) {
    if (is_finite_at(result, i)) continue;
    if (inst.is(ir::kComponentWise)) {
      if (!std::ranges::all_of(operands, [&](const auto& tile) { return is_finite_at(tile, i); })) continue;
      std::vector<std::string> texts;
      for (const interp::TileValue& tile : operands) texts.push_back(value_of(tile.scalar(), tile[i]).text);
      return describe(inst, texts, result[i], event());
    }
    for (const interp::TileValue& tile : operands) {
      for (uint32_t k = 0; k < tile.count(); ++k) {
        if (!is_finite_at(tile, k)) return std::nullopt;
      }
    }
    return describe(inst, {}, result[i], event());
  }
  return std::nullopt;
}

}  // namespace lanework::check
