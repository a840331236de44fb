// Mixes two tracks of 16-bit stereo samples.
struct Frame
{
    int16_t left, right;
    uint16_t ticks;
};

StructuredBuffer<Frame> first;
ByteAddressBuffer second;
RWStructuredBuffer<Frame> mixed;

int16_t AddSaturated(int16_t a, int16_t b) { return (int16_t)clamp(int(a) + int(b), -32768, 32767); }

[numthreads(64, 1, 1)]
void main(uint i : SV_DispatchThreadID)
{
    Frame a = first[i];
    int16_t2 b = second.Load<int16_t2>(4 * i);
    Frame result = { AddSaturated(a.left, b.x), AddSaturated(a.right, b.y), a.ticks };
    result.ticks += uint16_t(40000);  // It wraps.
    mixed[i] = result;
}
