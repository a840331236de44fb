namespace stats
{
struct Moments
{
    float count, mean, squares;

    float Variance() { return squares / count; }

    static Moments Of(float value)
    {
        Moments m = { 1, value, 0 };
        return m;
    }
};

Moments Merge(Moments a, Moments b)
{
    float delta = b.mean - a.mean, count = a.count + b.count;
    Moments m;
    m.count = count;
    m.mean = a.mean + delta * b.count / count;
    m.squares = a.squares + b.squares + delta * delta * a.count * b.count / count;
    return m;
}
}

RWStructuredBuffer<float> rows;
groupshared stats::Moments moments[32];

[numthreads(32, 1, 1)]
void main(uint id : SV_DispatchThreadID, uint lane : SV_GroupIndex)
{
    moments[lane] = stats::Moments::Of(rows[id]);
    for (uint width = 16; width; width >>= 1)
    {
        GroupMemoryBarrierWithGroupSync();
        if (lane < width) moments[lane] = stats::Merge(moments[lane], moments[lane + width]);
    }
    GroupMemoryBarrierWithGroupSync();
    rows[id] = (rows[id] - moments[0].mean) * rsqrt(moments[0].Variance() + 1e-5);
}
