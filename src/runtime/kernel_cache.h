#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace lanework::runtime {

/// Compiled kernels on disk, shared by processes without locks. It never fails: a damaged entry is built
/// again, and one that cannot be stored is not. The least recently used entries make room.
class KernelCache {
 public:
  /// `compiler` names the build of lanework; no other build sees these entries.
  KernelCache(std::filesystem::path folder, uint64_t capacity, std::string compiler)
      : folder_(std::move(folder)), capacity_(capacity), compiler_(std::move(compiler)) {}

  /// The one in the user's XDG cache folder. There is none without a home, if this build has no id, or if
  /// compilations are to be dumped.
  static std::optional<KernelCache> of_user();

  std::string get(std::initializer_list<std::string_view> key,
                  const std::function<std::string()>& build) const;

 private:
  std::filesystem::path folder_;
  uint64_t capacity_;
  std::string compiler_;
};

}  // namespace lanework::runtime
