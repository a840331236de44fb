// Include this once for each operation, with REDUCE_NAME, REDUCE_WAVE and REDUCE_COMBINE defined.
#include "common.hlsli"

#ifndef PASTE
#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
#endif

groupshared float PASTE(gs_, REDUCE_NAME)[THREADS / 4];

float PASTE(Block, REDUCE_NAME)(float value, uint tid)
{
    value = REDUCE_WAVE(value);
    if (WaveIsFirstLane())
        PASTE(gs_, REDUCE_NAME)[tid / WaveGetLaneCount()] = value;
    SYNC();
    float result = PASTE(gs_, REDUCE_NAME)[0];
    for (uint w = 1; w < DIV_UP(THREADS, WaveGetLaneCount()); ++w)
        result = REDUCE_COMBINE(result, PASTE(gs_, REDUCE_NAME)[w]);
    return result;
}

#undef REDUCE_NAME
#undef REDUCE_WAVE
#undef REDUCE_COMBINE
