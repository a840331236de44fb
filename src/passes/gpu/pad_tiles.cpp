// Pads workgroup arrays to avoid bank conflicts. A GPU's workgroup memory has 32 banks, each one word wide,
// and the lanes of a warp that hit the same bank are serialised. So reading a column of a 32-wide tile costs
// 32 accesses, as does a tree reduction with power-of-two strides. This pass simulates the first warp's
// addresses, tries several row lengths and gaps, and keeps the best padding if it is clearly better than
// none.
#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include "passes/affine.h"
#include "passes/gpu/first_warp.h"
#include "passes/gpu/passes.h"
#include "passes/range_analysis.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kBanks = 32;
constexpr uint32_t kWordBytes = 4;
constexpr uint32_t kWidestAccess = 16;  // bytes
constexpr size_t kMostAccesses = 512;

/// Inserts `gap` unused elements after every `row` elements.
struct Padding {
  uint32_t row = 1;
  uint32_t gap = 0;

  uint64_t place_of(uint64_t element) const { return element + element / row * gap; }
};

/// An element index in affine form: a constant plus multiples of values, all non-negative.
struct Sum {
  struct Term {
    Value* value;
    int64_t factor;
    int64_t most;  ///< The value's upper bound.
  };

  std::vector<Term> terms;
  int64_t constant = 0;
  bool is_exact = true;  ///< False if it may wrap.

  /// Decomposes `index * scale + first`.
  static Sum of(Value* index, uint32_t scale, uint32_t first, const RangeAnalysis& ranges) {
    constexpr int64_t kLargest = 1 << 16;
    const auto is_small = [&](const Value* value) { return ranges.of(value).is_within(0, kLargest); };
    const AffineForm form =
        affine_form(index, {.may_open = [&](const Inst& inst) { return is_small(inst.result()); }});
    Sum sum{.constant = int64_t{form.constant} * scale + first, .is_exact = form.constant <= kLargest};
    for (const auto& [coefficient, factors] : form.terms) {
      const int64_t factor = int64_t{coefficient} * scale;
      if (is_small(factors[0]) && factor <= kLargest) {
        sum.terms.push_back({factors[0], factor, static_cast<int64_t>(ranges.of(factors[0]).high)});
      } else {
        sum.is_exact = false;
      }
    }
    return sum;
  }

  /// Whether the terms that are multiples of `row` determine the row number, so that no division is needed.
  bool shows_row(uint32_t row) const {
    int64_t last_column = constant % row;
    for (const Term& term : terms) last_column += term.factor % row == 0 ? 0 : term.factor * term.most;
    return is_exact && last_column < row;
  }
};

struct Access {
  Inst* inst;
  Sum element;
  std::vector<uint32_t> elements;  ///< The elements that the first warp accesses.
  double frequency;
  bool has_neighbour = false;  ///< Whether `vectorize_accesses` might merge it with another access.
};

/// A workgroup variable that is accessed in elements of one size.
class Tile {
 public:
  explicit Tile(Variable& variable) : variable_(variable) {}

  void add(Inst& inst, const FirstWarp& warp, const RangeAnalysis& ranges) {
    const size_t scalars =
        inst.op == Op::Write ? inst.operands.size() - 2 : std::max<size_t>(inst.results.size(), 1);
    const uint64_t bytes = scalars * (inst.results.empty() ? inst.operands[2] : inst.result())->type->size;
    if (accesses_.empty()) bytes_ = static_cast<uint32_t>(bytes);
    const Place& place = inst.place;
    is_plain_ &= bytes == bytes_ && bytes >= kWordBytes && kWidestAccess % bytes == 0 &&
                 place.scale % bytes == 0 && place.displacement >= 0 && accesses_.size() < kMostAccesses;
    if (!is_plain_) return;

    Access& access = accesses_.emplace_back(Access{&inst, {}, {}, warp.frequency(inst)});
    const auto first = static_cast<uint32_t>(place.displacement / bytes_);
    access.element = Sum::of(inst.operands[0], place.scale / bytes_, first, ranges);
    for (const uint32_t index : warp.indices(inst))
      access.elements.push_back(index * (place.scale / bytes_) + first);
  }

  /// Returns the best padding, if any is worthwhile. The variable may grow by at most `room` bytes.
  std::optional<Padding> choose(uint64_t room) {
    constexpr double kWorthIt = 0.7;
    if (!is_plain_ || accesses_.empty()) return std::nullopt;
    find_neighbours();
    std::optional<Padding> best;
    double least = kWorthIt * cost({});
    for (uint32_t gap = 1; gap < kBanks * kWordBytes / bytes_; ++gap) {
      for (const uint32_t row : likely_rows()) {
        const Padding padding{row, gap};
        if (size_with(padding) > variable_.type->size + room) continue;
        if (const double padded = cost(padding); padded < least)
          std::tie(least, best) = std::pair(padded, padding);
      }
    }
    return best;
  }

  uint64_t size_with(Padding padding) const {
    const uint64_t last = (variable_.type->size - 1) / bytes_;
    return ((padding.place_of(last) + 1) * bytes_ + kWidestAccess - 1) / kWidestAccess * kWidestAccess;
  }

  /// Rewrites the next access for the padded layout. Call it once per access, in the order in which they were
  /// added.
  void move_next_access(Padding padding, Builder& builder) {
    const Access& access = accesses_[moved_++];
    Inst& inst = *access.inst;
    const auto times = [&](Value* value, int64_t factor) {
      return builder.binary(Op::Mul, builder.convert(value, Scalar::U32), builder.u32(factor));
    };
    Value* element = builder.binary(Op::Add, times(inst.operands[0], inst.place.scale / bytes_),
                                    builder.u32(inst.place.displacement / bytes_));
    Value* row = builder.binary(Op::Div, element, builder.u32(padding.row));
    if (access.element.shows_row(padding.row)) {
      row = builder.u32(access.element.constant / padding.row);
      for (const Sum::Term& term : access.element.terms) {
        if (term.factor % padding.row == 0)
          row = builder.binary(Op::Add, row, times(term.value, term.factor / padding.row));
      }
    }
    inst.operands[0] = builder.binary(Op::Add, element, times(row, padding.gap));
    inst.place = {&variable_, bytes_, 0};
  }

 private:
  void find_neighbours() {
    const auto are_neighbours = [](const Access& a, const Access& b) {
      return a.inst->op == b.inst->op && std::abs(a.element.constant - b.element.constant) == 1 &&
             std::ranges::equal(a.element.terms, b.element.terms, {}, &Sum::Term::value, &Sum::Term::value);
    };
    for (Access& access : accesses_) {
      access.has_neighbour =
          std::ranges::any_of(accesses_, [&](const Access& other) { return are_neighbours(access, other); });
    }
  }

  /// The row lengths to try: the width of all the banks, and the strides that the kernel itself uses.
  std::set<uint32_t> likely_rows() const {
    constexpr size_t kMostRows = 4;
    constexpr int64_t kShortestRow = 8;
    std::set<uint32_t> rows{kBanks * kWordBytes / bytes_};
    for (const Access& access : accesses_) {
      for (const Sum::Term& term : access.element.terms) {
        if (term.factor >= kShortestRow && rows.size() < kMostRows)
          rows.insert(static_cast<uint32_t>(term.factor));
      }
    }
    return rows;
  }

  /// The estimated cost of all the accesses with this padding, in conflict-free memory transactions.
  double cost(Padding padding) const {
    constexpr double kCostOfDividing = 0.75;
    const uint32_t in_widest = kWidestAccess / bytes_;
    double total = 0;
    for (const Access& access : accesses_) {
      const bool divides = padding.gap != 0 && !access.element.shows_row(padding.row);
      std::set<uint64_t> places;
      for (const uint32_t element : access.elements) places.insert(padding.place_of(element));
      std::array<uint32_t, kBanks> turns{};
      bool widens = access.has_neighbour && !divides && padding.gap % in_widest == 0;
      for (const uint64_t place : places) {
        ++turns[place * bytes_ / kWordBytes % kBanks];
        widens &= (place - *places.begin()) % in_widest == 0;
      }
      total += access.frequency *
               (std::ranges::max(turns) / (widens ? 1.0 * in_widest : 1.0) + (divides ? kCostOfDividing : 0));
    }
    return total;
  }

  Variable& variable_;
  uint32_t bytes_ = 0;  ///< The size of an element.
  bool is_plain_ = true;
  std::vector<Access> accesses_;
  size_t moved_ = 0;
};

bool is_in_tile(const Inst& inst) {
  return inst.place.variable && inst.place.variable->space == Space::Workgroup &&
         !inst.place.variable->is_staging;
}

/// Roughly how much more workgroup memory the kernel can use without lowering occupancy.
uint64_t spare_bytes(const Module& module) {
  constexpr uint64_t kFreeForAnInvocation = 24;
  constexpr uint64_t kMost = 48 << 10;
  const uint64_t used = bytes_in(module, Space::Workgroup);
  const uint64_t allowed =
      std::min(std::max(used + used / 8, kFreeForAnInvocation * module.invocations()), kMost);
  return allowed - std::min(used, allowed);
}

}  // namespace

bool pad_tiles(Module& module) {
  uint64_t room = spare_bytes(module);
  if (bytes_in(module, Space::Workgroup) == 0) return false;
  const FirstWarp warp(module);
  RangeAnalysis ranges(module);
  std::map<uint32_t, Tile> tiles;
  walk(module.entry().body, [&](Inst& inst) {
    ranges.visit(inst);
    if (is_in_tile(inst))
      tiles.try_emplace(inst.place.variable->id, *inst.place.variable).first->second.add(inst, warp, ranges);
  });

  SideTable<Variable, std::optional<Padding>> paddings;
  const uint64_t room_before = room;
  for (Variable* variable : module.variables) {
    const auto tile = tiles.find(variable->id);
    if (tile == tiles.end() || !(paddings[variable] = tile->second.choose(room))) continue;
    const uint64_t size = tile->second.size_with(*paddings[variable]);
    room -= size - variable->type->size;
    variable->type = module.types.array(scalar_type(Scalar::U32), size / kWordBytes);
  }
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    if (is_in_tile(inst) && paddings[inst.place.variable])
      tiles.at(inst.place.variable->id).move_next_access(*paddings[inst.place.variable], builder);
    keep(inst, builder);
  });
  return room != room_before;
}

}  // namespace lanework::passes
