#include "runtime/profile.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ostream.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <iomanip>
#include <map>
#include <mutex>

#include "base/file.h"
#include "base/wording.h"
#include "lanework/error.h"

namespace lanework::runtime {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr size_t kLongestLabel = 80;
constexpr size_t kMostEvents = 1 << 20;

struct Shader {
  std::string label;
  uint64_t calls = 0;
  uint32_t compilations = 0;
  double run_ms = 0;
  double compile_ms = 0;
};

/// A dispatch, or if it has no workgroups, a compilation.
struct Event {
  Shader* shader;
  Clock::time_point start;
  std::array<uint32_t, 3> workgroups{};
  double ms = Milliseconds(Clock::now() - start).count();
  pid_t thread = gettid();

  bool is_dispatch() const { return workgroups[0] != 0; }
};

class Profile {
 public:
  /// With no path, it prints a table.
  explicit Profile(std::string path) : path_(std::move(path)) {}

  /// Shaders that share a label are numbered.
  Shader& shader_of(const ir::Module& kernel) {
    const std::string label = label_of(kernel);
    const std::scoped_lock lock(mutex_);
    auto& alike = shaders_[label];
    const auto [found, is_new] = alike.try_emplace(std::hash<std::string_view>()(kernel.source->text()));
    if (is_new) found->second.label = alike.size() == 1 ? label : fmt::format("{} #{}", label, alike.size());
    return found->second;
  }

  void add(const Event& event, double stalled_ms = 0) {
    const std::scoped_lock lock(mutex_);
    if (event.is_dispatch()) {
      ++event.shader->calls;
      event.shader->run_ms += event.ms - stalled_ms;
    } else {
      ++event.shader->compilations;
      event.shader->compile_ms += event.ms;
    }
    if (!path_.empty() && ++event_count_ <= kMostEvents) events_.push_back(event);
  }

  void finish() try {
    if (getpid() != process_) return;
    const std::scoped_lock lock(mutex_);
    path_.empty() ? print_table() : write_trace();
  } catch (const std::exception& error) {
    fmt::print(stderr, "lanework: the profile is lost: {}\n", error.what());
  }

 private:
  void print_table() const {
    std::vector<Shader> rows;
    for (const auto& [label, alike] : shaders_) {
      for (const auto& [hash, shader] : alike) rows.push_back(shader);
    }
    std::ranges::stable_sort(rows, std::greater(), &Shader::run_ms);
    Shader total{"total"};
    for (const Shader& row : rows) {
      total = {total.label, total.calls + row.calls, total.compilations + row.compilations,
               total.run_ms + row.run_ms, total.compile_ms + row.compile_ms};
    }
    rows.push_back(total);
    fmt::print(stderr, "{:>9}{:>11}{:>12}{:>10}{:>12}  shader\n", "calls", "run, ms", "µs a call", "compiles",
               "their ms");
    for (const auto& [label, calls, compilations, run_ms, compile_ms] : rows) {
      fmt::print(stderr, "{:>9}{:>11.2f}{:>12.1f}{:>10}{:>12.1f}  {}\n", calls, run_ms,
                 run_ms * 1e3 / static_cast<double>(std::max<uint64_t>(calls, 1)), compilations, compile_ms,
                 label);
    }
  }

  void write_trace() const {
    AtomicFile file(path_);
    std::string text = R"({"traceEvents":[)";
    for (const Event& event : events_) {
      // A label has no control characters, so `quoted` escapes all that JSON requires.
      text += fmt::format(
          R"({}{{"name":{},"cat":"{}","ph":"X","ts":{:.3f},"dur":{:.3f},"pid":{},"tid":{})",
          &event == events_.data() ? "\n" : ",\n", fmt::streamed(std::quoted(event.shader->label)),
          event.is_dispatch() ? "dispatch" : "compile", Milliseconds(event.start - start_).count() * 1e3,
          event.ms * 1e3, process_, event.thread);
      text += event.is_dispatch() ? fmt::format(R"(,"args":{{"workgroups":{}}}}})", event.workgroups) : "}";
    }
    file.write(text + "\n]}\n");
    file.commit();
    if (event_count_ > kMostEvents)
      fmt::print(stderr, "lanework: '{}' has only the first {} of {} events\n", path_, kMostEvents,
                 event_count_);
  }

  const std::string path_;
  const pid_t process_ = getpid();
  const Clock::time_point start_ = Clock::now();
  std::mutex mutex_;
  std::map<std::string, std::map<size_t, Shader>> shaders_;
  std::vector<Event> events_;
  uint64_t event_count_ = 0;
};

/// It is never destroyed, since other threads may still dispatch while the process exits.
std::atomic<Profile*> profile = nullptr;

class ProfiledExecutable : public Executable {
 public:
  ProfiledExecutable(std::unique_ptr<Executable> inner, Backend& backend, Shader& shader)
      : inner_(std::move(inner)), backend_(backend), shader_(shader) {}

  Outcome run(const Dispatch& dispatch) const override {
    if (dispatch.stream) backend_.finish(dispatch.stream);
    const Clock::time_point start = Clock::now();
    Outcome outcome = inner_->run(dispatch);
    if (dispatch.stream) backend_.finish(dispatch.stream);
    profile.load()->add({&shader_, start, dispatch.workgroups}, outcome.stalled_ms);
    return outcome;
  }

 private:
  std::unique_ptr<Executable> inner_;
  Backend& backend_;
  Shader& shader_;
};

}  // namespace

void start_profile() {
  const char* given = std::getenv("LANEWORK_PROFILE");
  const std::string value = given ? given : "";
  if (value.empty() || value == "0" || profile) return;
  if (value != "1" && extension_of(value) != ".json") {
    throw Error(
        Error::Kind::InvalidCall,
        fmt::format("LANEWORK_PROFILE must be '0', '1' or the name of a .json file, not '{}'", value));
  }
  try {
    if (value != "1") AtomicFile::check(value);
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("LANEWORK_PROFILE: {}", error.what()));
  }
  static std::once_flag once;
  std::call_once(once, [&] {
    profile = new Profile(value == "1" ? "" : std::filesystem::absolute(value));
    std::atexit([] { profile.load()->finish(); });
  });
}

std::string label_of(const ir::Module& kernel) {
  const std::string_view entry = kernel.entry().name;
  return printable(kernel.source->name() + (entry == "main" ? "" : fmt::format(": {}", entry)),
                   kLongestLabel);
}

std::unique_ptr<Executable> compile_profiled(Backend& backend, ir::Module kernel,
                                             const ir::CompileOptions& options, const ArtifactCache& cache) {
  if (!profile) return backend.compile(std::move(kernel), options, cache);
  Shader& shader = profile.load()->shader_of(kernel);
  const auto timed_cache = [cache, &shader](std::string_view target,
                                            const std::function<std::string()>& build) {
    return cache(target, [&] {
      const Clock::time_point start = Clock::now();
      std::string built = build();
      if (!built.empty()) profile.load()->add({&shader, start});
      return built;
    });
  };
  return std::make_unique<ProfiledExecutable>(backend.compile(std::move(kernel), options, timed_cache),
                                              backend, shader);
}

void name_code(std::span<const std::byte> code, std::string_view name) {
  // `perf` sets this for the program that it starts.
  if (!profile && !std::getenv("PERF_BUILDID_DIR")) return;
  const int file =
      open(fmt::format("/tmp/perf-{}.map", getpid()).c_str(),
           O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return;
  const std::string line =
      fmt::format("{:x} {:x} {}\n", reinterpret_cast<uintptr_t>(code.data()), code.size(), name);
  std::ignore = write(file, line.data(), line.size());
  close(file);
}

}  // namespace lanework::runtime
