// The acceleration of each body under the gravity of all of them.
// lanework: --workgroups 2 --bind params={"count": 100, "softening": 0.01}
// lanework: --bind bodies=random:100 --bind accelerations=zeros:100

struct Params {
  count: u32,
  softening: f32,
}

struct Body {
  position: vec3f,
  mass: f32,
  velocity: vec3f,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> bodies: array<Body>;
@group(0) @binding(2) var<storage, read_write> accelerations: array<vec3f>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) gid: vec3u) {
  let i = gid.x;
  if (i >= params.count) {
    return;
  }
  let position = bodies[i].position;
  var acceleration = vec3f(0.0);
  for (var j = 0u; j < params.count; j++) {
    let other = bodies[j];
    let offset = other.position - position;
    let inverse = inverseSqrt(dot(offset, offset) + params.softening);
    acceleration += offset * (other.mass * inverse * inverse * inverse);
  }
  accelerations[i] = acceleration;
}
