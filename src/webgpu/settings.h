#pragma once

#include <cstdint>
#include <string>

namespace lanework::check {
class Watch;
}

namespace lanework::webgpu {

/// The settings from environment variables, read when an adapter is requested.
struct Settings {
  std::string device = "cpu";
  const check::Watch* watch = nullptr;  ///< Null unless dispatches are checked.
  std::string dump_folder;
  uint32_t subgroup_size = 32;

  /// Throws an Error that names a variable whose value is wrong.
  static Settings from_environment();

  bool is_checked() const { return watch != nullptr; }
  /// Returns whether work is checked or dumped, and so has visible effects even if its results are never
  /// read.
  bool is_watched() const { return is_checked() || !dump_folder.empty(); }
};

}  // namespace lanework::webgpu
