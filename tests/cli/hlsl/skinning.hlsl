#define MAX_BONES 5

struct Vertex
{
    float3 position : POSITION;
    uint bones : BLENDINDICES;
    float4 weights : BLENDWEIGHT;
};

struct Bone { row_major float3x4 transform; };

cbuffer Pose : register(b0)
{
    float4x4 viewProjection;
    Bone bones[MAX_BONES];
}

StructuredBuffer<Vertex> vertices : register(t0);
RWStructuredBuffer<float4> clipPositions : register(u0);

[numthreads(32, 1, 1)]
void main(uint3 DTid : SV_DispatchThreadID)
{
    const Vertex v = vertices[DTid.x];
    float3x4 skin = (float3x4)0;
    [unroll]
    for (int i = 0; i < 4; i++)
        skin += bones[(v.bones >> 8 * i) & 255].transform * v.weights[i];
    float3 world = mul(skin, float4(v.position, 1));
    clipPositions[DTid.x] = mul(float4(world, 1.f), viewProjection);
}
