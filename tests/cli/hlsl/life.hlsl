struct ThreadIds
{
    uint3 global : SV_DispatchThreadID;
    uint3 local : SV_GroupThreadID;
    uint3 group : SV_GroupID;
    uint index : SV_GroupIndex;
};

cbuffer Board : register(b0) { int2 size; }
StructuredBuffer<uint> before : register(t0);
RWStructuredBuffer<uint> after : register(u0);

static const int kTile = 8, kPadded = kTile + 2;
static const int2 kNeighbours[8] = { int2(-1, -1), int2(0, -1), int2(1, -1), int2(-1, 0),
                                     int2(1, 0),   int2(-1, 1), int2(0, 1),  int2(1, 1) };
groupshared bool alive[kPadded * kPadded];

int Flatten(int2 at, int width) { return at.y * width + at.x; }

[numthreads(kTile, kTile, 1)]
void main(ThreadIds ids)
{
    for (int i = ids.index; i < kPadded * kPadded; i += kTile * kTile)
    {
        int2 at = int2(ids.group.xy) * kTile + int2(i % kPadded, i / kPadded) - 1;
        alive[i] = before[Flatten((at + size) % size, size.x)] != 0;
    }
    GroupMemoryBarrierWithGroupSync();

    int2 centre = ids.local.xy + 1;
    int count = 0;
    for (int n = 0; n < 8; n++)
        count += alive[Flatten(centre + kNeighbours[n], kPadded)];
    after[Flatten(ids.global.xy, size.x)] = count == 3 || count == 2 && alive[Flatten(centre, kPadded)];
}
