#define BLOCK 256

typedef uint2 Pair;  // A key and its payload.

RWStructuredBuffer<Pair> pairs : register(u0);
groupshared Pair block[BLOCK];

void Order(inout Pair a, inout Pair b, in bool descending = false)
{
    if ((a.x > b.x) != descending)
    {
        Pair t = a;
        a = b;
        b = t;
    }
}

[numthreads(BLOCK / 2, 1, 1)]
void main(uint3 Gid : SV_GroupID, uint GI : SV_GroupIndex)
{
    const uint base = Gid.x * BLOCK;
    block[GI] = pairs[base + GI];
    block[GI + BLOCK / 2] = pairs[base + GI + BLOCK / 2];

    for (uint k = 2; k <= BLOCK; k <<= 1)
    {
        [loop]
        for (uint j = k / 2; j > 0; j /= 2)
        {
            GroupMemoryBarrierWithGroupSync();
            uint low = (GI & ~(j - 1)) << 1 | GI & (j - 1);
            if (low & k)
                Order(block[low], block[low | j], true);
            else
                Order(block[low], block[low | j]);
        }
    }
    GroupMemoryBarrierWithGroupSync();
    pairs[base + GI] = block[GI];
    pairs[base + GI + BLOCK / 2] = block[GI + BLOCK / 2];
}
