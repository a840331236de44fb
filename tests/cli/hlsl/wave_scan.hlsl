static const uint kThreads = 128;

RWByteAddressBuffer data : register(u0);
groupshared uint waveTotals[kThreads / 4];

// An exclusive prefix sum of each group's 512 words, in place.
[numthreads(kThreads, 1, 1)]
void main(uint3 dtid : SV_DispatchThreadID, uint3 gtid : SV_GroupThreadID)
{
    const uint wave = gtid.x / WaveGetLaneCount();
    uint4 v = data.Load4(dtid.x * 16);
    uint own = v.x + v.y + v.z + v.w;
    uint before = WavePrefixSum(own);
    uint total = WaveReadLaneAt(before + own, WaveGetLaneCount() - 1);
    if (WaveGetLaneIndex() == 0)
        waveTotals[wave] = total;
    GroupMemoryBarrierWithGroupSync();

    for (uint w = 0; w != wave; w++)
        before += waveTotals[w];
    data.Store4(dtid.x * 16, before + uint4(0, v.x, v.x + v.y, own - v.w));
}
