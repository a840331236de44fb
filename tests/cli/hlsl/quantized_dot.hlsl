struct Block
{
    float scale;
    uint quants[4];
};

ByteAddressBuffer weights : register(t0, space1);
StructuredBuffer<Block> activations : register(t0, space2);
RWByteAddressBuffer result : register(u0);

static const int kBlocks = 3;

[numthreads(32, 1, 1)]
void main(uint3 id : SV_DispatchThreadID)
{
    float sum = 0.0f;
    for (int b = 0; b < kBlocks; b++)
    {
        Block w = weights.Load<Block>((id.x * kBlocks + b) * 20);
        int acc = 0;
        for (int q = 0; q < 4; q++)
            acc = dot4add_i8packed(w.quants[q], activations[b].quants[q], acc);
        sum += acc * w.scale * activations[b].scale;
    }
    result.Store<float>(id.x * 4, sum);
}
