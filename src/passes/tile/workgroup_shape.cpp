#include "passes/tile/workgroup_shape.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "passes/loops.h"
#include "passes/tile/tensor_cores.h"

namespace lanework::passes {
namespace {

using namespace ir;

// How many slots of the largest tile an invocation should have.
constexpr uint32_t kUsualSlots = 8;  // So that several loads are in flight.
constexpr uint32_t kSlotsIfReduced = 16;
constexpr uint32_t kMostSlots = 32;
/// More invocations than this are used only to keep to the slots above.
constexpr uint32_t kUsualInvocations = 256;

struct Survey {
  explicit Survey(const Module& module) : nest(module) {
    walk(module.entry().body, [&](const Inst& inst) {
      for (const Value* result : inst.results)
        largest = std::max(largest, is_tile(result) ? result->type->scalars : 1);
      multiplies |= inst.op == Op::Mma;
      if (inst.is(kTile) && inst.is(kConstruct))
        deepest_exchange = std::max(deepest_exchange, std::optional(nest.depth_of(inst)));
      if (!TileAccess::is_one(inst) || TileAccess(inst).type()->scalars == 1) return;
      accesses.push_back(&inst);
      deepest_access = std::max(deepest_access, nest.depth_of(inst));
    });
  }

  /// The most 32-bit words that a block loads from one buffer, in its largest tiles and outside loops.
  uint64_t words_loaded() const {
    SideTable<Variable, uint64_t> bytes;
    uint64_t most = 0;
    for (const Inst* inst : accesses) {
      const TileAccess access(*inst);
      if (inst->op == Op::LoadTile && nest.depth_of(*inst) == 0 && access.type()->scalars == largest)
        most = std::max(most, bytes[&access.buffer()] += largest * access.buffer().type->stride);
    }
    return most == 0 ? largest : std::bit_floor(most / 4);
  }

  /// Runs make a vector of each access that is in runs, but spread the others over more cache lines.
  bool gains_from_runs(const Contiguity& contiguity) const {
    constexpr double kTripsOfALoop = 16;
    double gain = 0;
    double loss = 0;
    for (const Inst* inst : accesses) {
      const TileAccess access(*inst);
      const double weight =
          static_cast<double>(access.type()->scalars) * std::pow(kTripsOfALoop, nest.depth_of(*inst));
      if (contiguity.is_in_runs(access)) {
        gain += weight;
      } else if (inst->op != Op::Gather) {
        loss += weight;
      }
    }
    return gain > 0 && gain >= loss;
  }

  LoopNest nest;
  uint64_t largest = 1;  ///< In elements.
  bool multiplies = false;
  std::vector<const Inst*> accesses;  ///< Of more than one element.
  uint32_t deepest_access = 0;
  std::optional<uint32_t> deepest_exchange;  ///< The loop depth of a reduction or a scan.
};

uint64_t wanted_invocations(const Survey& survey, uint32_t run, uint32_t subgroup_size) {
  const auto usual = [&](uint32_t slots) {
    return std::min<uint64_t>(survey.largest / slots, kUsualInvocations);
  };
  if (survey.multiplies) return usual(kUsualSlots);
  // A loop that streams memory is unrolled, which puts loads in flight, and it gains from more threads.
  if (survey.deepest_access > survey.deepest_exchange.value_or(0))
    return std::max(usual(run), survey.largest / kUsualSlots);
  if (!survey.deepest_exchange) return std::max(usual(kUsualSlots), survey.largest / kMostSlots);
  // One subgroup can reduce without a barrier, which is worth twice the slots.
  const uint64_t words = survey.words_loaded();
  if (std::max(words, survey.largest) <= uint64_t{kMostSlots} * subgroup_size) return subgroup_size;
  return std::clamp(words / kSlotsIfReduced, survey.largest / kMostSlots, survey.largest / kRun);
}

}  // namespace

WorkgroupShape choose_workgroup_shape(const Module& module, const TileTarget& target,
                                      const Contiguity& contiguity) {
  const Survey survey(module);
  // Few blocks run at a time if they reread their data, so runs must not leave them with few threads.
  const bool rereads = std::ranges::any_of(module.buffers(), &Variable::is_reread);
  const uint64_t fewest = rereads ? kUsualInvocations : target.fewest_invocations;
  const bool has_runs =
      target.has_vector_accesses && survey.largest >= kRun * fewest && survey.gains_from_runs(contiguity);
  if (const ProductSurvey products(module, target); !products.products.empty())
    return {products.invocations, has_runs};
  const uint64_t wanted = wanted_invocations(survey, has_runs ? kRun : 1, target.subgroup_size);
  return {
      static_cast<uint32_t>(std::clamp<uint64_t>(wanted, target.fewest_invocations, target.most_invocations)),
      has_runs};
}

}  // namespace lanework::passes
