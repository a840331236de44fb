typedef struct { uint count; float softening; } Params;
typedef struct { float4 position_and_mass, velocity; } Body;

KERNEL(64, 1)(constant Params* params, const global Body* bodies, global float3* accelerations) {
  int i = get_global_id(0);
  if (i >= params->count) return;
  float3 position = bodies[i].position_and_mass.xyz, acceleration = 0;
  UNROLL for (int j = 0; j < params->count; j++) {
    float4 other = bodies[j].position_and_mass;
    float3 offset = other.xyz - position;
    float inverse = rsqrt(dot(offset, offset) + params->softening);
    acceleration += offset * (other.w * inverse * inverse * inverse);
  }
  vstore3(acceleration, 0, (global float*)&accelerations[i]);
}
