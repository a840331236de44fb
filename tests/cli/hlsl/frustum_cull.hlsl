struct Frustum { float4 planes[6]; };
struct Bounds { float3 center; float radius; };
struct DrawArguments { uint indexCount, instanceCount, firstVisible, lastVisible; };

ConstantBuffer<Frustum> frustum : register(b0);
StructuredBuffer<Bounds> objects : register(t0);
RWStructuredBuffer<DrawArguments> draw : register(u0);
RWStructuredBuffer<uint> visibleBits : register(u1);

bool IsInside(float4 planes[6], Bounds bounds)
{
    bool inside = true;
    for (int i = 0; i < 6 && inside; ++i)
        inside = dot(planes[i], float4(bounds.center, 1)) > -bounds.radius;
    return inside;
}

[numthreads(64, 1, 1)]
void main(uint id : SV_DispatchThreadID)
{
    if (IsInside(frustum.planes, objects[id]))
    {
        uint slot;
        InterlockedAdd(draw[0].instanceCount, 1, slot);
        InterlockedMin(draw[0].firstVisible, id);
        InterlockedMax(draw[0].lastVisible, id);
        InterlockedOr(visibleBits[id / 32], 1u << id % 32);
    }
}
