// The `check` and `trace` commands.
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/wording.h"
#include "check/baseline.h"
#include "cli/commands.h"
#include "cli/job.h"
#include "cli/report.h"

namespace lanework::cli {
namespace {

using Json = nlohmann::ordered_json;

/// Both commands run the kernel in their own way, so `--device` is validated but the device is not opened.
Job job_for(const Shader& shader) {
  const std::vector<std::string> devices = Device::names();
  if (const auto& name = shader.settings.device; name && std::ranges::find(devices, *name) == devices.end())
    refuse("unknown device '{}'; {}", *name, offer_choices(*name, devices, "devices"));
  const Device device("interp");
  Job job(shader, device, Kernel(device, shader.module, shader.kernel_options));
  job.load_buffers();
  return job;
}

/// One line on a terminal, which appears after a second and is wiped at the end.
class ProgressLine {
 public:
  explicit ProgressLine(Workgroups workgroups)
      : total_(uint64_t{workgroups.x} * workgroups.y * workgroups.z) {}
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (width_ != 0) std::fprintf(stderr, "\r%*s\r", static_cast<int>(width_), "");
  }

  void show(uint64_t done) {
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    if (seconds < 1 || isatty(STDERR_FILENO) == 0) return;
    const double part = static_cast<double>(done) / static_cast<double>(total_);
    std::string text = fmt::format("checking: {} of {} ({}%), {:.0f} s", done, counted(total_, "workgroup"),
                                   static_cast<int>(100 * part), seconds);
    if (done != 0) text += fmt::format("; about {:.0f} s to go", seconds / part - seconds);
    width_ = std::max(width_, text.size());
    fmt::print(stderr, "\r{:<{}}", text, width_);
  }

 private:
  uint64_t total_;
  size_t width_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

Json to_json(const Finding::Event& event) {
  Json path = Json::array();
  for (const auto& [function, file, line] : event.path)
    path.push_back({{"function", function}, {"file", file}, {"line", line}});
  return {{"action", event.action},
          {"file", event.file},
          {"line", event.line},
          {"column", event.column},
          {"element", event.element},
          {"invocation", event.invocation},
          {"local_invocation", event.local_invocation},
          {"workgroup", event.workgroup},
          {"path", path}};
}

Json to_json(const Finding& finding) {
  Json json{{"kind", finding.kind},
            {"severity", finding.is_error ? "error" : "warning"},
            {"file", finding.file},
            {"line", finding.line},
            {"column", finding.column},
            {"message", finding.message},
            {"hint", finding.hint},
            {"variable", finding.variable},
            {"element", finding.element},
            {"count", finding.count},
            {"invocations", finding.invocations},
            {"events", Json::array()}};
  for (const Finding::Event& event : finding.events) json["events"].push_back(to_json(event));
  if (finding.kind == "race") json["same_value"] = finding.same_value;
  if (finding.is_count_partial) json["is_count_partial"] = true;
  if (finding.index) json["index"] = *finding.index;
  if (finding.length) json["length"] = *finding.length;
  json["text"] = finding.text;
  return json;
}

void print_json(const CheckReport& report, const Shader& shader) {
  Json json{{"file", shader.module.name()}, {"entry", shader.entry().name},
            {"findings", Json::array()},    {"omitted", report.omitted},
            {"finished", report.finished},  {"workgroups", report.workgroups}};
  for (const Finding& finding : report.findings) json["findings"].push_back(to_json(finding));
  json["accepted"] = report.accepted.size();
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_text(const CheckReport& report, const Shader& shader) {
  for (const Finding& finding : report.findings) fmt::print("{}\n\n", finding.text);
  const auto errors = static_cast<size_t>(std::ranges::count(report.findings, true, &Finding::is_error));
  const std::string counts =
      report.findings.empty()
          ? "no findings"
          : counted(errors, "error") + " and " + counted(report.findings.size() - errors, "warning");
  fmt::print("{}: {} {}{}{}\n", shader.module.name(), counts,
             report.finished ? "in " + counted(report.workgroups, "workgroup") : "so far",
             report.omitted == 0 ? "" : fmt::format("; {} more not shown", report.omitted),
             report.accepted.empty() ? "" : fmt::format("; {} accepted", report.accepted.size()));
}

}  // namespace

int check(const Options& options) {
  const Shader shader(options);
  if (options.json && !shader.settings.prints.empty())
    refuse("--json and --print would share standard output; use --save");
  for (const auto& output : {options.write_baseline, options.sarif}) {
    if (output) AtomicFile::check(*output);
  }
  for (const auto& other : {std::optional(options.file), options.baseline, options.write_baseline}) {
    if (options.sarif && other && are_one_file(*options.sarif, *other))
      refuse("--sarif would overwrite '{}'", *other);
  }
  if (options.write_baseline) check::Baseline::read_or_start(*options.write_baseline);
  const Job job = job_for(shader);
  const CheckReport report = [&] {
    ProgressLine progress(job.workgroups());
    return job.check({.progress = [&](uint64_t done) { progress.show(done); },
                      .schedules = options.schedules.value_or(0),
                      .baseline = options.baseline});
  }();
  options.json ? print_json(report, shader) : print_text(report, shader);
  if (!report.finished) {
    throw Error(Error::Kind::Cancelled, fmt::format("'{}' timed out after {} s, so there may be more to find",
                                                    shader.entry().name, *shader.settings.timeout));
  }
  job.write_outputs();
  const CheckLog log;
  log.add(report);
  if (options.write_baseline) log.write_baseline(*options.write_baseline);
  if (options.sarif) log.write_sarif(*options.sarif);
  return report.has_errors() && !options.write_baseline ? kKernelAtFault : kFine;
}

void trace(const Options& options) {
  const Shader shader(options);
  const Job job = job_for(shader);
  const TraceOptions asked{.invocation = options.invocation,
                           .line = options.line.value_or(0),
                           .runs_whole_dispatch = job.has_outputs(),
                           .timeout = job.timeout()};
  bool has_printed = false;
  job.kernel().trace(job.workgroups(), job.arguments(), asked, [&](const TraceLine& line) {
    fmt::print("{}\n", line.text);
    has_printed = true;
  });
  if (options.line && !has_printed)
    fmt::print(stderr, "lanework: note: the invocation runs no statement that starts on line {}\n",
               *options.line);
  job.write_outputs();
}

}  // namespace lanework::cli
