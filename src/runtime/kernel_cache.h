#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace lanework::runtime {

/// An on-disk cache of compiled kernels, which processes share without locks. It never fails: a damaged entry
/// is rebuilt, and a failure to store one is ignored. The least recently used entries are evicted.
class KernelCache {
 public:
  /// `compiler` names the build of lanework; no other build sees these entries.
  KernelCache(std::filesystem::path folder, uint64_t capacity, std::string compiler)
      : folder_(std::move(folder)), capacity_(capacity), compiler_(std::move(compiler)) {}

  /// Returns the cache in the user's XDG cache folder. There is none if that folder is unknown, if this build
  /// has no id, or if LANEWORK_DUMP_IR is set.
  static std::optional<KernelCache> of_user();

  std::string get(std::initializer_list<std::string_view> key,
                  const std::function<std::string()>& build) const;

 private:
  std::filesystem::path folder_;
  uint64_t capacity_;
  std::string compiler_;
};

}  // namespace lanework::runtime
