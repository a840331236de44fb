#include "runtime/recipe.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>

#include "runtime/state.h"

namespace lanework::runtime {
namespace {

constexpr uint32_t kNarrowestSubgroup = 4;
constexpr uint32_t kWidestGang = 128;

ir::OverrideValues resolve_overrides(const Module& module, const ir::Interface& interface,
                                     const KernelOptions& given) {
  ir::OverrideValues values;
  for (const auto& [key, value] : given.overrides) {
    const auto index = static_cast<uint32_t>(&module.override(key) - module.overrides().data());
    const ir::OverrideInfo& info = interface.overrides[index];
    if (!fits(info.type, value)) {
      refuse(fmt::format("override '{}' has type {}, which cannot hold {}", info.name, name_of(info.type),
                         value));
    }
    if (!values.try_emplace(index, info.type, bits_of(info.type, value)).second) {
      refuse(fmt::format("override '{}' is set twice, by its name and by its id", info.name));
    }
  }
  return values;
}

ir::CompileOptions check_options(const KernelOptions& given) {
  const uint32_t size = given.subgroup_size;
  if (!std::has_single_bit(size) || size < kNarrowestSubgroup || size > kWidestGang) {
    refuse(fmt::format("the subgroup size must be a power of two from {} to {}, not {}", kNarrowestSubgroup,
                       kWidestGang, size));
  }
  if (given.lanes != 0 && (!std::has_single_bit(given.lanes) || given.lanes > kWidestGang)) {
    refuse(
        fmt::format("the number of lanes must be a power of two up to {}, not {}", kWidestGang, given.lanes));
  }
  return {.strict = given.strict, .subgroup_size = size, .lanes = given.lanes};
}

}  // namespace

Recipe::Recipe(const Module& module, const ir::Interface& interface, const KernelOptions& given)
    : entry(static_cast<uint32_t>(&module.entry_point(given.entry) - module.entry_points().data())),
      values(resolve_overrides(module, interface, given)),
      options(check_options(given)) {
  options.strict |= interface.entries[entry].is_strict;
  if (interface.entries[entry].stage != ir::EntryInfo::Stage::Compute) return;  // The front end refuses it.
  for (const uint32_t index : interface.entries[entry].overrides) {
    const ir::OverrideInfo& info = interface.overrides[index];
    if (!info.has_default && !values.contains(index)) {
      refuse(fmt::format("override '{}' has no default, so it needs a value of type {}", info.name,
                         name_of(info.type)));
    }
  }
}

std::string Recipe::key() const {
  // Taken apart, so that a new option cannot be left out of the key.
  const auto& [strict, subgroup_size, lanes] = options;
  std::string key = fmt::format("{} {} {} {}", entry, strict, subgroup_size, lanes);
  for (const auto& [index, value] : values) key += fmt::format(" {}={}", index, value.bits());
  return key;
}

}  // namespace lanework::runtime
