#pragma once

#include <cstring>
#include <map>

#include "runtime/backend.h"

namespace lanework::check {

/// A copy of the buffers that a kernel may write.
class Snapshot {
 public:
  Snapshot(std::span<const uint32_t> slots, const runtime::Dispatch& dispatch) : buffers_(dispatch.buffers) {
    for (const uint32_t slot : slots) {
      copies_[slot] = runtime::allocate_on_host(buffers_[slot].size);
      std::memcpy(copies_[slot]->address(), buffers_[slot].address, buffers_[slot].size);
    }
  }

  std::vector<uint32_t> slots() const {
    std::vector<uint32_t> all;
    for (const auto& copy : copies_) all.push_back(copy.first);
    return all;
  }
  const std::byte* contents(uint32_t slot) const {
    return static_cast<const std::byte*>(copies_.at(slot)->address());
  }
  void restore() const {
    for (const auto& [slot, copy] : copies_)
      std::memcpy(buffers_[slot].address, copy->address(), buffers_[slot].size);
  }

 private:
  std::span<const runtime::BoundBuffer> buffers_;
  std::map<uint32_t, std::unique_ptr<runtime::Memory>> copies_;
};

}  // namespace lanework::check
