#pragma once

#include <stdexcept>
#include <string>

namespace lanework {

/// The only exception type that lanework throws. `what()` is a complete message for the user.
class __attribute__((visibility("default"))) Error : public std::runtime_error {
 public:
  enum class Kind {
    InvalidKernel,    ///< The source is invalid or exceeds a limit.
    Cancelled,        ///< The dispatch timed out or was cancelled.
    InvalidCall,      ///< An argument, a binding or a file is wrong.
    Unavailable,      ///< The machine lacks something: LLVM, a driver, memory.
    Internal,         ///< A bug in lanework.
    FailedAssertion,  ///< An `assert` in a Tile IR kernel did not hold.
  };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  Kind kind() const noexcept { return kind_; }

 private:
  Kind kind_;
};

}  // namespace lanework
