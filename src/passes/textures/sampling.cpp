// Sampling, as Vulkan and Direct3D define it, with weights in full f32 precision.
#include "passes/textures/sampling.h"

#include <algorithm>

#include "passes/textures/cube.h"

namespace lanework::passes {
namespace {

using namespace ir;
using Filter = Sampler::Filter;
using Mode = Sampler::AddressMode;

/// A divisor and the argument of a logarithm are kept within these, so that no infinity arises.
constexpr double kTiny = 0x1p-60;
constexpr double kHuge = 0x1p60;

/// One texel that a filter reads.
struct Tap {
  Numbers position;
  std::optional<Number> is_border;
};

/// Which texels a sample needs.
enum class Footprint : uint8_t { Nearest, Linear, Gather };

/// Where a coordinate falls along one axis: the lower texel's number, as an i32, and the upper one's weight.
struct Crossing {
  Number texel;
  Number weight;
};

/// `x / width * width` may fall just short of x. A GPU rounds to 1/256 of a texel, so shaders rely on getting
/// texel x. This moves a coordinate up by no more than such rounding errors.
Number nudged(Number texels) { return texels + abs(texels) * 0x1p-22; }

Crossing cross(Number coordinate, Number size, Footprint footprint) {
  Number texels = coordinate * size.to(Scalar::F32);
  if (footprint != Footprint::Linear) texels = nudged(texels);
  if (footprint != Footprint::Nearest) texels = texels - 0.5;
  const Number lower = texels(Op::Floor);
  return {lower.to(Scalar::I32), texels - lower};
}

Number compare(Sampler::Compare how, Number reference, Number depth) {
  using enum Sampler::Compare;
  const Number holds = how == Less           ? reference < depth
                       : how == Equal        ? reference == depth
                       : how == LessEqual    ? reference <= depth
                       : how == Greater      ? reference > depth
                       : how == NotEqual     ? reference != depth
                       : how == GreaterEqual ? reference >= depth
                                             : depth.constant(Scalar::Bool, how == Always ? 1 : 0);
  return choose(holds, depth.like(1), depth.like(0));
}

class Sampling {
 public:
  Sampling(TexelEmitter& emit, const Image& image, const Sampler& sampler, const TextureCall& call)
      : emit_(emit),
        image_(image),
        sampler_(sampler),
        call_(call),
        codec_(emit, *image.format),
        coordinates_(emit.split(call.coordinates)),
        offsets_(call.offset ? emit.split(call.offset) : Numbers()) {
    if (image.type->is_cube()) choose_face();
    if (call.layer) choose_layer();
    const auto modes = std::span(sampler.address_modes).first(face_ ? 0 : coordinates_.size());
    normalizes_taps_ = call.reference || std::ranges::count(modes, Mode::ClampToBorder) != 0;
  }

  Numbers sample() {
    const Numbers filtered = across_levels();
    return codec_.complete(normalizes_taps_ ? filtered : codec_.normalize(filtered));
  }

  Numbers gather() {
    Numbers weights;
    const std::vector<Numbers> taps = read_taps(Level(emit_, image_), Footprint::Gather, weights);
    Numbers results;
    for (const size_t tap : {2, 3, 1, 0}) {
      const Numbers texel = codec_.complete(normalizes_taps_ ? taps[tap] : codec_.normalize(taps[tap]));
      results.push_back(texel[call_.channel ? call_.channel->bits() : 0]);
    }
    return results;
  }

 private:
  void choose_face() {
    local_ = face_.emplace(coordinates_).project(coordinates_);
    local_[2] = max(local_[2], emit_.f32(kTiny));
    coordinates_.clear();
    for (size_t axis = 0; axis < 2; ++axis)
      coordinates_.push_back(clamp(local_[axis] / local_[2], -1, 1) * 0.5 + 0.5);
  }

  void choose_layer() {
    const Number layers = Level(emit_, image_).extents.back();
    Number layer = emit_(call_.layer);
    if (is_signed(layer.scalar())) layer = max(layer, layer.like(0)).as(Scalar::U32);
    layer_ = face_ ? min(layer, layers / 6 - 1) * 6 : min(layer, layers - 1);
  }

  // Levels.

  Number level_from_gradients() {
    const Numbers extents = Level(emit_, image_).extents;
    Number longest = emit_.f32(kTiny);
    for (Value* gradient : {call_.ddx, call_.ddy}) {
      const Numbers steps = face_ ? on_face(emit_.split(gradient)) : emit_.split(gradient);
      Number squared = emit_.f32(0);
      for (size_t axis = 0; axis < steps.size(); ++axis) {
        const Number texels = min(abs(steps[axis] * extents[axis].to(Scalar::F32)), emit_.f32(kHuge));
        squared = squared + texels * texels;
      }
      longest = max(longest, squared);
    }
    return longest(Op::Log2) * 0.5;
  }

  /// The change of the coordinates on the face, for a change of the direction.
  Numbers on_face(const Numbers& gradient) const {
    const Numbers change = face_->project(gradient);  // NOLINT(bugprone-unchecked-optional-access)
    const auto along = [&](size_t axis) {
      return (change[axis] - local_[axis] / local_[2] * change[2]) / local_[2] * 0.5;
    };
    return {along(0), along(1)};
  }

  Numbers across_levels() {
    const auto magnified = [&] { return filter(Level(emit_, image_), sampler_.mag_filter); };
    const bool has_one_filter = sampler_.mag_filter == sampler_.min_filter;
    const bool is_known_to_magnify = sampler_.lod_min_clamp <= 0 && call_.level &&
                                     call_.level->is_constant() &&
                                     to_double(call_.level->scalar(), call_.level->bits()) <= 0;
    if (is_known_to_magnify || (has_one_filter && !image_.has_levels)) return magnified();
    const Number level = clamp(call_.level ? emit_(call_.level).to(Scalar::F32) : level_from_gradients(),
                               sampler_.lod_min_clamp, sampler_.lod_max_clamp);
    if (has_one_filter) return minified(level);
    return emit_.branch(level <= 0, magnified, [&] { return minified(level); });
  }

  Numbers minified(Number level) {
    const auto at = [&](Number number) { return filter(Level(emit_, image_, number), sampler_.min_filter); };
    if (!image_.has_levels) return at(emit_.u32(0));
    level = min(level, (Level::count(emit_, image_) - 1).to(Scalar::F32));
    if (sampler_.mipmap_filter == Filter::Nearest) return at((level - 0.5)(Op::Ceil).to(Scalar::U32));
    const Number number = level.to(Scalar::U32);
    const Number weight = level - level(Op::Floor);
    const Numbers finer = at(number);
    return emit_.branch(
        weight > 0, [&] { return blend(finer, at(number + 1), weight); }, [&] { return Numbers(finer); });
  }

  // One level.

  Numbers filter(const Level& level, Filter how) {
    Numbers weights;
    std::vector<Numbers> taps =
        read_taps(level, how == Filter::Linear ? Footprint::Linear : Footprint::Nearest, weights);
    for (size_t axis = 0; taps.size() > 1; ++axis) {
      for (size_t i = 0; i < taps.size() / 2; ++i)
        taps[i] = blend(taps[2 * i], taps[2 * i + 1], weights[axis]);
      taps.resize(taps.size() / 2);
    }
    return taps[0];
  }

  Numbers blend(Numbers lower, const Numbers& upper, Number weight) const {
    for (size_t i = 0; i < lower.size(); ++i) {
      const Op extreme = sampler_.reduction == Sampler::Reduction::Minimum ? Op::Min : Op::Max;
      lower[i] = sampler_.reduction == Sampler::Reduction::Average
                     ? lower[i] + weight * codec_.difference(upper[i], lower[i])
                     : choose(weight > 0, lower[i](extreme, {upper[i]}), lower[i]);
    }
    return lower;
  }

  /// Reads the texels of a footprint, with x varying fastest, and gives the weight of each axis.
  std::vector<Numbers> read_taps(const Level& level, Footprint footprint, Numbers& weights) {
    if (face_ && footprint != Footprint::Nearest) return read_across_edges(level, *face_, footprint, weights);
    std::vector<Tap> taps(1);
    for (size_t axis = 0; axis < coordinates_.size(); ++axis) {
      std::vector<Tap> more;
      for (const Tap& step : along_axis(axis, level.extents[axis].as(Scalar::I32), footprint, weights)) {
        for (Tap tap : taps) {
          tap.position.push_back(step.position[0].as(Scalar::U32));
          if (step.is_border)
            tap.is_border = tap.is_border ? *tap.is_border | *step.is_border : step.is_border;
          more.push_back(std::move(tap));
        }
      }
      taps = std::move(more);
    }
    std::vector<Numbers> texels;
    for (Tap& tap : taps) {
      if (face_) tap.position.push_back(face_->number());
      texels.push_back(read(level, std::move(tap)));
    }
    return texels;
  }

  std::vector<Tap> along_axis(size_t axis, Number size, Footprint footprint, Numbers& weights) {
    const Mode mode = face_ ? Mode::ClampToEdge : sampler_.address_modes[axis];
    const Number coordinate = coordinates_[axis];
    if (mode == Mode::ClampToEdge && footprint == Footprint::Linear && offsets_.empty()) {
      const Number last = size - 1;
      const Number texels =
          min(max(coordinate * size.to(Scalar::F32) - 0.5, emit_.f32(0)), last.to(Scalar::F32));
      const Number lower = texels(Op::Floor);
      weights.push_back(texels - lower);
      const Number texel = lower.to(Scalar::I32);
      return {{{texel}}, {{min(texel + 1, last)}}};
    }
    if (mode == Mode::Repeat && footprint == Footprint::Linear && offsets_.empty()) {
      const auto [texel, weight] = cross(coordinate - coordinate(Op::Floor), size, footprint);
      weights.push_back(weight);
      const Number period = size.as(Scalar::U32);
      const Number lower = min(texel.as(Scalar::U32), period - 1);  // Texel -1 is the last.
      return {{{lower}}, {{min(lower + 1, lower + 1 - period)}}};
    }
    // Dropping whole periods is exact. Offsets are far less than 64 times any size.
    const Number reduced = mode == Mode::Repeat         ? coordinate - coordinate(Op::Trunc)
                           : mode == Mode::MirrorRepeat ? coordinate - (coordinate * 0.5)(Op::Trunc) * 2
                                                        : clamp(coordinate, -64, 64);
    auto [texel, weight] = cross(reduced, size, footprint);
    weights.push_back(weight);
    if (!offsets_.empty()) texel = texel + offsets_[axis];
    if (footprint == Footprint::Nearest) return {address(texel, size, mode)};
    return {address(texel, size, mode), address(texel + 1, size, mode)};
  }

  Tap address(Number texel, Number size, Mode mode) const {
    const auto clamped = [&](Number x) { return min(max(x, x.like(0)), size - 1); };
    switch (mode) {
      case Mode::ClampToEdge: return {{clamped(texel)}};
      case Mode::ClampToBorder: return {{clamped(texel)}, texel.as(Scalar::U32) >= size.as(Scalar::U32)};
      case Mode::MirrorOnce: return {{clamped(max(texel, ~texel))}};
      case Mode::Repeat: return {{wrapped(texel, size)}};
      case Mode::MirrorRepeat: break;
    }
    const Number within = wrapped(texel, size * 2);
    return {{min(within, size * 2 - 1 - within)}};
  }

  /// Without an offset, a texel is at most a period and one step from zero, which needs no division.
  Number wrapped(Number texel, Number period) const {
    const auto raised = [&](Number x) { return x + (x >> 31 & period); };
    if (!offsets_.empty()) return raised(texel(Op::Rem, {period}));
    const Number positive = raised(raised(texel)).as(Scalar::U32);
    const Number step = period.as(Scalar::U32);
    return min(min(positive, positive - step), step - 1).as(Scalar::I32);
  }

  /// At a corner, the fourth texel is the mean of the three that meet there.
  std::vector<Numbers> read_across_edges(const Level& level, const CubeFace& face, Footprint footprint,
                                         Numbers& weights) {
    const Number size = level.extents[0].as(Scalar::I32);
    const Crossing column = cross(coordinates_[0], size, footprint);
    const Crossing row = cross(coordinates_[1], size, footprint);
    weights = {column.weight, row.weight};
    std::vector<Numbers> texels;
    Numbers are_corners;
    for (uint32_t tap = 0; tap < 4; ++tap) {
      const CubeTexel found =
          texel_across_edges(face, column.texel + (tap & 1), row.texel + (tap >> 1), size);
      texels.push_back(read(level, {found.position}));
      are_corners.push_back(found.is_corner);
    }
    if (!is_float(image_.format->scalar())) return texels;
    std::vector<Numbers> mended = texels;
    for (size_t tap = 0; tap < 4; ++tap) {
      for (size_t i = 0; i < texels[tap].size(); ++i) {
        const auto third = [&](size_t other) { return texels[tap ^ other][i] * (1.0 / 3); };
        mended[tap][i] = choose(are_corners[tap], third(1) + third(2) + third(3), texels[tap][i]);
      }
    }
    return mended;
  }

  Numbers read(const Level& level, Tap tap) {
    if (layer_ && face_) tap.position.back() = tap.position.back() + *layer_;
    if (layer_ && !face_) tap.position.push_back(*layer_);
    Numbers texel = codec_.unpack(emit_.builder().load(level.pointer_to(level.index_of(tap.position))));
    if (normalizes_taps_) texel = codec_.normalize(std::move(texel));
    for (size_t i = 0; tap.is_border && i < texel.size(); ++i)
      texel[i] = choose(*tap.is_border, emit_.f32(sampler_.border_color[i]).to(texel[i].scalar()), texel[i]);
    if (!call_.reference) return texel;
    const Number reference = emit_(call_.reference);
    const bool is_normalized = image_.format->encoding == TexelFormat::Encoding::Unorm;
    return {compare(sampler_.compare.value_or(Sampler::Compare::Less),
                    is_normalized ? clamp(reference, 0, 1) : reference, texel[0])};
  }

  TexelEmitter& emit_;
  const Image& image_;
  const Sampler& sampler_;
  const TextureCall& call_;
  Codec codec_;
  Numbers coordinates_;  ///< For a cube, those on its face.
  Numbers offsets_;
  std::optional<CubeFace> face_;
  Numbers local_;                 ///< A cube's direction, in the axes of its face.
  std::optional<Number> layer_;   ///< For an array of cubes, that of the first face.
  bool normalizes_taps_ = false;  ///< Otherwise only the filter's result is normalised.
};

}  // namespace

Numbers sample(TexelEmitter& emit, const Image& image, const Sampler& sampler, const TextureCall& call) {
  Sampling sampling(emit, image, sampler, call);
  return call.op >= Op::TextureGather ? sampling.gather() : sampling.sample();
}

}  // namespace lanework::passes
