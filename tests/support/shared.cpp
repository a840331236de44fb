#include "support/shared.h"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace lanework::test {

std::optional<std::filesystem::path> find_shared(std::string_view relative) {
  namespace fs = std::filesystem;
  // The working directory serves a program that was built on another machine.
  std::vector<fs::path> roots{fs::path(LANEWORK_SOURCE_DIR) / "../shared", "../shared", "shared"};
  if (const char* chosen = std::getenv("LANEWORK_SHARED")) roots = {chosen};
  for (const fs::path& root : roots) {
    if (fs::exists(root / relative)) return root / relative;
  }
  return std::nullopt;
}

std::string read_text(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream text;
  text << file.rdbuf();
  return std::move(text).str();
}

}  // namespace lanework::test
