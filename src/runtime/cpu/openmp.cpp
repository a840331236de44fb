#include "runtime/cpu/openmp.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>

namespace lanework::cpu {
namespace {

using Clock = std::chrono::steady_clock;

/// OpenMP may be loaded at any time, but a search for it takes microseconds, so searches are rate-limited.
constexpr std::chrono::milliseconds kBetweenSearches{20};

/// The libgomp interface, which LLVM's and Intel's runtimes implement too.
struct Runtime {
  void (*parallel)(void (*body)(void*), void* data, unsigned threads, unsigned flags) = nullptr;
  int (*thread_number)() = nullptr;
  int (*most_threads)() = nullptr;
  int (*processors)() = nullptr;
  int (*pause)(int kind) = nullptr;
};

// Only the main thread and the fork handlers use these.
Runtime runtime;
int processors = 0;
bool is_usable = false;
bool is_forked = false;

bool is_main_thread() {
  thread_local const bool kIsMain = gettid() == getpid();
  return kIsMain;
}

/// Whether this process is the child of a fork without exec, which may predate our fork handlers. Such a
/// child would wait for ever for its parent's OpenMP team.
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

template <typename Function>
bool find(Function*& function, const char* name, void* library = RTLD_DEFAULT) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

/// Returns the paths of the loaded OpenMP runtimes. A Python wheel may bundle a renamed copy and load it with
/// local visibility.
std::vector<std::string> loaded_runtimes() {
  std::vector<std::string> paths;
  const auto visit = [](dl_phdr_info* object, size_t, void* found) {
    const std::string_view path = object->dlpi_name;
    for (const char* name : {"/libgomp", "/libomp", "/libiomp"}) {
      if (path.find(name) != std::string_view::npos) static_cast<decltype(&paths)>(found)->emplace_back(path);
    }
    return 0;
  };
  dl_iterate_phdr(visit, &paths);
  return paths;
}

void add_places(void* library, std::vector<int>& numbers) {
  int (*count_places)() = nullptr;
  int (*size_of_place)(int place) = nullptr;
  void (*list_place)(int place, int* numbers) = nullptr;
  if (!find(count_places, "omp_get_num_places", library) ||
      !find(size_of_place, "omp_get_place_num_procs", library) ||
      !find(list_place, "omp_get_place_proc_ids", library)) {
    return;
  }
  for (int place = 0; place < count_places(); ++place) {
    const size_t before = numbers.size();
    numbers.resize(before + size_of_place(place));
    list_place(place, numbers.data() + before);
  }
}

void search() {
  static Clock::time_point next;
  if (Clock::now() < next) return;
  next = Clock::now() + kBetweenSearches;
  if (!find(runtime.parallel, "GOMP_parallel") || !find(runtime.thread_number, "omp_get_thread_num") ||
      !find(runtime.most_threads, "omp_get_max_threads") || !find(runtime.processors, "omp_get_num_procs") ||
      !find(runtime.pause, "omp_pause_resource_all")) {
    return;
  }
  processors = runtime.processors();
  is_forked = was_forked_unseen();
  is_usable = !is_forked;
  // End the team before a fork. We may be the first to start it, and it would hang a child that uses OpenMP.
  const auto end_team = [] {
    constexpr int kSoft = 1;
    if (is_main_thread() && is_usable) runtime.pause(kSoft);
  };
  pthread_atfork(end_team, nullptr, [] { is_usable = false, is_forked = true; });
}

}  // namespace

std::vector<int> openmp_processors() {
  std::vector<int> numbers;
  const auto binders = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
  if (std::ranges::none_of(binders, [](const char* name) { return std::getenv(name) != nullptr; }))
    return numbers;
  for (const std::string& path : loaded_runtimes()) {
    if (void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
      add_places(library, numbers);
      dlclose(library);
    }
  }
  return numbers;
}

uint32_t openmp_team_size() {
  if (!is_main_thread() || is_forked) return 0;
  if (!is_usable) search();
  return is_usable ? std::max(std::min(runtime.most_threads(), processors), 0) : 0;
}

// Start the whole team, since the runtime would terminate the threads that a smaller one leaves out.
void run_on_openmp(uint32_t threads, const Task& task) {
  auto body = [&] {
    if (const auto number = static_cast<uint32_t>(runtime.thread_number()); number < threads) task(number);
  };
  runtime.parallel([](void* data) { (*static_cast<decltype(body)*>(data))(); }, &body, 0, 0);
}

}  // namespace lanework::cpu
