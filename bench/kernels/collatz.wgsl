// How many Collatz steps each number takes to reach 1, in workgroups of one, as first shaders are written.
// lanework: --workgroups 6 --bind numbers=[1, 2, 3, 7, 27, 97] --bind steps=zeros:6

const OVERFLOW = 0xffffffffu;

@group(0) @binding(0) var<storage, read> numbers: array<u32>;
@group(0) @binding(1) var<storage, read_write> steps: array<u32>;

fn steps_to_one(start: u32) -> u32 {
  var n = start;
  var count = 0u;
  while (n > 1u) {
    if (n % 2u == 0u) {
      n /= 2u;
    } else {
      if (n >= OVERFLOW / 3u) {
        return OVERFLOW;
      }
      n = 3u * n + 1u;
    }
    count++;
  }
  return count;
}

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) gid: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let i = gid.y * groups.x + gid.x;
  if (i < arrayLength(&numbers)) {
    steps[i] = steps_to_one(numbers[i]);
  }
}
