struct Converted
{
    int truncated;
    uint wrapped;
    float3 splat;
    float2 narrowed;
    int2 compared;
    float mixed;
    int quotient, remainder;
    float fraction;
    int sign;
};

StructuredBuffer<float4> inputs;
RWStructuredBuffer<Converted> outputs;

int2 Swapped(int2 v) { return v.yx; }

[numthreads(32, 1, 1)]
void main(uint i : SV_DispatchThreadID)
{
    vector<float, 4> v = inputs[i] * 100;
    int n = v.x;
    Converted c;
    c.truncated = n;
    c.wrapped = n;
    c.splat = n;
    c.narrowed = Swapped(v.zw);
    c.compared = v.xy > v.zw;
    c.mixed = n / 2 + i / 2.0 + (bool)(i & 2);
    c.quotient = n / 7;
    c.remainder = n % 7;
    c.fraction = frac(v.y) + fmod(v.z, 8);
    c.sign = sign(v.w);
    outputs[i] = c;
}
