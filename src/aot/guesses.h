#pragma once

#include <vector>

#include "aot/embedded/description.h"
#include "passes/tile/specialize.h"

namespace lanework::aot {

/// The JIT specialises a tile kernel on the strides and flags that a dispatch has. An object can only hold
/// variants for the likely ones: dense arrays, and with few flags each setting of them, or else all set.
class Guesses {
 public:
  explicit Guesses(const ir::Module& kernel);

  std::vector<Parameter> parameters() const;
  /// What each variant assumes. The last assumes nothing.
  std::vector<Facts> all() const;
  void specialize(ir::Module& kernel, Facts facts) const;

 private:
  std::vector<passes::Probe> probes_;
};

}  // namespace lanework::aot
