#include "back/hlsl/vocabulary.h"

namespace lanework::hlsl::back {
namespace {

/// The keywords of HLSL, of the C++ that DXC is built on, and of Slang.
constexpr std::string_view kKeywords = R"(
    alignas alignof asm asm_fragment associatedtype auto break case catch cbuffer center centroid char class
    column_major compile compile_fragment const const_cast constexpr continue decltype default defer defined delete
    discard do dyn dynamic_cast each else enum expand explicit export extension extern false for friend func fxgroup
    globallycoherent goto groupshared if implementing import in indices inline inout interface internal let line lineadj
    linear long module mutable namespace new no_diff noexcept nointerpolation none noperspective nullptr operator out
    packoffset pass payload point precise primitives private property protected public register reinterpret_cast
    reordercoherent return row_major sample sampler sampler_state shared short signed sizeof snorm some stateblock
    stateblock_state static static_assert static_cast string struct switch tbuffer technique technique10 technique11
    template texture this This throw triangle triangleadj true try typealias typedef typeid typename typeof uniform
    union unorm unsigned using var vertices virtual void volatile wchar_t while NULL)";

constexpr std::string_view kTypes = R"(
    AppendStructuredBuffer BlendState Buffer ByteAddressBuffer ComputeShader ConstantBuffer ConsumeStructuredBuffer
    DepthStencilState DepthStencilView DomainShader GeometryShader HullShader InputPatch LineStream OutputPatch
    PixelShader PointStream RWBuffer RWByteAddressBuffer RWStructuredBuffer RWTexture1D RWTexture1DArray RWTexture2D
    RWTexture2DArray RWTexture3D RasterizerState RayDesc RayQuery RaytracingAccelerationStructure RenderTargetView
    SamplerComparisonState SamplerState StructuredBuffer Texture Texture1D Texture1DArray Texture2D Texture2DArray
    Texture2DMS Texture2DMSArray Texture3D TextureBuffer TextureCube TextureCubeArray TriangleStream VertexShader
    int8_t4_packed matrix pixelfragment pixelshader uint8_t4_packed vector vertexfragment vertexshader)";

/// These are reserved because a function of the same name would overload the intrinsic.
constexpr std::string_view kIntrinsics = R"(
    abort abs acos all and any asdouble asfloat asfloat16 asin asint asint16 asuint asuint16 atan atan2 ceil clamp clip
    cos cosh countbits cross ddx ddx_coarse ddx_fine ddy ddy_coarse ddy_fine degrees determinant distance dot dot2add
    dot4add_i8packed dot4add_u8packed dst errorf exp exp2 f16tof32 f32tof16 faceforward firstbithigh firstbitlow floor
    fma fmod frac frexp fwidth isfinite isinf isnan ldexp length lerp lit log log10 log2 mad max min modf msad4 mul noise
    normalize or pow printf radians rcp reflect refract reversebits round rsqrt saturate select sign sin sincos sinh
    smoothstep sqrt step tan tanh transpose trunc
    AllMemoryBarrier AllMemoryBarrierWithGroupSync DeviceMemoryBarrier DeviceMemoryBarrierWithGroupSync
    GroupMemoryBarrier GroupMemoryBarrierWithGroupSync InterlockedAdd InterlockedAnd InterlockedCompareExchange
    InterlockedCompareStore InterlockedExchange InterlockedMax InterlockedMin InterlockedOr InterlockedXor
    QuadReadAcrossDiagonal QuadReadAcrossX QuadReadAcrossY QuadReadLaneAt WaveActiveAllEqual WaveActiveAllTrue
    WaveActiveAnyTrue WaveActiveBallot WaveActiveBitAnd WaveActiveBitOr WaveActiveBitXor WaveActiveCountBits WaveActiveMax
    WaveActiveMin WaveActiveProduct WaveActiveSum WaveGetLaneCount WaveGetLaneIndex WaveIsFirstLane WavePrefixCountBits
    WavePrefixProduct WavePrefixSum WaveReadLaneAt WaveReadLaneFirst)";

/// Whether a name is `float`, `uint3`, `half4x2` or the like.
bool is_numeric_type(std::string_view name) {
  static const text::Words scalars = text::set_of(
      "bool double dword float float16_t float32_t float64_t half int int8_t int16_t int32_t int64_t "
      "min10float "
      "min12int min16float min16int min16uint uint uint8_t uint16_t uint32_t uint64_t");
  const auto take = [&](std::string_view letters) {
    const bool is_there = !name.empty() && letters.find(name.back()) != std::string_view::npos;
    name.remove_suffix(is_there ? 1 : 0);
    return is_there;
  };
  if (take("1234") && take("x") && !take("1234")) return false;
  return scalars.contains(name);
}

bool is_keyword_or_type(std::string_view name) {
  static const text::Words keywords = text::set_of(kKeywords);
  static const text::Words types = text::set_of(kTypes);
  return keywords.contains(name) || types.contains(name) || is_numeric_type(name);
}

bool is_reserved(std::string_view name) {
  static const text::Words intrinsics = text::set_of(kIntrinsics);
  return is_keyword_or_type(name) || intrinsics.contains(name);
}

/// Rejects `__name` and `_Name` too, which C reserves for the compiler.
bool is_identifier(std::string_view name) {
  const std::vector<std::string_view> words = text::words_of(name);
  if (words.size() != 1 || words[0] != name || (name[0] >= '0' && name[0] <= '9')) return false;
  return name[0] != '_' || (name.size() > 1 && name[1] >= 'a');
}

}  // namespace

text::Vocabulary vocabulary() {
  return {.is_identifier = is_identifier,
          .is_reserved = is_reserved,
          .is_reserved_for_members = is_keyword_or_type,
          .may_be_hidden = [](std::string_view) { return false; },
          .members_hide_types = true};
}

}  // namespace lanework::hlsl::back
