#include "ops/kernels.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <tuple>

namespace lanework::ops {

// The lock is released during compilation, so that other threads do not wait and a forked child does not
// deadlock.
const Compiled& tile_kernel(const Device& device, std::string_view name,
                            std::initializer_list<uint32_t> variant, const std::function<void()>& body,
                            std::source_location where) {
  using Key = std::tuple<std::string_view, std::string_view, std::array<uint32_t, 8>>;
  Key key{device.name(), name, {}};
  for (size_t i = 0; const uint32_t number : variant) std::get<2>(key).at(i++) = number;

  // Never destroyed: unloading at exit would race the driver's own exit.
  static auto& kernels = *new std::map<Key, Compiled>;
  static std::mutex mutex;
  std::unique_lock lock(mutex);
  if (const auto found = kernels.find(key); found != kernels.end()) return found->second;
  lock.unlock();
  const Module module = Module::from_tiles(std::string(name), body, where);
  Compiled made{module, {device, module}};
  lock.lock();
  return kernels.try_emplace(key, std::move(made)).first->second;
}

}  // namespace lanework::ops
