#include "support/workers.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>
#include <thread>

#include "support/run.h"

namespace lanework::test {
namespace {

constexpr unsigned kSecondsForOneCheck = 120;

[[noreturn]] void throw_errno(const char* call) {
  throw std::system_error(errno, std::generic_category(), call);
}

/// Zeroed memory that forked processes share.
template <typename T>
class SharedArray {
 public:
  explicit SharedArray(size_t count) : bytes_(std::max<size_t>(count, 1) * sizeof(T)) {
    void* address = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (address == MAP_FAILED) throw_errno("mmap");
    items_ = static_cast<T*>(address);
  }
  ~SharedArray() { munmap(items_, bytes_); }
  SharedArray(const SharedArray&) = delete;
  SharedArray& operator=(const SharedArray&) = delete;

  T& operator[](size_t index) const { return items_[index]; }

 private:
  size_t bytes_;
  T* items_ = nullptr;
};

struct Slot {
  pid_t worker;  ///< The process that is running this check, or 0.
  std::array<char, 1020> verdict;

  void finish(const std::string& text) {
    text.copy(verdict.data(), verdict.size() - 1);
    worker = 0;
  }
};

std::string verdict_of(const Check& check, size_t index) {
  try {
    return check(index);
  } catch (const std::exception& error) {
    return error.what();
  }
}

std::string cause_of_death(int status) {
  if (!WIFSIGNALED(status)) return "exited with status " + std::to_string(WEXITSTATUS(status));
  return WTERMSIG(status) == SIGALRM ? "hung" : std::string("crashed: ") + strsignal(WTERMSIG(status));
}

class Workers {
 public:
  Workers(size_t count, const Check& check) : count_(count), check_(check), slots_(count) {}

  std::vector<std::string> run(size_t jobs) {
    for (size_t i = 0; i < std::min(jobs, count_); ++i) start_one();
    while (running_ > 0) wait_for_one();
    std::vector<std::string> verdicts;
    verdicts.reserve(count_);
    for (size_t i = 0; i < count_; ++i) verdicts.emplace_back(slots_[i].verdict.data());
    return verdicts;
  }

 private:
  void start_one() {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child < 0) throw_errno("fork");
    if (child == 0) work();
    ++running_;
  }

  [[noreturn]] void work() {
    for (size_t index = next_[0]++; index < count_; index = next_[0]++) {
      slots_[index].worker = getpid();
      alarm(kSecondsForOneCheck);
      slots_[index].finish(verdict_of(check_, index));
    }
    _exit(0);
  }

  void wait_for_one() {
    int status = 0;
    const pid_t child = wait(&status);
    if (child < 0) throw_errno("wait");
    --running_;
    for (size_t i = 0; i < count_; ++i) {
      if (slots_[i].worker == child) slots_[i].finish(cause_of_death(status));
    }
    if (next_[0] < count_) start_one();
  }

  size_t count_;
  const Check& check_;
  SharedArray<Slot> slots_;
  SharedArray<std::atomic<size_t>> next_{1};
  size_t running_ = 0;
};

}  // namespace

std::vector<std::string> check_in_workers(size_t count, unsigned jobs, const Check& check) {
  return Workers(count, check).run(jobs != 0 ? jobs : std::max(1U, std::thread::hardware_concurrency()));
}

std::string why_absent_in_workers(const std::string& device) {
  return check_in_workers(1, 1, [&](size_t) { return why_absent(device); })[0];
}

}  // namespace lanework::test
