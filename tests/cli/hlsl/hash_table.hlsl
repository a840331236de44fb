// Counts keys in an open-addressed table, and then reports where no slot matters: by key.
#define SLOTS 128
#define EMPTY 0xffffffff

StructuredBuffer<uint> keys;
RWStructuredBuffer<uint> counts;

groupshared uint slotKeys[SLOTS];
groupshared uint slotCounts[SLOTS];

uint Claim(uint key)
{
    uint slot = key * 7 % SLOTS;
    [allow_uav_condition]
    while (true)
    {
        uint previous;
        InterlockedCompareExchange(slotKeys[slot], EMPTY, key, previous);
        if (previous == EMPTY || previous == key) break;
        slot = (slot + 1) % SLOTS;
    }
    return slot;
}

[numthreads(SLOTS, 1, 1)]
void main(uint i : SV_GroupIndex)
{
    slotKeys[i] = EMPTY;
    slotCounts[i] = 0;
    AllMemoryBarrierWithGroupSync();
    uint slot = Claim(keys[i]);
    InterlockedAdd(slotCounts[slot], 1);
    AllMemoryBarrierWithGroupSync();
    counts[i] = slotCounts[slot];
}
