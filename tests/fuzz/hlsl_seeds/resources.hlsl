#pragma kernel main TAPS=2
#pragma multi_compile _ WIDE
struct Pass { Texture2D<float4> source; SamplerState how; float4 at(float2 p) { return source.SampleLevel(how, p, 0); } };
Pass pass;
Texture2DArray<float> layers[2] : register(t4, space1);
SamplerComparisonState nearer;
RWTexture2D<unorm float4> target;
globallycoherent RWTexture3D<uint> counts;
AppendStructuredBuffer<uint2> found;
RWByteAddressBuffer a, b;
Buffer<half2> typed;
RaytracingAccelerationStructure scene;
RWByteAddressBuffer either(bool first) { return first ? a : b; }
template <typename T> T corner(Texture2D<T> t) { return t.mips[1][uint2(0, 0)]; }
void unused() { RayQuery<RAY_FLAG_NONE> query; discard; }

[numthreads(2, 2, 1)]
void main(uint3 id : SV_DispatchThreadID) {
  uint width, height;
  target.GetDimensions(width, height);
  target[id.xy] = pass.at(id.xy / float2(width, height)) + corner(pass.source) + pass.source.GatherGreen(pass.how, 0.5, int2(1, 0));
  target[id.xy].y += layers[id.x % TAPS].SampleCmpLevelZero(nearer, float3(0.5, 0.5, 1), typed[id.y].x);
  InterlockedAdd(counts[id], 1);
  DeviceMemoryBarrierWithGroupSync();
  either(id.x == 0).Store(4, counts.Load(id));
  found.Append(id.xy);
}
