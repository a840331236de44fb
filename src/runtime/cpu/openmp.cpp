#include "runtime/cpu/openmp.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <sstream>
#include <string>

namespace lanework::cpu {
namespace {

using Clock = std::chrono::steady_clock;

/// A library may be loaded at any time, but looking for it takes microseconds.
constexpr std::chrono::milliseconds kBetweenSearches{20};

/// GCC's interface, which LLVM's and Intel's runtimes have too.
struct Runtime {
  void (*parallel)(void (*body)(void*), void* data, unsigned threads, unsigned flags) = nullptr;
  int (*thread_number)() = nullptr;
  int (*most_threads)() = nullptr;
  int (*processors)() = nullptr;
  int (*pause)(int kind) = nullptr;
};

// Only the main thread uses these, but for the handlers of a fork.
Runtime runtime;
int processors = 0;
bool is_usable = false;
bool is_forked = false;

bool is_main_thread() {
  thread_local const bool kIsMain = gettid() == getpid();
  return kIsMain;
}

/// A fork may have come before this library did. Its child would wait for ever for the parent's team.
bool was_forked_unseen() {
  constexpr int kFieldsBeforeFlags = 6;
  constexpr uint64_t kForkedWithoutExec = 0x40;
  std::string status;
  std::getline(std::ifstream("/proc/self/stat"), status);
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  std::string skipped;
  for (int i = 0; i < kFieldsBeforeFlags; ++i) fields >> skipped;
  uint64_t flags = 0;
  return !(fields >> flags) || (flags & kForkedWithoutExec) != 0;
}

void search() {
  static Clock::time_point next;
  if (Clock::now() < next) return;
  next = Clock::now() + kBetweenSearches;
  const auto find = [](auto& function, const char* name) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(RTLD_DEFAULT, name));
    return function != nullptr;
  };
  if (!find(runtime.parallel, "GOMP_parallel") || !find(runtime.thread_number, "omp_get_thread_num") ||
      !find(runtime.most_threads, "omp_get_max_threads") || !find(runtime.processors, "omp_get_num_procs") ||
      !find(runtime.pause, "omp_pause_resource_all")) {
    return;
  }
  processors = runtime.processors();
  is_forked = was_forked_unseen();
  is_usable = !is_forked;
  // We may be the first to start the team, which must not then hang a child's own use of OpenMP.
  const auto end_team = [] {
    constexpr int kSoft = 1;
    if (is_main_thread() && is_usable) runtime.pause(kSoft);
  };
  pthread_atfork(end_team, nullptr, [] { is_usable = false, is_forked = true; });
}

}  // namespace

uint32_t openmp_team_size() {
  if (!is_main_thread() || is_forked) return 0;
  if (!is_usable) search();
  return is_usable ? std::max(std::min(runtime.most_threads(), processors), 0) : 0;
}

// The whole team takes part, since the runtime would end the threads that are left out.
void run_on_openmp(uint32_t threads, const Task& task) {
  auto body = [&] {
    if (const auto number = static_cast<uint32_t>(runtime.thread_number()); number < threads) task(number);
  };
  runtime.parallel([](void* data) { (*static_cast<decltype(body)*>(data))(); }, &body, 0, 0);
}

}  // namespace lanework::cpu
