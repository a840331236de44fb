#include "ops/kernels.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <tuple>

#include "base/error.h"
#include "base/scalar.h"

namespace lanework::ops {
namespace {

struct Key {
  Key(const Device& on, std::string_view kernel) : device(on.name()), name(kernel) {}

  void add(uint32_t number) { numbers.at(count++) = number; }
  auto operator<=>(const Key&) const = default;

  std::string_view device;
  std::string_view name;
  std::array<uint32_t, 17> numbers{};
  size_t count = 0;
};

/// Returns the cached kernel, or compiles it. The lock is released during compilation, so that other threads
/// do not wait and a forked child does not deadlock.
template <typename Make>
const Compiled& find_or_make(const Key& key, Make make) {
  // Never destroyed: unloading at exit would race the driver's own exit.
  static auto& kernels = *new std::map<Key, Compiled>;
  static std::mutex mutex;
  std::unique_lock lock(mutex);
  if (const auto found = kernels.find(key); found != kernels.end()) return found->second;
  lock.unlock();
  Compiled made = make();
  lock.lock();
  return kernels.try_emplace(key, std::move(made)).first->second;
}

std::string declaration_of(const Setting& setting) {
  if (const auto* storage = std::get_if<Storage>(&setting.value))
    return fmt::format("alias {} = {};\n", setting.name, name_of(*storage));
  if (const auto* flag = std::get_if<bool>(&setting.value))
    return fmt::format("const {} = {};\n", setting.name, *flag);
  return fmt::format("const {} = {}u;\n", setting.name, std::get<uint32_t>(setting.value));
}

}  // namespace

const Compiled& tile_kernel(const Device& device, std::string_view name,
                            std::initializer_list<uint32_t> variant, const std::function<void()>& body,
                            std::source_location where) {
  Key key(device, name);
  for (const uint32_t number : variant) key.add(number);
  return find_or_make(key, [&] {
    const Module module = Module::from_tiles(std::string(name), body, where);
    return Compiled{module, {}, {device, module}};
  });
}

const Compiled& shader_kernel(const Device& device, std::initializer_list<Shader> shaders,
                              std::initializer_list<Setting> settings, uint32_t lanes,
                              std::initializer_list<Setting> more) {
  Key key(device, shaders.begin()->name);
  key.add(lanes);
  for (const auto list : {settings, more}) {
    for (const Setting& setting : list)
      key.add(std::visit([](auto value) { return static_cast<uint32_t>(value); }, setting.value));
  }
  return find_or_make(key, [&] {
    // No newline here, so that the first shader keeps its line numbers.
    std::string text = "enable f16, subgroups; ";
    for (const Shader& shader : shaders) text += shader.text;
    for (const auto list : {settings, more}) {
      for (const Setting& setting : list) text += declaration_of(setting);
    }
    const Module module = Module::from_wgsl(std::move(text), std::string(key.name));
    const KernelOptions options{.lanes = lanes};
    return Compiled{module, options, {device, module, options}};
  });
}

}  // namespace lanework::ops
