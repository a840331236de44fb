// Copies out one member of each kind, to show where it lies.
struct Light
{
    float3 direction;
    float2 range;
};

cbuffer Packed : register(b0)
{
    float a;
    float2 b;
    float2 c;
    float list[3];
    float afterList;
    Light lights[2];
    float3x2 columns;
    float afterColumns;
    row_major float3x2 rows;
    bool flag;
};

cbuffer Placed : register(b1)
{
    float2 late : packoffset(c2.z);
    float early : packoffset(c0.y);
};

RWStructuredBuffer<float> found : register(u0);

static uint next = 0;
void Emit(float value) { found[next++] = value; }

[numthreads(1, 1, 1)]
void main()
{
    Emit(a);
    Emit(b.x);
    Emit(c.x);
    for (int i = 0; i < 3; ++i) Emit(list[i]);
    Emit(afterList);
    Emit(lights[0].direction.z);
    Emit(lights[1].range.y);
    Emit(columns[2][0]);
    Emit(columns[0][1]);
    Emit(afterColumns);
    Emit(rows[2][0]);
    Emit(rows[0][1]);
    Emit(flag);
    Emit(late.y);
    Emit(early);
}
