// How the command line fails, and what it says.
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

/// Does some work, and says in front of any refusal what the work was about.
template <typename Work>
decltype(auto) concerning(const std::string& subject, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::InvalidCall) throw;
    refuse("{}: {}", subject, error.what());
  }
}

/// Prints an error, and gives the exit status that it calls for.
int report(const Error& error);

/// Refuses if standard output could not be written, as on a full disk.
void flush_output();

}  // namespace lanework::cli
