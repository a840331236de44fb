#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "passes/cpu/precondition.h"

namespace lanework::test {

/// What a precondition's leaves stand for.
struct Dispatch {
  std::array<int64_t, 3> first{};
  std::array<int64_t, 3> last{};
  std::array<int64_t, 3> count{1, 1, 1};
  std::vector<int32_t> words;  ///< Of whichever buffer is read.
  std::vector<int64_t> sizes;  ///< In bytes, by slot.
};

/// The value of each node. They are wide enough to show an overflow.
inline std::vector<__int128_t> evaluate(const passes::Precondition& precondition, const Dispatch& dispatch) {
  using Op = passes::Precondition::Op;
  std::vector<__int128_t> values;
  const auto value_of = [&](const passes::Precondition::Node& node) -> __int128_t {
    std::array<__int128_t, 3> x{};
    for (uint32_t i = 0; i < node.arity(); ++i) x[i] = values[node.operands[i]];
    switch (node.op) {
      case Op::Constant: return node.value;
      case Op::FirstId: return dispatch.first.at(node.value);
      case Op::LastId: return dispatch.last.at(node.value);
      case Op::Count: return dispatch.count.at(node.value);
      case Op::Word: return dispatch.words.at(node.value / 4);
      case Op::BufferSize: return dispatch.sizes.at(node.slot);
      case Op::Add: return x[0] + x[1];
      case Op::Sub: return x[0] - x[1];
      case Op::Mul: return x[0] * x[1];
      case Op::Div: return x[0] / x[1];
      case Op::Shl: return x[0] << x[1];
      case Op::Shr: return x[0] >> x[1];
      case Op::And: return x[0] & x[1];
      case Op::Min: return std::min(x[0], x[1]);
      case Op::Max: return std::max(x[0], x[1]);
      case Op::AllOnes: return std::bit_ceil(static_cast<uint64_t>(x[0]) + 1) - 1;
      case Op::AtMost: return x[0] <= x[1] ? 1 : 0;
      default: return x[0] != 0 ? x[1] : x[2];
    }
  };
  for (const passes::Precondition::Node& node : precondition.nodes()) values.push_back(value_of(node));
  return values;
}

inline bool holds(const passes::Precondition& precondition, const Dispatch& dispatch) {
  const std::vector<__int128_t> values = evaluate(precondition, dispatch);
  return std::ranges::all_of(precondition.requirements(), [&](const auto& requirement) {
    const auto& [nodes, gap] = requirement;
    return values[nodes.first] + gap <= values[nodes.second];
  });
}

}  // namespace lanework::test
