#include "ir/dump.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "base/file.h"
#include "ir/printer.h"
#include "lanework/error.h"

namespace lanework::ir {
namespace {

namespace fs = std::filesystem;

const char* root() { return std::getenv("LANEWORK_DUMP_IR"); }

/// Creates the folder ENTRY-N for the first unused N. This is safe if other processes dump there too.
fs::path new_folder(std::string_view entry) try {
  constexpr size_t kLongestName = 100;
  std::string name(entry.substr(0, kLongestName));
  std::ranges::replace(name, '/', '_');
  fs::create_directories(root());
  for (uint32_t number = 1;; ++number) {
    fs::path folder = fs::absolute(root()) / fmt::format("{}-{}", name, number);
    if (fs::create_directory(folder)) return folder;
  }
} catch (const fs::filesystem_error& error) {
  throw Error(Error::Kind::InvalidCall, fmt::format("LANEWORK_DUMP_IR: cannot make the folder '{}': {}",
                                                    error.path1().string(), error.code().message()));
}

}  // namespace

bool Dump::is_asked_for() { return root() && *root() != '\0'; }

Dump::Dump(const Module& module) : folder_(new_folder(module.entry().name)), last_module_(print(module)) {
  save("input.ir", last_module_);
}

void Dump::add_pass(std::string_view name, const Module& module, Clock::time_point start) {
  const Clock::duration time = Clock::now() - start;
  std::string text = print(module);
  add_time(name, time, text == last_module_ ? "" : save(fmt::format("{}.ir", name), text));
  last_module_ = std::move(text);
}

std::string Dump::save(std::string_view name, std::string_view text) {
  const std::scoped_lock lock(mutex_);
  std::string numbered = fmt::format("{:03}-{}", files_++, name);
  AtomicFile file(folder_ / numbered);
  file.write(text);
  file.commit();
  return numbered;
}

void Dump::add_time(std::string_view step, Clock::duration time, std::string_view file) {
  const std::scoped_lock lock(mutex_);
  std::ofstream(folder_ / "times.tsv", std::ios::app)
      << fmt::format("{:.3f}\t{}\t{}\n", std::chrono::duration<double, std::milli>(time).count(), step, file);
}

}  // namespace lanework::ir
