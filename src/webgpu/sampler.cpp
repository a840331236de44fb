#include "webgpu/sampler.h"

#include <algorithm>
#include <cmath>

namespace lanework::webgpu {
namespace {

using Rules = lanework::Sampler;

/// The header's enumerations are in the order of ours, from 1. An undefined value stands for the first.
template <typename Ours, typename Theirs>
Ours convert(std::string_view name, Theirs given, Theirs last) {
  constexpr auto kFirst = static_cast<Theirs>(1);
  return static_cast<Ours>(chosen(name, given, kFirst, last, kFirst) - 1);
}

Rules rules_of(const WGPUSamplerDescriptor& given) {
  const auto mode = [](WGPUAddressMode any) {
    return convert<Rules::AddressMode>("an address mode", any, WGPUAddressMode_MirrorRepeat);
  };
  require(
      std::isfinite(given.lodMaxClamp) && given.lodMinClamp >= 0 && given.lodMinClamp <= given.lodMaxClamp,
      "lodMinClamp is {}, but must be from 0 to lodMaxClamp, {}, which must be finite", given.lodMinClamp,
      given.lodMaxClamp);
  Rules rules{.mag_filter = convert<Rules::Filter>("magFilter", given.magFilter, WGPUFilterMode_Linear),
              .min_filter = convert<Rules::Filter>("minFilter", given.minFilter, WGPUFilterMode_Linear),
              .mipmap_filter =
                  convert<Rules::Filter>("mipmapFilter", given.mipmapFilter, WGPUMipmapFilterMode_Linear),
              .address_modes = {mode(given.addressModeU), mode(given.addressModeV), mode(given.addressModeW)},
              .lod_min_clamp = given.lodMinClamp,
              .lod_max_clamp = given.lodMaxClamp};
  if (given.compare != WGPUCompareFunction_Undefined)
    rules.compare = convert<Rules::Compare>("compare", given.compare, WGPUCompareFunction_Always);
  return rules;
}

}  // namespace
}  // namespace lanework::webgpu

using namespace lanework::webgpu;

WGPUSampler wgpuDeviceCreateSampler(WGPUDevice device, const WGPUSamplerDescriptor* descriptor) {
  const WGPUSamplerDescriptor usual = WGPU_SAMPLER_DESCRIPTOR_INIT;
  const WGPUSamplerDescriptor& given = descriptor ? *descriptor : usual;
  return of(device)->create<Sampler>("createSampler", label_of(descriptor), [&](Sampler& sampler) {
    const Rules& rules = sampler.handle.sampler = rules_of(given);
    const std::array filters{rules.mag_filter, rules.min_filter, rules.mipmap_filter};
    const size_t linear = std::ranges::count(filters, Rules::Filter::Linear);
    require(given.maxAnisotropy != 0, "maxAnisotropy must be at least 1");
    require(given.maxAnisotropy == 1 || linear == filters.size(),
            "maxAnisotropy is {}, so every filter must be 'linear'", given.maxAnisotropy);
    sampler.type = rules.compare ? WGPUSamplerBindingType_Comparison
                   : linear != 0 ? WGPUSamplerBindingType_Filtering
                                 : WGPUSamplerBindingType_NonFiltering;
  });
}
