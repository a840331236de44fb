typedef struct { uint count; float softening; } Params;
typedef struct { float4 position_and_mass, velocity; } Body;

KERNEL(64, 1)(constant Params* params, const global Body* bodies, global float3* accelerations) {
  int i = get_global_id(0);
  if (i >= params->count) return;
  float4 own = bodies[i].position_and_mass;
  float x = own.x, y = own.y, z = own.z, ax = 0, ay = 0, az = 0;
  UNROLL for (int j = 0; j < params->count; j++) {
    float4 other = bodies[j].position_and_mass;
    float dx = other.x - x, dy = other.y - y, dz = other.z - z;
    float inverse = rsqrt(dx * dx + dy * dy + dz * dz + params->softening);
    float pull = other.w * inverse * inverse * inverse;
    ax += dx * pull, ay += dy * pull, az += dz * pull;
  }
  vstore3((float3)(ax, ay, az), 0, (global float*)&accelerations[i]);
}
