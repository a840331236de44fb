// The public Texture, and samplers as arguments.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/wording.h"
#include "runtime/state.h"

namespace lanework {
namespace {

using runtime::refuse;

/// A part of another allocation, which it keeps alive.
class Window final : public runtime::Memory {
 public:
  Window(std::shared_ptr<runtime::Memory> whole, uint64_t offset)
      : whole_(std::move(whole)), offset_(offset) {}

  void* address() const override { return static_cast<std::byte*>(whole_->address()) + offset_; }
  void read(uint64_t offset, std::span<std::byte> to) const override { whole_->read(offset_ + offset, to); }
  void write(uint64_t offset, std::span<const std::byte> from) override {
    whole_->write(offset_ + offset, from);
  }

 private:
  std::shared_ptr<runtime::Memory> whole_;
  uint64_t offset_;
};

}  // namespace

Buffer::Buffer(const Sampler& sampler) {
  if (!(sampler.lod_min_clamp >= 0 && sampler.lod_max_clamp >= sampler.lod_min_clamp)) {
    refuse(fmt::format("a sampler's levels cannot be clamped from {} to {}: expected 0 <= minimum <= maximum",
                       sampler.lod_min_clamp, sampler.lod_max_clamp));
  }
  if (std::ranges::any_of(sampler.border_color, [](float channel) { return std::isnan(channel); }))
    refuse("a sampler's border colour cannot be NaN");
  static const auto& nothing = *new std::shared_ptr(runtime::wrap_on_host(nullptr));
  state_ = std::make_shared<State>(State{.memory = nothing, .sampler = sampler});
}

Texture::Texture(const Device& device, const TextureShape& shape)
    : Texture(Buffer(device, runtime::TextureLayout(shape).bytes), shape) {}

Texture::Texture(const Buffer& texels, const TextureShape& shape) : Buffer(texels) {
  const auto state = std::make_shared<State>(*state_);
  state->texture = std::make_shared<runtime::TextureLayout>(shape);
  if (!state->device) refuse("a texture cannot be made of a constant");
  if (state->size != state->texture->bytes) {
    refuse(fmt::format("a texture of that shape takes {} bytes, but the buffer has {}", state->texture->bytes,
                       state->size));
  }
  state_ = state;
}

const TextureShape& Texture::shape() const { return state_->texture->shape; }

Texture Texture::level(uint32_t index) const {
  const runtime::TextureLayout& layout = *state_->texture;
  if (index >= shape().levels)
    refuse(fmt::format("there is no level {}: the texture has {}", index, counted(shape().levels, "level")));
  const TextureShape own = layout.shape_of(index);
  const auto memory = std::make_shared<Window>(state_->memory, layout.offset_of(index));
  return {
      Buffer(std::make_shared<State>(State{state_->device, runtime::TextureLayout(own).bytes, memory, true})),
      own};
}

}  // namespace lanework
