RWStructuredBuffer<uint4> hashes;

uint Hash(uint v);

uint Hash(uint2 v) { return Hash(v.x ^ Hash(v.y)); }
uint Hash(float v) { return Hash(asuint(v)) + 1; }
uint Hash(int v) { return Hash(uint(v)) + 2; }

uint Hash(uint v)
{
    uint state = v * 747796405u + 2891336453u;
    uint word = ((state >> ((state >> 28u) + 4u)) ^ state) * 277803737u;
    return (word >> 22u) ^ word;
}

uint Draw(inout uint seed) { return seed = Hash(seed); }

[numthreads(4, 4, 2)]
void main(uint3 id : SV_DispatchThreadID, uint index : SV_GroupIndex)
{
    uint seed = index;
    Draw(seed);
    hashes[index] = uint4(Hash(id.xy), Hash(id.z + 0.5f), Hash(-int(index)), Draw(seed));
}
