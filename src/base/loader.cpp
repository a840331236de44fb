#include "base/loader.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cerrno>

#include "lanework/error.h"

namespace lanework {

std::string loader_failure(std::string_view what) {
  const bool is_forbidden = errno == EPERM;  // As on a file system that is mounted noexec.
  std::string reason = dlerror();
  for (const char* sign :
       {"failed to map segment", "cannot map zero-fill", "allocate memory", "out of memory"}) {
    if (is_forbidden || reason.find(sign) == std::string::npos) continue;
    throw Error(Error::Kind::Unavailable,
                fmt::format("out of memory while loading {}; is there a limit, such as ulimit -v? ({})", what,
                            reason));
  }
  return reason;
}

}  // namespace lanework
