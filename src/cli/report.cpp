#include "cli/report.h"

#include <cstdio>

namespace lanework::cli {

int report(const Error& error) {
  // Such a message begins with its source position, so it gets no prefix.
  const bool invalid = error.kind() == Error::Kind::InvalidKernel;
  std::fflush(stdout);
  std::fprintf(stderr, "%s%s\n", invalid ? "" : "lanework: error: ", error.what());
  const bool has_run = error.kind() == Error::Kind::Cancelled || error.kind() == Error::Kind::FailedAssertion;
  return invalid || has_run ? kKernelAtFault : kCallAtFault;
}

void flush_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) refuse("cannot write to standard output");
}

}  // namespace lanework::cli
