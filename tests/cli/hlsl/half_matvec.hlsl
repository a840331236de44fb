#define COLUMNS 24

struct Epilogue
{
    float16_t scale;
    float16_t2 limits;
    float bias;
};

ConstantBuffer<Epilogue> epilogue;
ByteAddressBuffer weights;
StructuredBuffer<float16_t4> x;
RWStructuredBuffer<float16_t> y;

[numthreads(32, 1, 1)]
void main(uint row : SV_DispatchThreadID)
{
    float sum = epilogue.bias;
    for (uint i = 0; i < COLUMNS / 4; i++)
    {
        float16_t4 w = weights.Load<float16_t4>((row * COLUMNS + 4 * i) * sizeof(float16_t));
        sum += dot((float4)w, (float4)x[i]);
    }
    y[row] = clamp(float16_t(sum) * epilogue.scale, epilogue.limits.x, epilogue.limits.y);
}
