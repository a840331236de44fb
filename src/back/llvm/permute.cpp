#include "back/llvm/permute.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <numeric>
#include <tuple>

namespace lanework::llvm {
namespace {

// Scalars this close are cheaper to load together, and then shuffle, than apart.
constexpr int64_t kWidestGap = 3;

/// Consecutive scalars in memory, and which lanes' they are.
struct Run {
  LaneAddress start;
  uint32_t length = 0;
  std::vector<std::pair<uint32_t, uint32_t>> members;  ///< A lane, and where in the run its scalars start.
};

std::vector<Run> find_runs(const LaneAddresses& addresses, int64_t size, uint32_t count, int64_t widest_gap) {
  std::vector<uint32_t> order(addresses.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](uint32_t lane) {
    return std::tuple(std::string_view(addresses[lane].pointer.name), addresses[lane].offset, lane);
  });
  std::vector<Run> runs;
  for (const uint32_t lane : order) {
    const LaneAddress& address = addresses[lane];
    const auto position = [&] { return (address.offset - runs.back().start.offset) / size; };
    if (runs.empty() || runs.back().start.pointer.name != address.pointer.name ||
        position() > runs.back().length + widest_gap) {
      runs.push_back({address});
    }
    runs.back().members.emplace_back(lane, position());
    runs.back().length = position() + count;
  }
  return runs;
}

/// An odd length takes several loads, so a run grows to a power of two if that stays between its pointer's
/// others.
void round_lengths(std::vector<Run>& runs, int64_t size, uint32_t count) {
  std::map<std::string_view, std::pair<int64_t, int64_t>> extents;
  for (const Run& run : runs) {
    extents.try_emplace(run.start.pointer.name, run.start.offset, 0).first->second.second =
        run.start.offset + run.length * size;
  }
  for (Run& run : runs) {
    const auto [begin, end] = extents[run.start.pointer.name];
    const int64_t rounded = std::bit_ceil(run.length);
    if (run.length == count || rounded * size > end - begin) continue;
    const int64_t back = std::max<int64_t>(run.start.offset + rounded * size - end, 0);
    run.start.offset -= back;
    run.length = rounded;
    for (auto& [lane, position] : run.members) position += back / size;
  }
}

Val pointer_to(Code& code, const LaneAddress& address) {
  return code.offset(address.pointer, address.offset);
}

/// Transposes each 4×4 block of four vectors, which takes only the cheap shuffles that stay inside 128 bits.
Vals transpose_blocks(Code& code, const Vals& rows) {
  const int lanes = static_cast<int>(rows[0].type.lanes);
  const auto mix = [&](const Val& a, const Val& b, std::array<int, 4> picks) {
    std::vector<int> sources(lanes);
    for (int i = 0; i < lanes; ++i) sources[i] = i / 4 * 4 + picks[i % 4] % 4 + picks[i % 4] / 4 * lanes;
    return code.shuffle(a, b, sources);
  };
  const Vals pairs{mix(rows[0], rows[1], {0, 4, 1, 5}), mix(rows[0], rows[1], {2, 6, 3, 7}),
                   mix(rows[2], rows[3], {0, 4, 1, 5}), mix(rows[2], rows[3], {2, 6, 3, 7})};
  return {mix(pairs[0], pairs[2], {0, 1, 4, 5}), mix(pairs[0], pairs[2], {2, 3, 6, 7}),
          mix(pairs[1], pairs[3], {0, 1, 4, 5}), mix(pairs[1], pairs[3], {2, 3, 6, 7})};
}

Vals load_by_transposing(Code& code, const LaneAddresses& addresses, Ty element, uint32_t count) {
  Vals rows;
  for (size_t row = 0; row < 4; ++row) {
    Vals pieces;
    for (size_t lane = row; lane < addresses.size(); lane += 4) {
      const Val piece = code.load(element.times(count), pointer_to(code, addresses[lane]));
      pieces.push_back(count == 4 ? piece : code.shuffle(piece, {}, {0, 1, count == 3 ? 2 : -1, -1}));
    }
    rows.push_back(code.concatenate(std::move(pieces)));
  }
  Vals columns = transpose_blocks(code, rows);
  columns.resize(count);
  return columns;
}

void store_by_transposing(Code& code, const LaneAddresses& addresses, Vals vectors) {
  std::vector<int> sources(vectors.size());
  vectors.resize(4, vectors[0]);
  const Vals rows = transpose_blocks(code, vectors);
  for (size_t lane = 0; lane < addresses.size(); ++lane) {
    std::iota(sources.begin(), sources.end(), lane / 4 * 4);
    const Val piece = code.shuffle(rows[lane % 4], {}, sources);
    code.store(piece, pointer_to(code, addresses[lane]));
  }
}

/// Transposing costs the same whatever the addresses; shuffling wins where few runs of few scalars cover
/// them.
bool should_transpose(size_t lanes, uint32_t count, const std::vector<Run>& runs) {
  uint32_t scalars = 0;
  for (const Run& run : runs) scalars += run.length;
  if (lanes < 4 || count == 1 || 2 * scalars <= lanes * count) return false;
  return count > 2 || 2 * runs.size() > lanes;
}

}  // namespace

Vals load_lanes(Code& code, const LaneAddresses& addresses, Ty element, uint32_t count) {
  const auto lanes = static_cast<uint32_t>(addresses.size());
  std::vector<Run> runs = find_runs(addresses, element.bytes(), count, kWidestGap);
  if (should_transpose(lanes, count, runs)) return load_by_transposing(code, addresses, element, count);

  round_lengths(runs, element.bytes(), count);
  Vals vectors(count);
  for (const Run& run : runs) {
    const Val start = pointer_to(code, run.start);
    const bool is_one_place = run.length == count;
    const Val loaded = is_one_place ? Val{} : code.load(element.times(run.length), start);
    for (uint32_t i = 0; i < count; ++i) {
      std::vector<int> sources(lanes, -1);
      std::vector<int> blend(lanes);
      std::iota(blend.begin(), blend.end(), 0);
      for (const auto& [lane, position] : run.members) {
        sources[lane] = static_cast<int>(position + i);
        blend[lane] += static_cast<int>(lanes);
      }
      const Val placed = is_one_place
                             ? code.splat(code.load(element, code.offset(start, i * element.bytes())), lanes)
                             : code.shuffle(loaded, {}, sources);
      vectors[i] = vectors[i] ? code.shuffle(vectors[i], placed, blend) : placed;
    }
  }
  return vectors;
}

void store_lanes(Code& code, const LaneAddresses& addresses, const Vals& vectors) {
  const auto lanes = static_cast<uint32_t>(addresses.size());
  const auto count = static_cast<uint32_t>(vectors.size());
  const std::vector<Run> runs = find_runs(addresses, vectors[0].type.scalar().bytes(), count, 0);
  if (should_transpose(lanes, count, runs)) return store_by_transposing(code, addresses, vectors);

  Vals padded = vectors;
  padded.resize(std::bit_ceil(count), vectors[0]);
  const Val all = code.concatenate(std::move(padded));
  for (const Run& run : runs) {
    std::vector<int> sources(run.length);
    for (const auto& [lane, position] : run.members) {
      for (uint32_t i = 0; i < count; ++i) sources[position + i] = static_cast<int>(i * lanes + lane);
    }
    const Val piece = code.shuffle(all, {}, sources);
    code.store(piece, pointer_to(code, run.start));
  }
}

}  // namespace lanework::llvm
