// conformance: runs the external test data, lists each failure with its reason, and prints a table.
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "conformance/scale.h"
#include "conformance/suites.h"
#include "support/export.h"
#include "support/judges.h"
#include "support/object.h"
#include "support/workers.h"

namespace lanework::conformance {
namespace {

class Report {
 public:
  void add(const Suite& suite, const std::string& device, const Tally& tally) {
    for (const Failure& failure : tally.failures) {
      fmt::print("FAIL {} {}{}\n     {}\n", suite.name, device.empty() ? "" : device + " ", failure.name,
                 failure.reason.substr(0, failure.reason.find('\n')));
    }
    failed_ |= !tally.failures.empty();
    const size_t passed = tally.run - tally.refused - tally.failures.size();
    if (tally.run == 0) return;
    // Rounded down, so that 100% means all.
    const size_t hundredths = passed * 10000 / tally.run;
    rows_ +=
        fmt::format("| {:<17} | {:<7} | {:>6} | {:>6} | {:>3}.{:02}% | {:>7} | {:>8} |\n", suite.name, device,
                    passed, tally.run, hundredths / 100, hundredths % 100, tally.refused, tally.left_out);
  }

  int finish() const {
    if (rows_.empty()) throw std::runtime_error("no case was chosen");
    fmt::print(
        "| suite             | device  | passed |     of |   share | refused | left out |\n"
        "|-------------------|---------|-------:|-------:|--------:|--------:|---------:|\n{}",
        rows_);
    return failed_ ? 1 : 0;
  }

 private:
  std::string rows_;
  bool failed_ = false;
};

bool is_target(const std::string& device) {
  return device == "sse2" || device == "avx2" || device == "avx512" || device == "aarch64";
}

bool is_judge(const std::string& device) {
  return device != "interp" && device != "cpu" && device != "cuda" && !is_target(device);
}

/// Returns the requested devices, and throws if one is absent. If none is requested, returns all that are
/// present.
std::vector<std::string> present_devices(const std::vector<std::string>& asked) {
  std::vector<std::string> present;
  for (const std::string& device :
       asked.empty() ? std::vector<std::string>{"interp", "cpu", "cuda", "wgsl", "hlsl", "dawn", "slang"}
                     : asked) {
    const std::string why = is_target(device)          ? test::why_objects_cannot_run(device)
                            : !is_judge(device)        ? test::why_absent_in_workers(device)
                            : test::reads_back(device) ? ""
                                                       : test::why_judge_is_absent(device);
    if (why.empty()) {
      present.push_back(device);
    } else if (asked.empty()) {
      fmt::print("skipping {}: {}\n", device, why);
    } else {
      throw std::runtime_error(why);
    }
  }
  return present;
}

int run(int argc, char** argv) {
  std::vector<std::string> names;
  std::vector<std::string> devices;
  Selection selection;
  CLI::App app("Runs the conformance data in shared/, or in $LANEWORK_SHARED.");
  app.add_option("--suite", names,
                 "valid, validation, compilation, execution, cases, "
                 "export-{valid,validation,execution,cases,hlsl} or object-{execution,cases,hlsl} [all]")
      ->delimiter(',');
  app.add_option("--device", devices,
                 "interp, cpu, cuda; for exports, wgsl, hlsl, dawn, slang [all of those that are present]; "
                 "for objects, sse2, avx2, avx512, aarch64")
      ->delimiter(',');
  app.add_option("--sample", selection.sample, "At most this many cases of each suite, evenly spread");
  app.add_option("--filter", selection.filter, "Only cases with this in their name");
  app.add_option("--jobs", selection.jobs, "Processes [one a core]");
  CLI11_PARSE(app, argc, argv);

  std::vector<Suite> suites;
  suites.reserve(names.size());
  for (const std::string& name : names) suites.push_back(suite_named(name));
  if (names.empty()) suites.assign(all_suites().begin(), all_suites().end());
  devices = present_devices(devices);

  // Measure this first, because the forked workers inherit this process's memory use.
  if (names.empty() && selection.filter.empty()) fmt::print("{}\n", measure_validation());

  Report report;
  for (const Suite& suite : suites) {
    if (!suite.is_present())
      throw std::runtime_error(fmt::format("shared/{} is absent; set LANEWORK_SHARED", suite.path));
    for (const std::string& device : suite.needs_device ? devices : std::vector<std::string>{""}) {
      if (!suite.needs_device ||
          (suite.is_of_exports() == is_judge(device) && suite.is_of_objects() == is_target(device)))
        report.add(suite, device, suite.run(device, selection));
    }
  }
  return report.finish();
}

}  // namespace
}  // namespace lanework::conformance

int main(int argc, char** argv) {
  try {
    return lanework::conformance::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "conformance: %s\n", error.what());
    return 2;
  }
}
