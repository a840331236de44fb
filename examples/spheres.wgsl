// Ray-traces three glossy spheres on a chequered floor, into a storage texture of any size.
// lanework: --workgroups 8,8 --bind picture=zeros:384x256

@group(0) @binding(0) var picture: texture_storage_2d<rgba8unorm, write>;

struct Sphere { centre: vec3f, radius: f32, colour: vec3f }

const spheres = array(
  Sphere(vec3(-1.9, 0.8, 5.6), 0.8, vec3(0.9, 0.1, 0.05)),
  Sphere(vec3(0.1, 1.1, 6.4), 1.1, vec3(0.05, 0.3, 0.9)),
  Sphere(vec3(1.6, 0.6, 4.7), 0.6, vec3(0.95, 0.65, 0.05)));
const sun = normalize(vec3f(-0.6, 0.8, -0.5));
const far = 1e4;

struct Hit { distance: f32, normal: vec3f, colour: vec3f }

fn cast_ray(origin: vec3f, direction: vec3f) -> Hit {
  var hit = Hit(far, vec3f(0, 1, 0), vec3f());
  if direction.y < 0 {
    hit.distance = min(-origin.y / direction.y, far);
    let square = vec2i(floor(origin.xz + hit.distance * direction.xz));
    hit.colour = vec3f(select(0.8, 0.25, ((square.x + square.y) & 1) == 0));
  }
  for (var i = 0; i < 3; i++) {
    let to_centre = spheres[i].centre - origin;
    let along = dot(to_centre, direction);
    let inside = spheres[i].radius * spheres[i].radius - dot(to_centre, to_centre) + along * along;
    let distance = along - sqrt(max(inside, 0));
    if inside > 0 && distance > 0 && distance < hit.distance {
      hit = Hit(distance, normalize(distance * direction - to_centre), spheres[i].colour);
    }
  }
  return hit;
}

fn light_along(first: vec3f) -> vec3f {
  var origin = vec3f(0, 1.7, 0);
  var direction = first;
  var light = vec3f();
  var share = 1.0;
  for (var bounce = 0; bounce < 3; bounce++) {
    let hit = cast_ray(origin, direction);
    let sky = mix(vec3(0.8, 0.85, 0.9), vec3(0.15, 0.4, 0.9), saturate(3 * direction.y));
    if hit.distance == far { return light + share * sky; }
    origin += hit.distance * direction + 1e-3 * hit.normal;
    direction = reflect(direction, hit.normal);
    let lit = select(0, saturate(dot(hit.normal, sun)), cast_ray(origin, sun).distance == far);
    let surface = hit.colour * (0.15 + lit) + 2 * lit * pow(saturate(dot(direction, sun)), 80);
    light += 0.85 * share * mix(surface, sky, smoothstep(6, 22, hit.distance));
    share *= 0.15;
  }
  return light;
}

@compute @workgroup_size(8, 8)
fn render(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let size = textureDimensions(picture);
  for (var y = id.y; y < size.y; y += 8 * groups.y) {
    for (var x = id.x; x < size.x; x += 8 * groups.x) {
      var sum = vec3f();
      for (var i = 0u; i < 9; i++) {
        let at = (vec2f(vec2(x, y)) + (vec2f(vec2(i % 3, i / 3)) + 0.5) / 3 - vec2f(size) / 2) / f32(size.y);
        sum += light_along(normalize(vec3(at.x, -at.y - 0.22, 1.35)));
      }
      textureStore(picture, vec2(x, y), vec4(pow(saturate(sum / 9) + 1e-6, vec3(1 / 2.2)), 1));
    }
  }
}
