// Moves each particle one time step, under gravity and drag, with a bounce off the ground.
// lanework: --workgroups 4 --bind before=random:250 --bind after=zeros:250
// lanework: --bind params={"gravity": [0, -9.8, 0], "dt": 0.01, "drag": 0.1, "bounce": 0.8, "count": 250}

struct Params {
  gravity: vec3f,
  dt: f32,
  drag: f32,
  bounce: f32,
  count: u32,
}

struct Particle {
  position: vec3f,
  velocity: vec3f,
  age: f32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> before: array<Particle>;
@group(0) @binding(2) var<storage, read_write> after: array<Particle>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) gid: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let i = gid.y * groups.x * 64u + gid.x;
  if (i >= params.count) {
    return;
  }
  var p = before[i];
  if (p.position.y < 0.0 && p.velocity.y < 0.0) {
    p.velocity.y *= -params.bounce;
  }
  let acceleration = params.gravity - params.drag * length(p.velocity) * p.velocity;
  p.velocity += acceleration * params.dt;
  p.position += p.velocity * params.dt;
  p.age += params.dt;
  after[i] = p;
}
