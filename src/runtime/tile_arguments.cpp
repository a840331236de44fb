#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <utility>

#include "base/wording.h"
#include "front/tile/tile.h"
#include "lanework/tile.h"
#include "runtime/state.h"

namespace lanework::tile {
namespace {

using runtime::refuse;

template <typename T>
void put(T value, std::byte* place) {
  std::memcpy(place, &value, sizeof value);
}

void put_parameter(const Given& given, const Type& type, std::byte* place) {
  const double* number = std::get_if<double>(&given.value);
  if (!number) refuse(fmt::format("'{}' is a parameter, and takes a number", given.name));
  if (type.scalar == ScalarType::F32) return put(static_cast<float>(*number), place);
  if (*number != std::trunc(*number) || *number < INT32_MIN || *number > INT32_MAX)
    refuse(fmt::format("parameter '{}' is an int32_t, which cannot hold {}", given.name, *number));
  put(static_cast<int32_t>(*number), place);
}

Argument put_tensor(const Given& given, const Binding& binding, const Type& type, std::byte* place) {
  const Buffer* buffer = std::get_if<Buffer>(&given.value);
  const uint32_t rank = std::max(type.count, 1U);
  if (!buffer || given.shape.size() != rank)
    refuse(fmt::format("'{}' is a tensor, and takes a buffer and {}", given.name, counted(rank, "extent")));
  double bytes = static_cast<double>(binding.type->stride);
  for (const uint64_t extent : given.shape) {
    if (extent > INT32_MAX)
      refuse(fmt::format("tensor '{}' has an extent of {}, over the limit of 2^31 - 1", given.name, extent));
    put(static_cast<uint32_t>(extent), std::exchange(place, place + sizeof(uint32_t)));
    bytes *= static_cast<double>(extent);
  }
  if (bytes > static_cast<double>(buffer->size()))
    refuse(fmt::format("tensor '{}' needs {:.0f} bytes for its shape, but its buffer has {}", given.name,
                       bytes, buffer->size()));
  return {{binding.group, binding.binding}, *buffer};
}

/// Throws the error for a name that is unknown, missing or given twice.
[[noreturn]] void refuse_names(const std::vector<Type::Member>& members, const std::vector<Given>& given) {
  for (const Given& one : given) {
    if (std::ranges::count(members, one.name, &Type::Member::name) == 0) {
      refuse(fmt::format("the kernel has no tensor or parameter '{}'; {}", one.name,
                         offer_choices(one.name, names_of(members), "names")));
    }
  }
  const auto times = [&](const Type::Member& member) {
    return std::ranges::count(given, member.name, &Given::name);
  };
  const auto wrong =
      std::ranges::find_if(members, [&](const Type::Member& member) { return times(member) != 1; });
  refuse(fmt::format("'{}' is {}", wrong->name, times(*wrong) == 0 ? "missing" : "given twice"));
}

}  // namespace

std::vector<Argument> arguments(const Module& module, const std::vector<Given>& given) {
  const std::vector<Binding>& bindings = module.bindings();
  static const std::vector<Type::Member> kNone;
  const bool has_sizes = !bindings.empty() && bindings.back().name == kSizesName;
  const std::vector<Type::Member>& members = has_sizes ? bindings.back().type->members : kNone;
  if (given.size() != members.size()) refuse_names(members, given);
  if (!has_sizes) return {};

  std::vector<Argument> made;
  made.reserve(bindings.size());
  std::vector<std::byte> sizes(bindings.back().type->size);
  // The tensors' bindings are in the order of their members.
  for (const Type::Member& member : members) {
    const auto one = std::ranges::find(given, member.name, &Given::name);
    if (one == given.end()) refuse_names(members, given);
    if (const Binding& next = bindings[made.size()]; next.name == member.name) {
      made.push_back(put_tensor(*one, next, *member.type, &sizes[member.offset]));
    } else {
      put_parameter(*one, *member.type, &sizes[member.offset]);
    }
  }
  made.push_back({{bindings.back().group, bindings.back().binding}, Buffer::constant(sizes)});
  return made;
}

}  // namespace lanework::tile
