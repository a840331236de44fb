#include "passes/textures/cube.h"

namespace lanework::passes {

using namespace ir;

// A tie goes to z, and then to y.
CubeFace::CubeFace(const Numbers& direction)
    : is_z_(abs(direction[2]) >= max(abs(direction[0]), abs(direction[1]))),
      is_y_(~is_z_ & (abs(direction[1]) >= abs(direction[0]))),
      is_negative_(choose(is_z_, direction[2], choose(is_y_, direction[1], direction[0])) < 0) {}

Number CubeFace::number() const {
  const auto u32 = [&](uint32_t value) { return is_z_.constant(Scalar::U32, value); };
  return choose(is_z_, u32(4), choose(is_y_, u32(2), u32(0))) + is_negative_.to(Scalar::U32);
}

Numbers CubeFace::project(const Numbers& vector) const {
  const auto flipped = [&](Number x) { return choose(is_negative_, -x, x); };
  const Number x = vector[0], y = vector[1], z = vector[2];
  return {choose(is_y_, x, flipped(choose(is_z_, x, -z))), choose(is_y_, flipped(z), -y),
          flipped(choose(is_z_, z, choose(is_y_, y, x)))};
}

Numbers CubeFace::unproject(const Numbers& local) const {
  const auto flipped = [&](Number x) { return choose(is_negative_, -x, x); };
  const Number right = local[0], down = local[1], out = flipped(local[2]);
  return {choose(is_y_, right, choose(is_z_, flipped(right), out)), choose(is_y_, out, -down),
          choose(is_y_, flipped(down), choose(is_z_, out, -flipped(right)))};
}

// In units of half a texel from the cube's centre, each texel's centre has whole coordinates. One that is
// past an edge is folded round it: it moves back to the plane of the next face, and half a texel inward.
CubeTexel texel_across_edges(const CubeFace& face, Number column, Number row, Number size) {
  const Number right = column * 2 + 1 - size;
  const Number down = row * 2 + 1 - size;
  const Number is_beside = abs(right) > size;
  const Number is_beyond = abs(down) > size;
  const auto within = [](Number x, Number most) { return min(max(x, -most), most); };
  const Numbers direction =
      face.unproject({within(right, size), within(down, choose(is_beside, size - 1, size)),
                      choose(is_beside | is_beyond, size - 1, size)});
  const CubeFace next(direction);
  const Numbers local = next.project(direction);
  const auto texel = [&](Number x) { return ((x + size - 1) >> 1).as(Scalar::U32); };
  return {{texel(local[0]), texel(local[1]), next.number()}, is_beside & is_beyond};
}

}  // namespace lanework::passes
