#include "base/error.h"

#include <fmt/format.h>

namespace lanework {

void internal_error(std::string_view what, const char* file, int line) {
  const std::string_view path = file;
  throw Error(Error::Kind::Internal, fmt::format("internal error: {} ({}:{}); this is a bug in lanework",
                                                 what, path.substr(path.rfind('/') + 1), line));
}

}  // namespace lanework
