// Decides which kernels start as a draft: a general version that LLVM does not optimise.
#pragma once

#include <array>
#include <chrono>
#include <mutex>

namespace lanework::cpu {

/// May be used from several threads at once.
class Drafting {
 public:
  /// Reads LANEWORK_DRAFT. Throws an Error for a wrong value.
  Drafting();

  void allow_in_bursts() { is_allowed_ = true; }
  /// Counts a kernel that the cache lacks, and returns whether it is to be drafted.
  bool takes_next();

 private:
  using Clock = std::chrono::steady_clock;
  enum class When : uint8_t { Never, InBursts, Always };

  When when_ = When::InBursts;
  bool is_allowed_ = false;
  std::mutex mutex_;
  std::array<Clock::time_point, 2> latest_{};
};

}  // namespace lanework::cpu
