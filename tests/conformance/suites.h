// The outside test data in shared/, whose READMEs give the formats.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lanework::conformance {

struct Selection {
  std::string filter;  ///< A part of a case's name.
  size_t sample = 0;   ///< At most this many cases, evenly spread; 0 stands for all.
  unsigned jobs = 0;   ///< 0 stands for one on each core.
};

struct Failure {
  std::string name;
  std::string reason;
};

struct Tally {
  size_t run = 0;
  size_t refused = 0;   ///< Of those run. They got a plain refusal to compile, as one with a texture does.
  size_t left_out = 0;  ///< They need a feature that lanework does not support.
  std::vector<Failure> failures;
};

struct Case;

struct Suite {
  std::string_view name;
  std::string_view path;  ///< In shared/.
  bool needs_device = false;
  std::string (*check)(const Case& item, const std::string& device) = nullptr;
  std::string_view tag = {};  ///< That a case must have.

  bool is_present() const;
  /// Such a suite takes a judge of support/export.h for its device.
  bool is_of_exports() const { return name.starts_with("export"); }
  Tally run(const std::string& device, const Selection& selection) const;
};

std::span<const Suite> all_suites();
const Suite& suite_named(std::string_view name);

}  // namespace lanework::conformance
