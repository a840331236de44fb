struct Votes
{
    uint rank, count, ballot, first;
    int lowest;
    uint bits, any, all;
};

StructuredBuffer<int> values;
RWStructuredBuffer<Votes> votes;

// Only the lanes with an odd value take part.
[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID)
{
    int value = values[id.x];
    Votes v = (Votes)0;
    if (value & 1)
    {
        bool positive = value > 0;
        v.rank = WavePrefixCountBits(positive);
        v.count = WaveActiveCountBits(positive);
        v.ballot = WaveActiveBallot(positive).x;
        v.first = WaveReadLaneFirst(id.x);
        v.lowest = WaveActiveMin(value);
        v.bits = WaveActiveBitXor(asuint(value));
        v.any = WaveActiveAnyTrue(value > 90);
        v.all = WaveActiveAllTrue(value > -90);
    }
    votes[id.x] = v;
}
