// How a kernel compiles for the cpu device: plain data. docs/explain.md gives the meaning of each word. More
// words may come, and the sentences may change.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace lanework {

/// What became of the like operations on one line of the source. Lines and columns count from 1.
struct Remark {
  std::string file;  ///< The module's name, unless HLSL's `#include` or `#line` gives another.
  uint32_t line = 0;
  uint32_t column = 0;  ///< Of the first of them.
  std::string source;   ///< The line's text, cut short and fit to show to a user.
  uint32_t count = 0;   ///< After inlining and unrolling.
  std::string topic;    ///< "arithmetic", "load", "store", "atomic" or "branch".
  /// "scalar", "vector", "shuffle", "gather", "scatter" or "serial"; of a branch, "uniform" or "masked".
  std::string verdict;
  std::string variable;      ///< Of an access.
  std::string bounds_check;  ///< Of an access: "removed", "hoisted" or "kept".
  std::string reason;        ///< Why an access goes lane by lane.
  std::string reason_file;
  uint32_t reason_line = 0;  ///< The line that is to blame for it, or 0.
};

struct Explanation {
  uint32_t lanes = 0;              ///< Invocations in a gang.
  uint32_t register_lanes = 0;     ///< 32-bit lanes in one of the processor's registers.
  std::vector<std::string> notes;  ///< Sentences on the whole kernel, starting with why it has this gang.
  std::vector<Remark> remarks;     ///< In the order of the source.
};

}  // namespace lanework
