#ifndef COMMON_HLSLI
#define COMMON_HLSLI

#define PI 3.14159265f
#define DIV_UP(a, b) (((a) + (b) - 1) / (b))
#define SYNC() GroupMemoryBarrierWithGroupSync()

#endif
