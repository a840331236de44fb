// LANEWORK_DUMP_IR: a folder for each compilation, with what each step made and how long it took.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "ir/module.h"

namespace lanework::ir {

/// Several threads may add to one. A file that cannot be written is an Error.
class Dump {
 public:
  using Clock = std::chrono::steady_clock;

  static bool is_asked_for();

  /// Makes the folder, and saves the module as it is.
  explicit Dump(const Module& module);

  /// Notes a pass that has just ended, and saves the module unless it prints as the last one did.
  void add_pass(std::string_view name, const Module& module, Clock::time_point start);
  /// Gives the file's name, which starts with its number.
  std::string save(std::string_view name, std::string_view text);
  void add_time(std::string_view step, Clock::duration time, std::string_view file);

 private:
  std::filesystem::path folder_;
  std::mutex mutex_;
  uint32_t files_ = 0;
  std::string last_module_;  ///< Only the thread that runs the passes uses it.
};

/// Has an outside compiler work on the text that was made from a module. A dump gets the text first, in case
/// the compiler crashes.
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
