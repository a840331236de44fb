// The external test data in shared/, whose READMEs give the formats.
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
  size_t refused = 0;   ///< How many of `run` were cleanly rejected, for example for using a texture.
  size_t left_out = 0;  ///< Cases skipped because they need a feature that lanework does not support.
  std::vector<Failure> failures;
};

struct Case;

struct Suite {
  std::string_view name;
  std::string_view path;  ///< Relative to shared/.
  bool needs_device = false;
  std::string (*check)(const Case& item, const std::string& device) = nullptr;
  std::string_view tag = {};  ///< If not empty, only cases with this tag are run.

  bool is_present() const;
  /// Whether the suite tests exports. Its `device` argument then names a judge (see support/export.h).
  bool is_of_exports() const { return name.starts_with("export"); }
  /// Whether it tests ahead-of-time objects. Its `device` then names a target.
  bool is_of_objects() const { return name.starts_with("object"); }
  Tally run(const std::string& device, const Selection& selection) const;
};

std::span<const Suite> all_suites();
const Suite& suite_named(std::string_view name);

}  // namespace lanework::conformance
