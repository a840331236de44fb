// Exit statuses and error reporting for the command line.
#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>

#include "host/refuse.h"

namespace lanework::cli {

constexpr int kFine = 0;
constexpr int kKernelAtFault = 1;
constexpr int kCallAtFault = 2;

using host::refuse;

/// Runs `work`, and prefixes `subject` to the message of any InvalidCall error.
template <typename Work>
decltype(auto) concerning(const std::string& subject, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::InvalidCall) throw;
    refuse("{}: {}", subject, error.what());
  }
}

/// Prints an error and returns the matching exit status.
int report(const Error& error);

/// Flushes standard output, and throws if it could not be written, as on a full disk.
void flush_output();

}  // namespace lanework::cli
