#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "python.h"

namespace lanework::python {

/// Stores a trace's lines compactly. Python objects would take 2 KiB a line, so they are made only on demand.
class PackedTrace {
 public:
  /// Needs no GIL.
  void add(const TraceLine& line);
  size_t size() const { return lines_.size(); }
  /// One field of a `lanework.TraceLine`.
  nb::object field(size_t index, std::string_view name) const;

 private:
  TraceLine unpack(std::string_view bytes) const;

  std::deque<std::string> lines_;
  /// Interned strings: file names, functions, kinds and value names.
  std::unordered_map<std::string, uint32_t> numbers_;
  std::vector<std::string> words_;
};

}  // namespace lanework::python
