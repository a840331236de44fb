// Reads every word once, and does next to nothing else.
@group(0) @binding(0) var<storage> words: array<vec4i>;
@group(0) @binding(1) var<storage, read_write> sink: array<i32>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let at = group.x * 1024 + lane;
  let mixed = words[at] ^ words[at + 256] ^ words[at + 512] ^ words[at + 768];
  if (mixed.x ^ mixed.y ^ mixed.z ^ mixed.w) == 0x5eed {
    sink[0] = 1;
  }
}
