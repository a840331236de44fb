#include "include/common.hlsli"

#if !defined(GROUP_SIZE) || (GROUP_SIZE & (GROUP_SIZE - 1)) != 0
#error GROUP_SIZE must be a power of two
#endif

#define OP_SUM 0
#define OP_MAX 1

#if OP == OP_SUM
#  define COMBINE(a, b) ((a) + (b))
#elif OP == OP_MAX
#  define COMBINE max
#endif

#define STEP(n)                                                      \
    do {                                                             \
        if (GROUP_SIZE > n && GI < n)                                \
            partial[GI] = COMBINE(partial[GI], partial[GI + n]);     \
        SYNC();                                                      \
    } while (0)

StructuredBuffer<int> values : register(t0);
RWStructuredBuffer<int> results : register(u0);

groupshared int partial[GROUP_SIZE];

[numthreads(GROUP_SIZE, 1, 1)]
void main(uint3 Gid : SV_GroupID, uint GI : SV_GroupIndex)
{
    uint first = Gid.x * (GROUP_SIZE * 2) + GI;
    partial[GI] = COMBINE(values[first], values[first + GROUP_SIZE]);
    SYNC();
    STEP(128); STEP(64); STEP(32); STEP(16); STEP(8); STEP(4); STEP(2); STEP(1);
    if (!GI) results[Gid.x] = partial[0];
}
