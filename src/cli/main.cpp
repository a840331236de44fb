#include <algorithm>
#include <new>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/job.h"
#include "cli/report.h"

namespace lanework::cli {
namespace {

void run(const Options& options) {
  const Shader shader(options);
  const Device device(shader.settings.device.value_or("cpu"));
  Job job(shader, device, Kernel(device, shader.module, shader.kernel_options));
  job.load_buffers();
  job.dispatch();
  job.has_outputs() ? job.write_outputs() : job.summarise_written_buffers();
}

/// Validates every file, even after a failure, and returns the worst exit status.
int validate(const Options& options) {
  int status = kFine;
  for (const std::string& path : options.files) {
    try {
      load_module(path, options.settings);
      fmt::print("{}: valid\n", path);
    } catch (const Error& error) {
      status = std::max(status, report(error));
    }
  }
  return status;
}

void list_devices() {
  for (const std::string& name : Device::names()) {
    std::string description;
    try {
      description = Device(name).description();
    } catch (const Error& error) {
      description = fmt::format("absent: {}", error.what());
    }
    fmt::print("{:<7} {}\n", name, description);
  }
}

int execute(const Options& options) {
  switch (options.command) {
    case Command::Validate: return validate(options);
    case Command::Check: return check(options);
    case Command::Trace: trace(options); break;
    case Command::Run: run(options); break;
    case Command::Bench: bench(options); break;
    case Command::Reflect: reflect(options); break;
    case Command::Explain: explain(options); break;
    case Command::Compile: compile(options); break;
    case Command::Devices: list_devices(); break;
  }
  return kFine;
}

}  // namespace
}  // namespace lanework::cli

int main(int count, char** words) {
  using lanework::Error;
  namespace cli = lanework::cli;
  lanework::AtomicFile::clean_up_on_signals();
  try {
    const std::optional<cli::Options> options = cli::parse_command_line(count, words);
    const int status = options ? cli::execute(*options) : cli::kFine;
    cli::flush_output();
    return status;
  } catch (const Error& error) {
    return cli::report(error);
  } catch (const std::bad_alloc&) {
    return cli::report(Error(Error::Kind::Unavailable, "out of memory"));
  } catch (const std::exception& error) {
    return cli::report(Error(Error::Kind::Unavailable, error.what()));
  }
}
