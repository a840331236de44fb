#pragma once

#include "check/findings.h"
#include "check/scene.h"

namespace lanework::check {

/// Finds out-of-bounds indices. An index in a pointer is reported only when the pointer is dereferenced.
class Bounds {
 public:
  Bounds(Scene& scene, Findings& findings) : scene_(scene), findings_(findings) {}

  /// Whether an access or an Extract has an index that may be out of bounds.
  static bool may_fail(const ir::Inst& inst);

  void check_access(const Stop& access);
  void check_extract(const Stop& extract);
  void check_texel(const Stop& note);

 private:
  Description describe_texel(const Site& site, const Stop& note, uint32_t lane) const;
  /// The lanes already reported for one execution of an indexing step. `a[i] += 1` dereferences one pointer
  /// twice, but counts once.
  struct Counted {
    uint64_t run = 0;
    interp::Mask lanes;
  };

  void check_step(const Site& site, const Route& route, size_t position, const interp::Lanes& active);
  Description describe(const Site& site, const Route& route, size_t position, uint32_t lane,
                       uint64_t length) const;

  Scene& scene_;
  Findings& findings_;
  std::map<const ir::Inst*, Counted> counted_;
};

}  // namespace lanework::check
