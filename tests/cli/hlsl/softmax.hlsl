#define THREADS 64

#define REDUCE_NAME Max
#define REDUCE_WAVE WaveActiveMax
#define REDUCE_COMBINE max
#include "include/block_reduce.hlsli"

#define REDUCE_NAME Sum
#define REDUCE_WAVE WaveActiveSum
#define REDUCE_COMBINE(a, b) a + b
#include "include/block_reduce.hlsli"

#define FOR_EACH_COLUMN(c) for (uint c = tid; c < columns; c += THREADS)

cbuffer Shape { uint columns; }
RWStructuredBuffer<float> logits;

[numthreads(THREADS, 1, 1)]
void main(uint row : SV_GroupID, uint tid : SV_GroupIndex)
{
    const uint start = row * columns;
    float largest = asfloat(0xff800000);
    FOR_EACH_COLUMN(i) largest = max(largest, logits[start + i]);
    largest = BlockMax(largest, tid);

    float sum = 0;
    FOR_EACH_COLUMN(j) sum += exp(logits[start + j] - largest);
    float scale = rcp(BlockSum(sum, tid));
    FOR_EACH_COLUMN(k) logits[start + k] = exp(logits[start + k] - largest) * scale;
}
