#pragma once

#include <array>
#include <string>
#include <vector>

#include "aot/signature.h"

namespace lanework::aot {

/// What the header says of an object, beside its signature.
struct Summary {
  std::string name;
  std::string source;
  std::string entry;
  std::array<uint32_t, 3> workgroup_size{};
  std::vector<std::string> instruction_sets;
  uint64_t scratch_bytes = 0;
  bool calls_math_library = false;
};

/// Returns the text of an object's header, in C99 that is also C++.
std::string emit_header(const Summary& summary, const Signature& signature);

}  // namespace lanework::aot
