#pragma once

#include <map>
#include <memory>
#include <source_location>
#include <string>
#include <vector>

#include "ir/module.h"

namespace lanework::tile {

/// Makes the source that diagnostics quote. It has the C++ file's name and line numbers, but each line's text
/// only lists the operations that were recorded there.
class Outline {
 public:
  explicit Outline(std::source_location caller) : caller_(caller), last_(caller) {}

  /// Notes an operation. Returns a provisional span for it, which `finish` replaces.
  Span add(std::source_location where, std::string word);

  /// The place that the last operation counts as.
  std::source_location last() const { return last_; }
  uint32_t line_of(Span provisional) const { return marks_[provisional.begin].line; }

  /// Gives the module its source, and each instruction its true span.
  void finish(ir::Module& module) const;

 private:
  struct Mark {
    uint32_t line = 0;
    std::string word;
  };

  std::source_location caller_;
  std::source_location last_;
  std::vector<Mark> marks_;
};

}  // namespace lanework::tile
