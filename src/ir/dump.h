// Implements LANEWORK_DUMP_IR: one folder for each compilation, with each step's output and duration.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "ir/module.h"

namespace lanework::ir {

/// The dump of one compilation. Several threads may add to it. Throws an Error if a file cannot be written.
class Dump {
 public:
  using Clock = std::chrono::steady_clock;

  static bool is_asked_for();

  /// Makes the folder, and saves the module as it is.
  explicit Dump(const Module& module);

  /// Records the time of a pass that has just ended, and saves the module if its text has changed.
  void add_pass(std::string_view name, const Module& module, Clock::time_point start);
  /// Writes a file, and returns its name: `name` prefixed with a sequence number.
  std::string save(std::string_view name, std::string_view text);
  void add_time(std::string_view step, Clock::duration time, std::string_view file);

 private:
  std::filesystem::path folder_;
  std::mutex mutex_;
  uint32_t files_ = 0;
  std::string last_module_;  ///< Only the thread that runs the passes uses it.
};

/// Calls `compile`, which runs an external compiler on the text generated from a module. If dumping is on,
/// the text is saved first, in case the compiler crashes.
template <typename Compile>
auto compile_dumped(const Module& module, std::string_view file, std::string_view text,
                    std::string_view compiler, Compile compile) {
  if (!module.dump) return compile();
  const std::string saved = module.dump->save(file, text);
  const Dump::Clock::time_point start = Dump::Clock::now();
  auto compiled = compile();
  module.dump->add_time(compiler, Dump::Clock::now() - start, saved);
  return compiled;
}

}  // namespace lanework::ir
