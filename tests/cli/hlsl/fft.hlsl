#include "include/common.hlsli"

#define LOG_SIZE 6
#define SIZE (1 << LOG_SIZE)

typedef float2 Complex;

RWStructuredBuffer<Complex> signal;
groupshared Complex pingPong[2][SIZE];

inline Complex Times(Complex a, Complex b) { return mul(a, float2x2(b, float2(-b.y, b.x))); }

[numthreads(SIZE, 1, 1)]
void main(uint id : SV_DispatchThreadID, uint i : SV_GroupIndex)
{
    uint side = 0;
    pingPong[side][reversebits(i) >> (32 - LOG_SIZE)] = signal[id];
    for (uint span = 1; span < SIZE; span *= 2, side ^= 1)
    {
        SYNC();
        Complex twiddle;
        sincos(-PI * (i % (2 * span)) / span, twiddle.y, twiddle.x);
        pingPong[1 - side][i] = pingPong[side][i & ~span] + Times(pingPong[side][i | span], twiddle);
    }
    signal[id] = pingPong[side][i];
}
