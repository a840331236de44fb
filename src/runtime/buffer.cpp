#include <fmt/format.h>

#include <algorithm>

#include "runtime/state.h"

namespace lanework {
namespace {

void check_range(std::string_view verb, uint64_t offset, uint64_t count, uint64_t size) {
  if (offset > size || count > size - offset) {
    runtime::refuse(
        fmt::format("cannot {} {} bytes at offset {} of a buffer of {} bytes", verb, count, offset, size));
  }
}

}  // namespace

Buffer::Buffer(const Device& device, uint64_t size) try {
  auto memory = device.state_->backend->allocate(std::max<uint64_t>(size, 1));
  state_ = std::make_shared<State>(State{device.state_, size, std::move(memory)});
} catch (const std::bad_alloc&) {
  throw Error(Error::Kind::Unavailable,
              fmt::format("out of memory: the {} device cannot allocate {} bytes", device.name(), size));
}

Buffer Buffer::temporary(const Device& device, uint64_t size, std::optional<uintptr_t> stream) {
  if (device.state_->backend->is_on_host()) return {device, size};
  auto memory = device.state_->backend->allocate_in_order(std::max<uint64_t>(size, 1), stream);
  return Buffer(std::make_shared<State>(State{device.state_, size, std::move(memory)}));
}

Buffer Buffer::wrap(const Device& device, void* address, uint64_t size) {
  if (!address && size != 0) runtime::refuse(fmt::format("cannot wrap {} bytes at a null address", size));
  return Buffer(
      std::make_shared<State>(State{device.state_, size, device.state_->backend->wrap(address), true}));
}

Buffer Buffer::constant(std::span<const std::byte> bytes) try {
  auto memory = runtime::allocate_on_host(std::max<uint64_t>(bytes.size(), 1));
  memory->write(0, bytes);
  return Buffer(std::make_shared<State>(State{nullptr, bytes.size(), std::move(memory)}));
} catch (const std::bad_alloc&) {
  throw Error(Error::Kind::Unavailable, fmt::format("out of memory: cannot copy {} bytes", bytes.size()));
}

std::optional<Device> Buffer::device() const {
  return state_->device ? std::optional(Device(state_->device)) : std::nullopt;
}

void* Buffer::address() const { return state_->memory->address(); }

uint64_t Buffer::size() const { return state_->size; }

void Buffer::write(uint64_t offset, std::span<const std::byte> source) const {
  check_range("write", offset, source.size(), size());
  if (!source.empty()) state_->memory->write(offset, source);
}

void Buffer::read(uint64_t offset, std::span<std::byte> destination) const {
  check_range("read", offset, destination.size(), size());
  if (!destination.empty()) state_->memory->read(offset, destination);
}

}  // namespace lanework
