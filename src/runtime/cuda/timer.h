#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "runtime/cuda/driver.h"

namespace lanework::cuda {

/// Times work on this thread's stream by the GPU's clock.
///
/// An idle GPU would stamp the start at once and then wait for the host to launch the work, which takes
/// longer than many kernels do. So a *gate*, a tiny kernel, holds the stream until all of it is queued.
class Timer {
 public:
  /// CUDA C++ that defines the gate, and its name.
  static const std::string_view kGateSource;
  static constexpr const char* kGateName = "lanework_gate";

  /// Needs a current context, and lives as long as that.
  explicit Timer(const Driver& driver);

  void start(Function gate);
  void stop();

  /// Whether the GPU has come to the stop. Throws if the work failed.
  bool ended() const;
  double milliseconds() const;

 private:
  const Driver& driver_;
  Event start_ = nullptr;
  Event stop_ = nullptr;
  std::atomic<uint32_t>* stops_ = nullptr;  ///< In host memory that the GPU can read.
};

}  // namespace lanework::cuda
