// 28 bytes: a structured buffer pads nothing.
struct Particle
{
    float3 position;
    float3 velocity;
    float life;
};

cbuffer Simulation
{
    float3 gravity;
    float dt;
    float2 drag;
    float3 floorNormal;  // It would straddle two rows, so it starts the next.
    uint count;
};

RWStructuredBuffer<Particle> particles;

[numthreads(128, 1, 1)]
void main(uint3 id : SV_DispatchThreadID)
{
    if (id.x >= count) return;

    Particle p = particles[id.x];
    p.velocity += gravity * dt;
    p.velocity.xz *= 1 - drag;
    p.position += p.velocity * dt;
    [branch] if (dot(p.position, floorNormal) < 0)
        p.velocity = reflect(p.velocity, normalize(floorNormal));
    particles[id.x] = p;
    particles[id.x].life = saturate(p.life - dt);
}
