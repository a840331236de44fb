// What is left of a dispatch when there is no work.
// lanework: --workgroups 1

@compute @workgroup_size(1)
fn main() {}
