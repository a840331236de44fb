#include "include/common.hlsli"

#define TILE 8
#define AT(matrix_, row, column, width) matrix_[(row) * (width) + (column)]

cbuffer Shape : register(b0) { uint M, N, K; };
StructuredBuffer<float> A : register(t0);
StructuredBuffer<float> B : register(t1);
RWStructuredBuffer<float> C : register(u0);

groupshared float tileA[TILE][TILE], tileB[TILE][TILE + 1];

float Fetch(StructuredBuffer<float> source, uint2 at, uint2 size)
{
    if (any(at >= size)) return 0;
    return AT(source, at.y, at.x, size.x);
}

[numthreads(TILE, TILE, 1)]
void main(uint2 id : SV_DispatchThreadID, uint2 t : SV_GroupThreadID)
{
    float sum = 0;
    for (uint step = 0; step < DIV_UP(K, TILE); ++step)
    {
        tileA[t.y][t.x] = Fetch(A, uint2(step * TILE + t.x, id.y), uint2(K, M));
        tileB[t.y][t.x] = Fetch(B, uint2(id.x, step * TILE + t.y), uint2(N, K));
        SYNC();
        [unroll] for (uint k = 0; k < TILE; ++k)
            sum += tileA[t.y][k] * tileB[k][t.x];
        SYNC();
    }
    if (all(id < uint2(N, M)))
        AT(C, id.y, id.x, N) = sum;
}
