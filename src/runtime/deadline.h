#pragma once

#include <atomic>
#include <chrono>

namespace lanework::runtime {

class Timer;

/// Raises a flag when its time is up, unless it is destroyed first. All deadlines share one thread.
class Deadline {
 public:
  Deadline(std::chrono::duration<double> timeout, std::atomic<bool>& flag);
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline();

 private:
  friend class Timer;
  Timer& timer_;
  std::chrono::steady_clock::time_point time_;
  std::atomic<bool>& flag_;
};

}  // namespace lanework::runtime
