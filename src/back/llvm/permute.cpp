#include "back/llvm/permute.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <tuple>

#include "back/llvm/abi.h"

namespace lanework::llvm {
namespace {

// Scalars separated by at most this many elements are cheaper to load together and shuffle than to load
// apart.
constexpr int64_t kWidestGap = 6;

bool takes_part(const LaneAddress& address) { return bool(address.pointer); }

std::vector<int> counting(size_t count) {
  std::vector<int> lanes(count);
  std::iota(lanes.begin(), lanes.end(), 0);
  return lanes;
}

std::string avx2_name(std::string_view move, const Val& mask) {
  return fmt::format("llvm.x86.avx2.{}.d{}", move, mask.type.lanes == 8 ? ".256" : "");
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

}  // namespace

// LLVM's own sequence crosses 128-bit lanes eight times, and this one twice.
Vals load_halves_by_fours(Code& code, const Val& pointer) {
  const auto pairs_at = [&](int64_t offset) {
    const Ty eight = kI16.times(8);
    const Val both = code.concatenate({code.load(eight, code.offset(pointer, offset)),
                                       code.load(eight, code.offset(pointer, offset + 32))});
    const Val pairs =
        code.shuffle(code.opaque(both), {}, {0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15});
    return code.opaque(code.cast("bitcast", pairs, kI32.times(8)));
  };
  const Val first = pairs_at(0);
  const Val second = pairs_at(16);
  Vals components;
  for (const int i : {0, 2}) {
    const Val fours =
        code.opaque(code.shuffle(first, second, {i, i + 8, i + 1, i + 9, i + 4, i + 12, i + 5, i + 13}));
    const Val low = code.opaque(code.pick(fours, 4, 0));
    const Val high = code.opaque(code.pick(fours, 4, 4));
    for (const int k : {0, 2})
      components.push_back(
          code.cast("bitcast", code.shuffle(low, high, {k, k + 1, k + 4, k + 5}), kI16.times(8)));
  }
  return components;
}

bool is_in_order(std::span<const LaneAddress> addresses, int64_t bytes) {
  const auto is_break = [&](const LaneAddress& a, const LaneAddress& b) {
    return b != LaneAddress{a.pointer, a.offset + bytes};
  };
  return takes_part(addresses[0]) && std::ranges::adjacent_find(addresses, is_break) == addresses.end();
}

// Shuffle within each 128-bit lane, then in 64-bit units. That takes two instructions; LLVM would use six.
Vals split_words(Code& code, const Val& words, uint32_t register_lanes) {
  const uint32_t lanes = std::min(words.type.lanes, register_lanes);
  std::array<Vals, 2> halves;
  for (uint32_t first = 0; first < words.type.lanes; first += lanes) {
    const Val pairs = code.cast("bitcast", code.pick(words, lanes, first), kI16.times(2 * lanes));
    if (lanes < 4) return {code.pick(pairs, lanes, 0, 2), code.pick(pairs, lanes, 1, 2)};
    std::vector<int> sources(2 * lanes);
    for (uint32_t i = 0; i < 2 * lanes; ++i) sources[i] = static_cast<int>(i / 8 * 8 + i % 4 * 2 + i % 8 / 4);
    const Val fours = code.cast("bitcast", code.shuffle(pairs, {}, sources), kI64.times(lanes / 2));
    for (const uint32_t half : {0, 1})
      halves[half].push_back(code.cast("bitcast", code.pick(fours, lanes / 4, half, 2), kI16.times(lanes)));
  }
  return {code.concatenate(halves[0]), code.concatenate(halves[1])};
}

Vals interleave(Code& code, const Vals& components) {
  const uint32_t lanes = components[0].type.lanes;
  const Val all = code.concatenate(components);
  Vals quarters;
  for (uint32_t first = 0; first < 4 * lanes; first += lanes) {
    std::vector<int> sources(lanes);
    for (uint32_t i = 0; i < lanes; ++i) sources[i] = static_cast<int>(i % 4 * lanes + (first + i) / 4);
    quarters.push_back(code.shuffle(all, {}, sources));
  }
  return quarters;
}

Vals deinterleave(Code& code, const Vals& quarters) {
  const Val all = code.concatenate(quarters);
  Vals components;
  for (uint32_t i = 0; i < 4; ++i) components.push_back(code.pick(all, quarters[0].type.lanes, i, 4));
  return components;
}

/// A range of consecutive scalars in memory, and the lanes that access it.
struct Mover::Run {
  LaneAddress start;
  uint32_t length = 0;
  std::vector<std::pair<uint32_t, uint32_t>> members;  ///< A lane, and where in the run its scalars start.
};

std::vector<Mover::Part> Mover::parts_of(const LaneAddresses& addresses) const {
  const size_t lanes = std::min<size_t>(addresses.size(), register_lanes_);
  std::vector<Part> parts;
  for (size_t first = 0; first < addresses.size(); first += lanes)
    parts.push_back(Part(addresses).subspan(first, lanes));
  return parts;
}

Val Mover::slice(const Val& vector, size_t part) const {
  return code_.pick(vector, std::min(vector.type.lanes, register_lanes_), part * register_lanes_);
}

std::vector<Mover::Run> Mover::find_runs(Part addresses, int64_t widest_gap) const {
  std::vector<int> order = counting(addresses.size());
  std::erase_if(order, [&](int lane) { return !takes_part(addresses[lane]); });
  std::ranges::sort(order, {}, [&](int lane) {
    return std::tuple(std::string_view(addresses[lane].pointer.name), addresses[lane].offset, lane);
  });
  std::vector<Run> runs;
  for (const int lane : order) {
    const LaneAddress& address = addresses[lane];
    const auto position = [&] { return (address.offset - runs.back().start.offset) / element_.bytes(); };
    if (runs.empty() || runs.back().start.pointer.name != address.pointer.name ||
        position() > runs.back().length + widest_gap ||
        (address.offset - runs.back().start.offset) % element_.bytes() != 0) {
      runs.push_back({address});
    }
    runs.back().members.emplace_back(lane, position());
    runs.back().length = position() + count_;
  }
  return runs;
}

/// Whether a transpose is cheaper than shuffles. Its cost does not depend on the addresses, whereas shuffles
/// win if a few short runs cover them.
bool Mover::should_transpose(Part part, const std::vector<Run>& runs) const {
  uint32_t scalars = 0;
  for (const Run& run : runs) scalars += run.length;
  if (part.size() < 4 || count_ == 1 || 2 * scalars <= part.size() * count_) return false;
  return count_ > 2 || 2 * runs.size() > part.size();
}

Vals Mover::load(const LaneAddresses& addresses) const {
  const std::vector<Part> parts = parts_of(addresses);
  std::vector<Vals> pieces(count_);
  for (size_t i = 0; i < parts.size(); ++i) {
    // Reuse an earlier part with the same addresses: the rows of a gang often read the same data.
    const size_t twin =
        std::ranges::find_if(parts, [&](Part part) { return std::ranges::equal(part, parts[i]); }) -
        parts.begin();
    const Vals loaded = twin == i ? load_part(parts[i]) : Vals{};
    for (uint32_t j = 0; j < count_; ++j) pieces[j].push_back(twin == i ? loaded[j] : Val(pieces[j][twin]));
  }
  Vals vectors;
  for (Vals& of_one : pieces) vectors.push_back(code_.concatenate(std::move(of_one)));
  return vectors;
}

Vals Mover::load_part(Part part) const {
  if (const std::vector<LaneAddress> windows = windows_of(part); !windows.empty())
    return {load_from(windows, part)};
  const std::vector<Run> runs = find_runs(part, kWidestGap);
  if (should_transpose(part, runs)) return load_by_transposing(part);
  const Ty type = element_.times(part.size());
  Vals vectors(count_, std::ranges::all_of(part, takes_part) ? Val{type, "poison"} : zero(type));
  for (const Run& run : runs) load_run(run, vectors);
  return vectors;
}

LaneAddress Mover::window_of(const LaneAddress& address) const {
  return {address.pointer, address.offset & -int64_t{register_lanes_ * 4}};
}

/// Returns the registers' worth of memory that the lanes fall in, or none unless those are fewer than the
/// runs.
std::vector<LaneAddress> Mover::windows_of(Part part) const {
  constexpr size_t kMostWindows = 4;
  if (!uses_windows_ || count_ != 1 || element_.bits != 32 || part.size() != register_lanes_) return {};
  std::vector<LaneAddress> windows;
  for (const LaneAddress& address : part) {
    if (takes_part(address) && std::ranges::count(windows, window_of(address)) == 0)
      windows.push_back(window_of(address));
  }
  const std::vector<Run> runs = find_runs(part, 0);
  // Two scalars are better broadcast, since a whole register from any address straddles two cache lines.
  const bool is_a_pair = runs.size() == 2 && runs[0].length + runs[1].length > 2;
  const bool pays = windows.size() < runs.size() || (is_a_pair && windows.size() == 2);
  return pays && windows.size() <= kMostWindows ? windows : std::vector<LaneAddress>{};
}

Val Mover::load_from(const std::vector<LaneAddress>& windows, Part part) const {
  Vals loaded;
  for (const LaneAddress& window : windows)
    loaded.push_back(code_.load(element_.times(register_lanes_), pointer_to(window)));
  loaded.resize(std::bit_ceil(loaded.size()), loaded[0]);
  std::vector<int> sources(part.size());
  for (size_t lane = 0; lane < part.size(); ++lane) {
    if (!takes_part(part[lane])) continue;
    const auto window = std::ranges::find(windows, window_of(part[lane]));
    sources[lane] = static_cast<int>((window - windows.begin()) * register_lanes_ +
                                     (part[lane].offset - window->offset) / 4);
  }
  return code_.shuffle(code_.concatenate(std::move(loaded)), {}, sources);
}

void Mover::store_into(const std::vector<LaneAddress>& windows, Part part, const Val& vector) const {
  for (const LaneAddress& window : windows) {
    std::vector<int> sources = counting(register_lanes_);
    for (size_t lane = 0; lane < part.size(); ++lane) {
      if (window_of(part[lane]) == window)
        sources[(part[lane].offset - window.offset) / 4] = static_cast<int>(register_lanes_ + lane);
    }
    const Val pointer = pointer_to(window);
    code_.store(code_.shuffle(code_.load(vector.type, pointer), vector, sources), pointer);
  }
}

/// Loads a run in power-of-two pieces, the last of which may overlap the one before.
void Mover::load_run(const Run& run, Vals& vectors) const {
  const uint32_t lanes = vectors[0].type.lanes;
  const uint32_t size = run.length == count_ ? 1
                                             : std::min(std::bit_floor(run.length),
                                                        element_.bits == 16 ? 4 * lanes : count_ * lanes);
  for (uint32_t from = 0; from < run.length; from += size) {
    const uint32_t first = std::min(from, run.length - size);
    const Val piece = code_.load(
        element_.times(size), code_.offset(run.start.pointer, run.start.offset + first * element_.bytes()));
    for (uint32_t i = 0; i < count_; ++i) {
      std::vector<int> sources(lanes, -1);
      std::vector<int> blend = counting(lanes);
      for (const auto& [lane, position] : run.members) {
        if (position + i < from || position + i >= from + size) continue;
        sources[lane] = static_cast<int>(position + i - first);
        blend[lane] += static_cast<int>(lanes);
      }
      const auto served = std::ranges::count_if(sources, [](int source) { return source >= 0; });
      if (served == 0) continue;
      if (size == 1 && served == 1) {
        vectors[i] = code_.insert(vectors[i], code_.extract(piece, 0), run.members[0].first);
      } else {
        const Val placed = code_.shuffle(piece, {}, sources);
        vectors[i] = served == lanes ? placed : code_.shuffle(vectors[i], placed, blend);
      }
    }
  }
}

Vals Mover::load_by_transposing(Part part) const {
  const LaneAddress& any = *std::ranges::find_if(part, takes_part);
  Vals rows;
  for (size_t row = 0; row < 4; ++row) {
    Vals pieces;
    for (size_t lane = row; lane < part.size(); lane += 4) {
      const Val piece =
          code_.load(element_.times(count_), pointer_to(takes_part(part[lane]) ? part[lane] : any));
      pieces.push_back(count_ == 4 ? piece : code_.shuffle(piece, {}, {0, 1, count_ == 3 ? 2 : -1, -1}));
    }
    rows.push_back(code_.concatenate(std::move(pieces)));
  }
  Vals columns = transpose_blocks(code_, rows);
  columns.resize(count_);
  return columns;
}

void Mover::stream(const LaneAddresses& addresses, const Vals& vectors, uint64_t alignment) const {
  const std::vector<Part> parts = parts_of(addresses);
  for (size_t i = 0; i < parts.size(); ++i) {
    if (std::ranges::none_of(parts[i], takes_part)) continue;
    Vals slices;
    for (const Val& vector : vectors) slices.push_back(slice(vector, i));
    store_part(parts[i], slices, alignment);
  }
}

void Mover::store_part(Part part, const Vals& vectors, uint64_t alignment) const {
  if (const std::vector<LaneAddress> windows = windows_of(part); !windows.empty())
    return store_into(windows, part, vectors[0]);
  const std::vector<Run> runs = find_runs(part, 0);
  const bool transposes = should_transpose(part, runs);
  Vals padded = vectors;
  padded.resize(transposes ? 4 : std::bit_ceil(count_), vectors[0]);
  if (transposes) {
    const Vals rows = transpose_blocks(code_, padded);
    for (size_t lane = 0; lane < part.size(); ++lane) {
      if (takes_part(part[lane]))
        store_piece(code_.pick(rows[lane % 4], count_, lane / 4 * 4), part[lane], alignment);
    }
    return;
  }
  const Val all = code_.concatenate(std::move(padded));
  for (const Run& run : runs) {
    std::vector<int> sources(run.length);
    for (const auto& [lane, position] : run.members) {
      for (uint32_t i = 0; i < count_; ++i) sources[position + i] = static_cast<int>(i * part.size() + lane);
    }
    store_piece(code_.shuffle(all, {}, sources), run.start, alignment);
  }
}

void Mover::store_piece(const Val& piece, const LaneAddress& address, uint64_t alignment) const {
  const Val pointer = pointer_to(address);
  if (alignment == 0) return code_.store(piece, pointer);
  code_.add_global("!1 = !{i32 1}");
  code_.line("store {}, {}, align {}, !nontemporal !1", piece.typed(), pointer.typed(),
             std::min<uint64_t>(piece.type.bytes(), alignment));
}

Val Mover::fills_lines(const LaneAddresses& addresses, uint64_t alignment) const {
  const bool has_wide_pieces = element_.bits == 32 ? count_ != 3 : count_ <= 2;
  if (!has_wide_pieces || addresses.size() < register_lanes_ ||
      !std::ranges::all_of(parts_of(addresses), [&](Part part) { return is_in_order(part); })) {
    return {};
  }
  const std::vector<Run> runs = find_runs(addresses, 0);
  const auto is_whole = [&](const Run& run) {
    return run.length * element_.bytes() % kCacheLine == 0 && run.length == run.members.size() * count_;
  };
  if (!std::ranges::all_of(runs, is_whole)) return {};
  Val bits = zero(kI64);
  for (const Run& run : runs)
    bits = code_.binary("or", bits, code_.cast("ptrtoint", pointer_to(run.start), kI64));
  return code_.compare("eq", code_.binary("and", bits, static_cast<int64_t>(alignment) - 1), 0);
}

size_t Mover::most_loads(const LaneAddresses& addresses) const {
  size_t most = 0;
  for (const Part part : parts_of(addresses)) {
    size_t loads = 0;
    for (const Run& run : find_runs(part, kWidestGap)) loads += (run.length + part.size() - 1) / part.size();
    most = std::max(most, loads);
  }
  return most;
}

bool Mover::can_mask(const LaneAddresses& addresses, bool has_masked_halves) const {
  const bool has_instruction = element_.bits == 16 ? has_masked_halves && addresses.size() >= register_lanes_
                                                   : element_.bits == 32 && addresses.size() >= 4;
  return count_ == 1 && has_instruction &&
         std::ranges::all_of(parts_of(addresses), [&](Part part) { return is_in_order(part); });
}

Val Mover::load_masked(const LaneAddresses& addresses, const Val& mask) const {
  Vals pieces;
  for (const Part part : parts_of(addresses)) {
    const Ty type = element_.times(part.size());
    const Val chosen = slice(mask, pieces.size());
    if (element_.bits == 16) {
      const Val bits = code_.assemble(type.with(kI16), "vmovdqu16 ($1), $0 {$2} {z}", "=v,r,^Yk,~{memory}",
                                      {pointer_to(part[0]), chosen}, "read");
      pieces.push_back(code_.cast("bitcast", bits, type));
    } else if (chosen.type.bits == 32) {
      const Val bits = code_.call(chosen.type, avx2_name("maskload", chosen), {pointer_to(part[0]), chosen});
      pieces.push_back(code_.cast("bitcast", bits, type));
    } else {
      pieces.push_back(code_.call(type, fmt::format("llvm.masked.load.{}.p0", type.suffix()),
                                  {pointer_to(part[0]), constant(kI32, 4), chosen, zero(type)}));
    }
  }
  return code_.concatenate(std::move(pieces));
}

void Mover::store_masked(const LaneAddresses& addresses, const Val& vector, const Val& mask) const {
  const std::vector<Part> parts = parts_of(addresses);
  for (size_t i = 0; i < parts.size(); ++i) {
    const Val piece = slice(vector, i);
    const Val pointer = pointer_to(parts[i][0]);
    if (element_.bits == 16) {
      code_.assemble({}, "vmovdqu16 $0, ($1) {$2}", "v,r,^Yk,~{memory}",
                     {code_.cast("bitcast", piece, piece.type.with(kI16)), pointer, slice(mask, i)},
                     "readwrite");
    } else if (const Val chosen = slice(mask, i); chosen.type.bits == 32) {
      code_.call({}, avx2_name("maskstore", chosen),
                 {pointer, chosen, code_.cast("bitcast", piece, chosen.type)});
    } else {
      code_.call({}, fmt::format("llvm.masked.store.{}.p0", piece.type.suffix()),
                 {piece, pointer, constant(kI32, 4), chosen});
    }
  }
}

// Use the x86 intrinsic: LLVM expands its generic gather to a branch per lane unless it considers the
// instruction fast.
Val Mover::gather(const Val& pointer, const Val& words, const Val& mask) const {
  const Ty type = kI32.times(std::min(words.type.lanes, register_lanes_));
  Vals pieces;
  for (size_t part = 0; part < words.type.lanes / type.lanes; ++part) {
    const Val chosen = slice(mask, part);
    pieces.push_back(code_.call(
        type, type.lanes == 8 ? "llvm.x86.avx2.gather.d.d.256" : "llvm.x86.avx512.mask.gather.dpi.512",
        {zero(type), pointer, slice(words, part), type.lanes == 8 ? code_.cast("sext", chosen, type) : chosen,
         constant(type.lanes == 8 ? kI8 : kI32, 4)}));
  }
  return code_.cast("bitcast", code_.concatenate(std::move(pieces)), words.type.with(element_));
}

Vals Mover::gather_pairs(const Val& pointer, const Val& words, const Val& mask) const {
  const Ty type = kI64.times(8);
  const uint32_t lanes = words.type.lanes;
  Vals pieces;
  for (uint32_t first = 0; first < lanes; first += type.lanes) {
    pieces.push_back(code_.call(type, "llvm.x86.avx512.mask.gather.dpq.512",
                                {zero(type), pointer, code_.pick(words, type.lanes, first),
                                 code_.pick(mask, type.lanes, first), constant(kI32, 4)}));
  }
  const Val all = code_.cast("bitcast", code_.concatenate(std::move(pieces)), element_.times(2 * lanes));
  return {code_.pick(all, lanes, 0, 2), code_.pick(all, lanes, 1, 2)};
}

Val Mover::look_up(const Val& table, int64_t length, const Val& indices) const {
  const Ty type = kI32.times(register_lanes_);
  const Val low = code_.load(type, table);
  const Val high = length > register_lanes_ ? code_.load(type, code_.offset(table, type.bytes())) : Val{};
  Vals pieces;
  for (size_t part = 0; part < indices.type.lanes / type.lanes; ++part) {
    const Val own = slice(indices, part);
    pieces.push_back(
        high ? code_.call(type, "llvm.x86.avx512.vpermi2var.d.512", {low, own, high})
             : code_.call(type, type.lanes == 8 ? "llvm.x86.avx2.permd" : "llvm.x86.avx512.permvar.si.512",
                          {low, own}));
  }
  return code_.cast("bitcast", code_.concatenate(std::move(pieces)), indices.type.with(element_));
}

void Mover::prefetch(const LaneAddresses& addresses, const Val& bytes, bool is_near) const {
  const auto line = static_cast<int64_t>(kCacheLine);
  for (const Run& run : find_runs(addresses, line / element_.bytes())) {
    const Val ahead = code_.offset(run.start.pointer, bytes);
    for (int64_t offset = 0; offset < run.length * element_.bytes(); offset += line) {
      code_.call({}, "llvm.prefetch.p0",
                 {code_.offset(ahead, run.start.offset + offset), zero(kI32), constant(kI32, is_near ? 3 : 2),
                  constant(kI32, 1)});
    }
  }
}

}  // namespace lanework::llvm
