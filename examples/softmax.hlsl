// The softmax of each row, with one group to a row. Try -D THREADS=256.
// lanework: --workgroups 16 --bind logits=random:16000 --bind probabilities=zeros:16000
// lanework: --bind Shape={"columns": 1000}

#ifndef THREADS
#define THREADS 64
#endif

#define FOR_EACH_ELEMENT(i) for (uint i = row * columns + thread; i < (row + 1) * columns; i += THREADS)

cbuffer Shape : register(b0) { uint columns; };
StructuredBuffer<float> logits : register(t0);
RWStructuredBuffer<float> probabilities : register(u0);

// The sum of exp(x - largest) over some logits.
struct Partial
{
    float largest;
    float sum;
};

static const float kLowest = -3.402823466e38;

groupshared Partial partials[THREADS / 4];  // A wave has at least four lanes.

Partial OverWave(Partial own)
{
    Partial whole;
    whole.largest = WaveActiveMax(own.largest);
    whole.sum = WaveActiveSum(own.sum * exp(own.largest - whole.largest));
    return whole;
}

void Absorb(inout Partial total, float largest, float sum)
{
    float top = max(total.largest, largest);
    total.sum = total.sum * exp(total.largest - top) + sum * exp(largest - top);
    total.largest = top;
}

[numthreads(THREADS, 1, 1)]
void main(uint row : SV_GroupID, uint thread : SV_GroupIndex)
{
    Partial own = { kLowest, 0 };
    FOR_EACH_ELEMENT(i)
        Absorb(own, logits[i], 1);

    Partial wave = OverWave(own);
    if (WaveIsFirstLane())
        partials[thread / WaveGetLaneCount()] = wave;
    GroupMemoryBarrierWithGroupSync();

    Partial total = partials[0];
    for (uint w = 1; w * WaveGetLaneCount() < THREADS; ++w)
        Absorb(total, partials[w].largest, partials[w].sum);
    FOR_EACH_ELEMENT(j)
        probabilities[j] = exp(logits[j] - total.largest) / total.sum;
}
