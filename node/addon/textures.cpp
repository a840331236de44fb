// Textures, samplers and the copies of texels. Each list has a struct's members in the order of webgpu.h.
#include "binding.h"

namespace lanework::node {
namespace {

template <typename Triple>
Triple read_triple(Numbers& list) {
  return {list.integer<uint32_t>(), list.integer<uint32_t>(), list.integer<uint32_t>()};
}

uint32_t create_texture(Context& context, WGPUDevice device, WGPUStringView label, Numbers list) {
  WGPUTextureDescriptor descriptor{.label = label,
                                   .usage = list.integer<WGPUTextureUsage>(),
                                   .dimension = list.integer<WGPUTextureDimension>(),
                                   .size = read_triple<WGPUExtent3D>(list),
                                   .format = list.integer<WGPUTextureFormat>(),
                                   .mipLevelCount = list.integer<uint32_t>(),
                                   .sampleCount = list.integer<uint32_t>()};
  std::vector<WGPUTextureFormat> view_formats;
  while (!list.empty()) view_formats.push_back(list.integer<WGPUTextureFormat>());
  descriptor.viewFormatCount = view_formats.size();
  descriptor.viewFormats = view_formats.data();
  // The collector needs only a rough size.
  constexpr uint64_t kUsualTexelBytes = 4;
  const auto [width, height, depth] = descriptor.size;
  return context.add_with_memory(wgpuDeviceCreateTexture(device, &descriptor),
                                 kUsualTexelBytes * width * height * depth);
}

/// The list starts with the swizzle.
WGPUTextureView create_view(WGPUTexture texture, WGPUStringView label, Numbers list) {
  const auto source = [&] { return list.integer<WGPUComponentSwizzle>(); };
  WGPUTextureComponentSwizzleDescriptor swizzle{{.sType = WGPUSType_TextureComponentSwizzleDescriptor},
                                                {source(), source(), source(), source()}};
  const WGPUTextureViewDescriptor descriptor{.nextInChain = &swizzle.chain,
                                             .label = label,
                                             .format = list.integer<WGPUTextureFormat>(),
                                             .dimension = list.integer<WGPUTextureViewDimension>(),
                                             .baseMipLevel = list.integer<uint32_t>(),
                                             .mipLevelCount = list.integer<uint32_t>(),
                                             .baseArrayLayer = list.integer<uint32_t>(),
                                             .arrayLayerCount = list.integer<uint32_t>(),
                                             .aspect = list.integer<WGPUTextureAspect>(),
                                             .usage = list.integer<WGPUTextureUsage>()};
  return wgpuTextureCreateView(texture, &descriptor);
}

WGPUSampler create_sampler(WGPUDevice device, WGPUStringView label, Numbers list) {
  const WGPUSamplerDescriptor descriptor{.label = label,
                                         .addressModeU = list.integer<WGPUAddressMode>(),
                                         .addressModeV = list.integer<WGPUAddressMode>(),
                                         .addressModeW = list.integer<WGPUAddressMode>(),
                                         .magFilter = list.integer<WGPUFilterMode>(),
                                         .minFilter = list.integer<WGPUFilterMode>(),
                                         .mipmapFilter = list.integer<WGPUMipmapFilterMode>(),
                                         .lodMinClamp = static_cast<float>(list.real()),
                                         .lodMaxClamp = static_cast<float>(list.real()),
                                         .compare = list.integer<WGPUCompareFunction>(),
                                         .maxAnisotropy = list.integer<uint16_t>()};
  return wgpuDeviceCreateSampler(device, &descriptor);
}

WGPUTexelCopyBufferLayout read_layout(Numbers& list) {
  return {list.integer<uint64_t>(), list.integer<uint32_t>(), list.integer<uint32_t>()};
}

WGPUTexelCopyBufferInfo in_buffer(const Context& context, Numbers& list) {
  return {read_layout(list), context.find<WGPUBuffer>(list.integer<uint32_t>())};
}

WGPUTexelCopyTextureInfo in_texture(const Context& context, Numbers& list) {
  return {context.find<WGPUTexture>(list.integer<uint32_t>()), list.integer<uint32_t>(),
          read_triple<WGPUOrigin3D>(list), list.integer<WGPUTextureAspect>()};
}

template <auto kReadSource, auto kReadDestination, auto kCopy>
void copy_texels(Context& context, WGPUCommandEncoder encoder, Numbers list) {
  const auto source = kReadSource(context, list);
  const auto destination = kReadDestination(context, list);
  const auto size = read_triple<WGPUExtent3D>(list);
  kCopy(encoder, &source, &destination, &size);
}

void write_texture(Context& context, WGPUQueue queue, Numbers list, Bytes bytes) {
  const WGPUTexelCopyTextureInfo destination = in_texture(context, list);
  const WGPUTexelCopyBufferLayout layout = read_layout(list);
  const auto size = read_triple<WGPUExtent3D>(list);
  wgpuQueueWriteTexture(queue, &destination, bytes.data(), bytes.size(), &layout, &size);
}

}  // namespace

std::vector<Function> texture_functions() {
  return {
      {"createTexture", bound<create_texture>},
      {"destroyTexture", bound<destroy<WGPUTexture, wgpuTextureDestroy>>},
      {"createView", bound<create_view>},
      {"createSampler", bound<create_sampler>},
      {"copyBufferToTexture",
       bound<copy_texels<in_buffer, in_texture, wgpuCommandEncoderCopyBufferToTexture>>},
      {"copyTextureToBuffer",
       bound<copy_texels<in_texture, in_buffer, wgpuCommandEncoderCopyTextureToBuffer>>},
      {"copyTextureToTexture",
       bound<copy_texels<in_texture, in_texture, wgpuCommandEncoderCopyTextureToTexture>>},
      {"writeTexture", bound<write_texture>},
  };
}

}  // namespace lanework::node
