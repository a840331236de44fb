struct Ray { float3 origin, direction; };
struct Hit { float distance; int sphere; };

StructuredBuffer<float4> spheres;
StructuredBuffer<Ray> rays;
RWStructuredBuffer<Hit> hits;
uint sphereCount;

bool Intersect(const Ray ray, float4 sphere, out float near, out float far)
{
    near = far = 0;
    float3 offset = ray.origin - sphere.xyz;
    float b = dot(offset, ray.direction);
    float discriminant = b * b - dot(offset, offset) + sphere.w * sphere.w;
    if (discriminant < 0) return false;
    near = -b - sqrt(discriminant);
    far = -b + sqrt(discriminant);
    return far > 0;
}

[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID)
{
    Ray ray = rays[id.x];
    ray.direction = normalize(ray.direction);
    Hit best = { 1e3, -1 };
    for (uint i = 0; i < sphereCount; i++)
    {
        float2 t;
        if (!Intersect(ray, spheres[i], t.x, t.y)) continue;
        float nearest = t.x > 0 ? t.x : t.y;
        if (nearest < best.distance) { best.distance = nearest; best.sphere = i; }
    }
    hits[id.x] = best;
}
