StructuredBuffer<uint> words;
RWStructuredBuffer<uint3> results;

uint Spread(uint x)
{
    static const uint masks[4] = { 0x00FF00FF, 0x0F0F0F0F, 0x33333333, 0x55555555 };
    x &= 0xFFFF;
    for (int i = 0; i < 4; i++)
        x = (x | x << (8 >> i)) & masks[i];
    return x;
}

[numthreads(64, 1, 1)]
void main(uint i : SV_DispatchThreadID)
{
    uint w = words[i];
    results[2 * i] = uint3(countbits(w), firstbithigh(w), firstbitlow(w));
    results[2 * i + 1].x = reversebits(w);
    results[2 * i + 1].yz = uint2(Spread(w) | Spread(w >> 16) << 1, f32tof16(2 * f16tof32(w & 0x33FF | 0x400)));
}
