// random_programs: compares a device with the interpreter on generated programs.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "random/compare.h"
#include "random/generate.h"
#include "random/hlsl.h"
#include "random/loops.h"
#include "random/scalars.h"
#include "random/screening.h"
#include "support/shared.h"
#include "support/workers.h"

namespace lanework::random {
namespace {

struct Options {
  std::string device = "cpu";
  std::string export_to;
  std::vector<std::string> instruction_sets;
  std::vector<uint32_t> lanes;
  uint64_t first_seed = 0;
  uint64_t count = 100;
  unsigned jobs = 0;
  unsigned most_failures = 5;
  bool typical = false;
  bool tame = false;
  bool loops = false;
  bool hlsl = false;
  bool scalars = false;
  bool check = false;
  bool screen = false;
  bool print = false;
  bool shrink = false;
  std::string save;
  std::vector<std::string> files;

  Text draft(uint64_t seed) const {
    if (scalars) return generate_scalars(seed, export_to != "wgsl");
    if (hlsl) return generate_hlsl(seed);
    if (loops) return generate_loops(seed);
    return typical ? generate_typical(seed) : generate(seed, {.wild_indices = !tame});
  }

  std::vector<Subject> subjects() const {
    if (!export_to.empty()) return {{.device = "interp", .export_to = export_to}};
    if (device != "cpu" || (lanes.empty() && instruction_sets.empty())) return subjects_of(device);
    std::vector<Subject> chosen;
    for (const std::string& set : instruction_sets.empty() ? test::instruction_sets() : instruction_sets) {
      for (const uint32_t width : lanes.empty() ? std::vector{0U} : lanes)
        chosen.push_back({"cpu:" + set, width});
    }
    return chosen;
  }

  std::string verdict_on(const std::string& source, const std::vector<Subject>& on) const {
    if (screen) return missed_by_screen(source);
    return check ? first_error(source) : compare(source, on);
  }
};

std::string compare_apart(const Options& options, const std::string& source,
                          const std::vector<Subject>& subjects) {
  return test::check_in_workers(1, 1, [&](size_t) { return options.verdict_on(source, subjects); })[0];
}

/// Strips from a verdict the details that change as a program shrinks. The shrinker compares these kinds, so
/// that it does not drift to a different bug.
std::string kind_of(const std::string& verdict) {
  if (verdict.find(" differs in ") != std::string::npos) return "differs";
  if (verdict.find(" wrote ") != std::string::npos) return "strays";
  std::string kind = verdict.substr(0, verdict.find('\n'));
  std::erase_if(kind, [](char c) { return c >= '0' && c <= '9'; });
  return kind;
}

void report(const Options& options, uint64_t seed, std::string verdict) {
  Text draft = options.draft(seed);
  if (options.shrink) {
    std::vector<Subject> subjects = options.subjects();
    const auto culprit =
        std::ranges::find_if(subjects, [&](const Subject& s) { return verdict.starts_with(describe(s)); });
    if (culprit != subjects.end()) subjects = {Subject(*culprit)};
    const std::string kind = kind_of(verdict);
    draft = shrink(draft, [&](const std::string& source) {
      const std::string found = compare_apart(options, source, subjects);
      if (kind_of(found) != kind) return false;
      verdict = found;
      return true;
    });
  }
  fmt::print("seed {}: {}\n", seed, verdict);
  if (options.save.empty()) return fmt::print("{}\n", render(draft));
  std::filesystem::create_directories(options.save);
  std::ofstream(fmt::format("{}/{}_{}.{}", options.save, options.device, seed,
                            options.hlsl || options.scalars ? "hlsl" : "wgsl"))
      << "// " << verdict.substr(0, verdict.find('\n')) << '\n'
      << render(draft);
}

int check_seeds(const Options& options) {
  constexpr uint64_t kBatch = 200;
  uint64_t checked = 0;
  uint64_t failures = 0;
  while (checked < options.count && failures < options.most_failures) {
    const uint64_t first = options.first_seed + checked;
    const std::vector<std::string> verdicts = test::check_in_workers(
        std::min(kBatch, options.count - checked), options.jobs,
        [&](size_t i) { return options.verdict_on(render(options.draft(first + i)), options.subjects()); });
    for (size_t i = 0; i < verdicts.size(); ++i) {
      if (verdicts[i].empty()) continue;
      if (++failures <= options.most_failures) {
        report(options, first + i, verdicts[i]);
      } else {
        fmt::print("seed {}: {}\n", first + i, verdicts[i].substr(0, verdicts[i].find('\n')));
      }
    }
    checked += verdicts.size();
    if (checked < options.count) fmt::print(stderr, "{} checked, {} failed\n", checked, failures);
  }
  fmt::print("{} of {} programs {}\n", checked - failures, checked,
             options.screen               ? "are screened rightly"
             : options.check              ? "pass the checker"
             : !options.export_to.empty() ? "agree with their exports"
                                          : "agree on " + options.device + " and interp");
  return failures == 0 ? 0 : 1;
}

int check_files(const Options& options) {
  bool failed = false;
  for (const std::string& file : options.files) {
    const std::string verdict = compare_apart(options, test::read_text(file), options.subjects());
    fmt::print("{}: {}\n", file, verdict.empty() ? "agrees" : verdict);
    failed |= !verdict.empty();
  }
  return failed ? 1 : 0;
}

int run(int argc, char** argv) {
  setenv("LANEWORK_POISON", "1", 1);
  setenv("LANEWORK_VERIFY_IR", "1", 1);
  Options options;
  CLI::App app("Compares a device with the interpreter on random programs.");
  app.add_option("files", options.files, "Saved programs to run instead")->check(CLI::ExistingFile);
  app.add_option("--device", options.device, "cpu, cuda or interp")->capture_default_str();
  app.add_option("--isa", options.instruction_sets, "Instruction sets on cpu [all that the host has]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(test::instruction_sets()));
  app.add_option("--lanes", options.lanes, "Gang widths on cpu, 0 being its own choice")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--first-seed", options.first_seed)->capture_default_str();
  app.add_option("--count", options.count)->capture_default_str();
  app.add_option("--jobs", options.jobs, "Processes [one a core]");
  app.add_option("--most-failures", options.most_failures, "How many to show before stopping")
      ->capture_default_str()
      ->check(CLI::PositiveNumber);
  CLI::Option* typical =
      app.add_flag("--typical", options.typical, "Small programs that are shaped like real kernels");
  app.add_flag("--tame", options.tame, "Keep every index in bounds")->excludes(typical);
  app.add_flag("--loops", options.loops, "Small programs of guards and long counted loops")
      ->excludes(typical, "--tame");
  app.add_flag("--hlsl", options.hlsl, "Small HLSL programs whose threads skip barriers")
      ->excludes(typical, "--tame", "--loops");
  app.add_flag("--scalars", options.scalars, "Small HLSL programs that mix scalars of 16 to 64 bits")
      ->excludes(typical, "--tame", "--loops", "--hlsl");
  app.add_flag("--check", options.check, "Fail on an error of the checker instead");
  app.add_flag("--screen", options.screen, "Compare the checker's screen with the interpreter instead");
  app.add_option("--export", options.export_to, "Run the program's export on the interpreter instead")
      ->check(CLI::IsMember({"wgsl", "hlsl"}));
  app.add_flag("--print", options.print, "Print the first seed's program and stop");
  app.add_flag("--shrink", options.shrink, "Make failing programs small");
  app.add_option("--save", options.save, "Write failing programs to this folder rather than print them");
  CLI11_PARSE(app, argc, argv);

  if (options.print) {
    fmt::print("{}", render(options.draft(options.first_seed)));
    return 0;
  }
  if (const std::string why = test::why_absent_in_workers(options.device); !why.empty())
    throw std::runtime_error(why);
  return options.files.empty() ? check_seeds(options) : check_files(options);
}

}  // namespace
}  // namespace lanework::random

int main(int argc, char** argv) {
  try {
    return lanework::random::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "random_programs: %s\n", error.what());
    return 2;
  }
}
