// Plain data types that describe how a kernel compiles for the cpu device. docs/explain.md defines the string
// values. More values may be added, and message wording may change.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace lanework {

/// How a group of similar operations on one source line was compiled. Lines and columns count from 1.
struct Remark {
  std::string file;  ///< The module's name, unless HLSL's `#include` or `#line` gives another.
  uint32_t line = 0;
  uint32_t column = 0;  ///< The column of the first of these operations.
  std::string source;   ///< The line's text, truncated and made printable.
  uint32_t count = 0;   ///< The number of operations after inlining and unrolling.
  std::string topic;    ///< "arithmetic", "load", "store", "atomic" or "branch".
  /// "scalar", "vector", "shuffle", "gather", "scatter" or "serial"; for a branch, "uniform" or "masked".
  std::string verdict;
  std::string variable;      ///< For a memory access: the variable accessed.
  std::string bounds_check;  ///< For a memory access: "removed", "hoisted" or "kept".
  std::string reason;        ///< Why an access is done one lane at a time.
  std::string reason_file;
  uint32_t reason_line = 0;  ///< The line that causes `reason`, or 0.
};

struct Explanation {
  uint32_t lanes = 0;              ///< Invocations in a gang.
  uint32_t register_lanes = 0;     ///< 32-bit lanes in one of the processor's registers.
  std::vector<std::string> notes;  ///< Notes on the whole kernel. The first explains the choice of gang.
  std::vector<Remark> remarks;     ///< In the order of the source.
};

}  // namespace lanework
