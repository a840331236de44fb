#include "webgpu/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/environment.h"
#include "check/watch.h"
#include "lanework/error.h"

namespace lanework::webgpu {
namespace {

[[noreturn]] void refuse(const std::string& message) { throw Error(Error::Kind::InvalidCall, message); }

}  // namespace

Settings Settings::from_environment() {
  Settings settings;
  const Names devices{"cpu", "cuda", "interp"};
  settings.device = devices[environment_choice("LANEWORK_DEVICE", devices).value_or(0)];

  settings.watch = check::Watch::of_process();

  if (const std::string size = environment_variable("LANEWORK_SUBGROUP_SIZE").value_or(""); !size.empty()) {
    constexpr std::array kSizes{4U, 8U, 16U, 32U, 64U, 128U};
    const auto* found = std::ranges::find(kSizes, size, [](uint32_t one) { return std::to_string(one); });
    if (found == kSizes.end())
      refuse(fmt::format("LANEWORK_SUBGROUP_SIZE must be a power of two from 4 to 128, not '{}'", size));
    if (settings.device == "cuda" && *found != settings.subgroup_size)
      refuse(fmt::format("LANEWORK_SUBGROUP_SIZE is {}, but on cuda a subgroup is a warp of 32", size));
    settings.subgroup_size = *found;
  }

  if (const std::string folder = environment_variable("LANEWORK_DUMP").value_or(""); !folder.empty()) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (!error) settings.dump_folder = std::filesystem::canonical(folder, error);
    if (error)
      refuse(fmt::format("LANEWORK_DUMP names '{}', which cannot be made: {}", folder, error.message()));
  }
  return settings;
}

}  // namespace lanework::webgpu
