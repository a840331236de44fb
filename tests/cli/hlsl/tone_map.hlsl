#include "include/color.hlsli"
#include "include/common.hlsli"
#include "include/color.hlsli"

static const float3x3 Crosstalk =
{
    { 0.6, 0.3, 0.1 },
    { 0.1, 0.8, 0.1 },
    { 0.0, 0.2, 0.8 }
};
static const float Stops[] = { 0.5, 1, 2, 4 };

StructuredBuffer<uint> image;
RWStructuredBuffer<float4> graded;

[numthreads(8, 8, 1)]
void main(uint3 id : SV_DispatchThreadID)
{
    uint index = id.y * 16 + id.x;
    float4 texel = UnpackRGBA8(image[index]);
    float3 color = mul(Crosstalk, SRGBToLinear(texel.rgb)) * Stops[id.y % 4];
    color = lerp(Luminance(color), color, 0.75);
    texel.bgr = color / (1 + color);
    texel.a = smoothstep(0.25, 0.75, texel.a) * step(8, id.x);
    graded[index] = texel;
}
