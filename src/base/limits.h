#pragma once

#include <cstdint>

/// Input that exceeds one of these limits is rejected early, with an error that names the limit.
namespace lanework::limits {

constexpr uint64_t kSourceBytes = 16 << 20;
constexpr uint64_t kMacroBytes = 16 << 20;  ///< The total text copied by macro expansion.
constexpr uint32_t kInclusions = 10'000;
constexpr uint32_t kNesting = 256;
constexpr uint32_t kNestingAfterInlining = 1024;
constexpr uint64_t kInstructions = 1'000'000;
constexpr uint32_t kWorkgroupInvocations = 1024;
constexpr uint64_t kWorkgroupBytes = 64 << 10;
constexpr uint64_t kPrivateBytes = 64 << 10;
constexpr uint32_t kTileAxes = 32;
constexpr uint32_t kTileElements = 1 << 24;
constexpr uint64_t kBindingBytes = uint64_t{4} << 30;
constexpr uint32_t kTextureExtent = 1 << 24;  ///< Up to here, an f32 holds each coordinate.
constexpr uint32_t kTextureLevels = 16;
constexpr uint64_t kTexels = (uint64_t{1} << 31) - 1;

}  // namespace lanework::limits
