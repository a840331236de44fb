#include "runtime/deadline.h"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace lanework::runtime {

using Clock = std::chrono::steady_clock;

class Timer {
 public:
  /// Never destroyed, since its thread never ends. The child of a fork has no such thread, and gets a new
  /// timer.
  static Timer& shared() {
    static Timer* timer = [] {
      pthread_atfork(nullptr, nullptr, [] { timer = new Timer; });
      return new Timer;
    }();
    return *timer;
  }

  void add(Deadline* deadline) {
    const std::lock_guard lock(mutex_);
    if (!thread_.joinable()) thread_ = std::thread([this] { watch(); });
    deadlines_.push_back(deadline);
    // Wake the thread only for an earlier deadline, so repeated dispatches with one timeout wake it once.
    if (deadline->time_ < next_) {
      next_ = deadline->time_;
      changed_.notify_one();
    }
  }

  void remove(Deadline* deadline) {
    const std::lock_guard lock(mutex_);
    std::erase(deadlines_, deadline);
  }

 private:
  static constexpr Clock::time_point kNever = Clock::time_point::max();

  void watch() {
    std::unique_lock lock(mutex_);
    while (true) {
      const Clock::time_point now = Clock::now();
      Clock::time_point next = kNever;
      for (Deadline* deadline : deadlines_) {
        if (deadline->time_ <= now) {
          deadline->flag_ = true;
        } else {
          next = std::min(next, deadline->time_);
        }
      }
      next_ = next;
      if (next == kNever) {
        changed_.wait(lock);
      } else {
        changed_.wait_until(lock, next);
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Deadline*> deadlines_;
  Clock::time_point next_ = kNever;
  std::thread thread_;
};

namespace {

Clock::time_point time_after(std::chrono::duration<double> timeout) {
  // The clock overflows at 292 years.
  constexpr std::chrono::duration<double> kLongest = std::chrono::years(100);
  return Clock::now() + std::chrono::ceil<Clock::duration>(std::min(timeout, kLongest));
}

}  // namespace

Deadline::Deadline(std::chrono::duration<double> timeout, std::atomic<bool>& flag)
    : timer_(Timer::shared()), time_(time_after(timeout)), flag_(flag) {
  timer_.add(this);
}

Deadline::~Deadline() { timer_.remove(this); }

}  // namespace lanework::runtime
