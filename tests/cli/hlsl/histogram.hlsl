#define BINS 256

ByteAddressBuffer pixels : register(t0);
RWByteAddressBuffer histogram : register(u0);
groupshared uint local[BINS];

[numthreads(16, 16, 1)]
void main(uint index : SV_GroupIndex, uint2 group : SV_GroupID)
{
    local[index] = 0;
    GroupMemoryBarrierWithGroupSync();

    uint size;
    pixels.GetDimensions(size);
    for (uint address = 4 * (group.x * BINS + index); address < size; address += 4 * 3 * BINS)
    {
        uint word = pixels.Load(address);
        [unroll(4)] for (uint byte = 0; byte < 4; ++byte, word >>= 8)
            InterlockedAdd(local[word & 0xffu], 1);
    }
    GroupMemoryBarrierWithGroupSync();
    histogram.InterlockedAdd(index << 2, local[index]);
}
