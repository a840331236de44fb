// The geometry of a cube map.
#pragma once

#include <array>

#include "passes/textures/codec.h"

namespace lanework::passes {

/// The face that a direction points at. It works on floats and on signed integers.
class CubeFace {
 public:
  explicit CubeFace(const Numbers& direction);

  /// A u32 from 0 to 5.
  ir::Number number() const;
  /// Turns a vector into the face's own axes: right, down and outward.
  Numbers project(const Numbers& vector) const;
  /// The inverse of `project`.
  Numbers unproject(const Numbers& local) const;

 private:
  ir::Number is_z_;
  ir::Number is_y_;
  ir::Number is_negative_;
};

struct CubeTexel {
  Numbers position;      ///< Its column, row and face, as u32s.
  ir::Number is_corner;  ///< Whether there is no such texel, since only three faces meet there.
};

/// Finds a texel whose column and row, both i32s, may be one step outside a face, and so on the next face.
CubeTexel texel_across_edges(const CubeFace& face, ir::Number column, ir::Number row, ir::Number size);

}  // namespace lanework::passes
