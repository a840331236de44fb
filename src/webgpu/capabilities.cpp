#include "webgpu/capabilities.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "base/limits.h"
#include "webgpu/wgpu_native.h"

namespace lanework::webgpu {
namespace {

static_assert(static_cast<int>(kNativeSubgroups) == WGPUNativeFeature_Subgroup);

/// Calls `visit(name, member, usual, best)` for each limit.
void for_each_limit(const auto& visit) {
#define LIMIT(name, usual, best) visit(#name, &WGPULimits::name, usual, best)
  LIMIT(maxBindGroups, 4, kMostBindGroups);
  LIMIT(maxBindingsPerBindGroup, 1000, 1000);
  LIMIT(maxDynamicUniformBuffersPerPipelineLayout, 8, 16);
  LIMIT(maxDynamicStorageBuffersPerPipelineLayout, 4, 16);
  LIMIT(maxStorageBuffersPerShaderStage, 8, 64);
  LIMIT(maxUniformBuffersPerShaderStage, 12, 16);
  LIMIT(maxUniformBufferBindingSize, 64 << 10, 1 << 20);
  LIMIT(maxStorageBufferBindingSize, 128 << 20, limits::kBindingBytes - 4);
  LIMIT(minUniformBufferOffsetAlignment, 256, 32);
  LIMIT(minStorageBufferOffsetAlignment, 256, 32);
  LIMIT(maxBufferSize, 256 << 20, limits::kBindingBytes);
  LIMIT(maxComputeWorkgroupStorageSize, 16 << 10, limits::kWorkgroupBytes);
  LIMIT(maxComputeInvocationsPerWorkgroup, 256, limits::kWorkgroupInvocations);
  LIMIT(maxComputeWorkgroupSizeX, 256, limits::kWorkgroupInvocations);
  LIMIT(maxComputeWorkgroupSizeY, 256, limits::kWorkgroupInvocations);
  LIMIT(maxComputeWorkgroupSizeZ, 64, limits::kWorkgroupInvocations);
  LIMIT(maxComputeWorkgroupsPerDimension, 65535, 65535);
  LIMIT(maxImmediateSize, 0, 0);
  LIMIT(maxTextureDimension1D, 8192, 16384);
  LIMIT(maxTextureDimension2D, 8192, 16384);
  LIMIT(maxTextureDimension3D, 2048, 2048);
  LIMIT(maxTextureArrayLayers, 256, 2048);
  LIMIT(maxSampledTexturesPerShaderStage, 16, 32);
  LIMIT(maxSamplersPerShaderStage, 16, 32);
  LIMIT(maxStorageTexturesPerShaderStage, 4, 16);
  // Applications request these graphics limits even if they never render.
  LIMIT(maxBindGroupsPlusVertexBuffers, 24, 24);
  LIMIT(maxVertexBuffers, 8, 8);
  LIMIT(maxVertexAttributes, 16, 16);
  LIMIT(maxVertexBufferArrayStride, 2048, 2048);
  LIMIT(maxInterStageShaderVariables, 16, 16);
  LIMIT(maxColorAttachments, 8, 8);
  LIMIT(maxColorAttachmentBytesPerSample, 32, 32);
#undef LIMIT
}

constexpr std::array kInstanceFeatures{WGPUInstanceFeatureName_TimedWaitAny,
                                       WGPUInstanceFeatureName_MultipleDevicesPerAdapter};

constexpr std::array kLanguageFeatures{WGPUWGSLLanguageFeatureName_ReadonlyAndReadwriteStorageTextures,
                                       WGPUWGSLLanguageFeatureName_Packed4x8IntegerDotProduct,
                                       WGPUWGSLLanguageFeatureName_UnrestrictedPointerParameters,
                                       WGPUWGSLLanguageFeatureName_PointerCompositeAccess,
                                       WGPUWGSLLanguageFeatureName_UniformBufferStandardLayout,
                                       WGPUWGSLLanguageFeatureName_SubgroupId,
                                       WGPUWGSLLanguageFeatureName_TextureAndSamplerLet,
                                       WGPUWGSLLanguageFeatureName_SubgroupUniformity,
                                       WGPUWGSLLanguageFeatureName_TextureFormatsTier1,
                                       WGPUWGSLLanguageFeatureName_LinearIndexing};

}  // namespace

const Capabilities& Capabilities::best() {
  static const Capabilities& best = *[] {
    auto* made = new Capabilities{
        {},
        {WGPUFeatureName_CoreFeaturesAndLimits, WGPUFeatureName_ShaderF16, WGPUFeatureName_Subgroups,
         WGPUFeatureName_TimestampQuery, WGPUFeatureName_Float32Filterable, WGPUFeatureName_BGRA8UnormStorage,
         WGPUFeatureName_Depth32FloatStencil8, WGPUFeatureName_RG11B10UfloatRenderable,
         WGPUFeatureName_TextureFormatsTier1, WGPUFeatureName_TextureFormatsTier2, kNativeSubgroups,
         kImplicitDeviceSynchronization}};
    for_each_limit([&](const char*, auto member, uint64_t, uint64_t most) { made->limits.*member = most; });
    return made;
  }();
  return best;
}

Capabilities Capabilities::granted(const WGPUDeviceDescriptor& asked) {
  Capabilities given{{}, {WGPUFeatureName_CoreFeaturesAndLimits}};
  const auto grant = [&](WGPUFeatureName feature) {
    if (!given.has(feature)) given.features.push_back(feature);
  };
  for (const WGPUFeatureName feature : std::span(asked.requiredFeatures, asked.requiredFeatureCount)) {
    require(best().has(feature), "the adapter lacks the feature numbered {:#x}",
            static_cast<uint32_t>(feature));
    grant(feature);
  }
  if (given.has(WGPUFeatureName_TextureFormatsTier2)) grant(WGPUFeatureName_TextureFormatsTier1);
  if (given.has(WGPUFeatureName_TextureFormatsTier1)) grant(WGPUFeatureName_RG11B10UfloatRenderable);
  for_each_limit(
      [&]<typename T>(std::string_view name, T WGPULimits::* member, uint64_t usual, uint64_t best) {
        given.limits.*member = usual;
        if (!asked.requiredLimits || asked.requiredLimits->*member == std::numeric_limits<T>::max()) return;
        const uint64_t wanted = asked.requiredLimits->*member;
        const bool is_alignment = name.starts_with("min");
        require(is_alignment ? wanted >= best : wanted <= best, "{} cannot be {}; the adapter's is {}", name,
                wanted, best);
        require(!is_alignment || std::has_single_bit(wanted), "{} is {}, but must be a power of two", name,
                wanted);
        given.limits.*member = is_alignment ? std::min(wanted, usual) : std::max(wanted, usual);
      });
  return given;
}

bool Capabilities::has(WGPUFeatureName feature) const { return std::ranges::count(features, feature) != 0; }

WGPUStatus Capabilities::report(WGPULimits& into) const {
  WGPUChainedStruct* chain = into.nextInChain;
  into = limits;
  into.nextInChain = chain;
  if (auto* more = find_chained<WGPUCompatibilityModeLimits>(chain, WGPUSType_CompatibilityModeLimits)) {
    more->maxStorageBuffersInVertexStage = limits.maxStorageBuffersPerShaderStage;
    more->maxStorageBuffersInFragmentStage = limits.maxStorageBuffersPerShaderStage;
    more->maxStorageTexturesInVertexStage = limits.maxStorageTexturesPerShaderStage;
    more->maxStorageTexturesInFragmentStage = limits.maxStorageTexturesPerShaderStage;
  }
  if (auto* native = find_chained<WGPUNativeLimits>(chain, WGPUSType_NativeLimits))
    *native = {.chain = native->chain, .maxNonSamplerBindings = INT32_MAX};
  return WGPUStatus_Success;
}

void Capabilities::report(WGPUSupportedFeatures& into) const {
  auto* list = new WGPUFeatureName[features.size()];
  // A client that knows only the standard header could not name the others.
  const auto is_standard = [](WGPUFeatureName feature) { return feature < 0x10000; };
  into = {static_cast<size_t>(std::ranges::copy_if(features, list, is_standard).out - list), list};
}

}  // namespace lanework::webgpu

using namespace lanework::webgpu;

void wgpuSupportedFeaturesFreeMembers(WGPUSupportedFeatures features) { delete[] features.features; }

void wgpuGetInstanceFeatures(WGPUSupportedInstanceFeatures* features) {
  *features = {kInstanceFeatures.size(), kInstanceFeatures.data()};
}
WGPUBool wgpuHasInstanceFeature(WGPUInstanceFeatureName feature) {
  return std::ranges::count(kInstanceFeatures, feature) != 0;
}
void wgpuSupportedInstanceFeaturesFreeMembers(WGPUSupportedInstanceFeatures /*constant*/) {}

WGPUStatus wgpuGetInstanceLimits(WGPUInstanceLimits* limits) {
  limits->timedWaitAnyMaxCount = SIZE_MAX;
  return WGPUStatus_Success;
}

void wgpuInstanceGetWGSLLanguageFeatures(WGPUInstance /*any*/, WGPUSupportedWGSLLanguageFeatures* features) {
  *features = {kLanguageFeatures.size(), kLanguageFeatures.data()};
}
WGPUBool wgpuInstanceHasWGSLLanguageFeature(WGPUInstance /*any*/, WGPUWGSLLanguageFeatureName feature) {
  return std::ranges::count(kLanguageFeatures, feature) != 0;
}
void wgpuSupportedWGSLLanguageFeaturesFreeMembers(WGPUSupportedWGSLLanguageFeatures /*constant*/) {}
