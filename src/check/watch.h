// LANEWORK_CHECK and its companions, which check every dispatch of a program.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "check/baseline.h"
#include "lanework/lanework.h"

namespace lanework::check {

class Watch {
 public:
  /// Returns this process's watch, or null if LANEWORK_CHECK is off. Throws an Error that names a variable
  /// whose value is wrong, or whose file cannot be read or written.
  static Watch* of_process();
  /// Call it as the process exits, with its status. It prints the summary and writes the files, and then ends
  /// the process at once if the status has to change.
  static void at_exit(int status);

  CheckLog log;  ///< Every report goes here.
  std::optional<std::string> baseline_path;
  std::shared_ptr<const Baseline> baseline;
  uint32_t schedules = 0;

 private:
  Watch();
  int finish(int status) const;

  bool fails_ = false;
  std::optional<std::string> new_baseline_;
  std::optional<std::string> sarif_;
};

}  // namespace lanework::check
