#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "runtime/cuda/driver.h"

namespace lanework::cuda {

/// Times work on this thread's stream by the GPU's clock.
///
/// An idle GPU would record the start event at once and then wait for the host to launch the work, which
/// takes longer than many kernels run. So a *gate*, a tiny kernel that spin-waits, blocks the stream until
/// all of the work is queued.
class Timer {
 public:
  /// The gate kernel's CUDA C++ source, and its name.
  static const std::string_view kGateSource;
  static constexpr const char* kGateName = "lanework_gate";

  /// Needs a current context. The timer's GPU resources live as long as that context.
  explicit Timer(const Driver& driver);

  void start(Function gate);
  void stop();

  /// Whether the GPU has reached the stop event. Throws if the work failed.
  bool ended() const;
  double milliseconds() const;

 private:
  const Driver& driver_;
  Event start_ = nullptr;
  Event stop_ = nullptr;
  std::atomic<uint32_t>* stops_ = nullptr;  ///< In host memory that the GPU can read.
};

}  // namespace lanework::cuda
