struct Constants
{
    float scale;
    int offset;
};

ConstantBuffer<Constants> cb : register(b0);
StructuredBuffer<float> x : register(t0);
RWStructuredBuffer<float> y : register(u0);

[RootSignature("RootConstants(num32BitConstants=2, b0), SRV(t0), UAV(u0)")]
[numthreads(64, 1, 1)]
void main(uint i : SV_DispatchThreadID)
{
    uint count, stride;
    x.GetDimensions(count, stride);
    if (i >= count)
        return;
    y[i] += mad(cb.scale, x[i], cb.offset) + stride;
}
