#pragma once
#include "common.hlsli"

float4 UnpackRGBA8(uint packed)
{
    return float4((packed.xxxx >> uint4(0, 8, 16, 24)) & 0xFF) / 255.0;
}

float3 SRGBToLinear(float3 c)
{
    return select(c <= 0.04045, c / 12.92, pow((c + 0.055) / 1.055, 2.4));
}

float Luminance(float3 c) { return dot(c, float3(0.2126, 0.7152, 0.0722)); }
