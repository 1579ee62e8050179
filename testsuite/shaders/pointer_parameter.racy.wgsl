//xfail:race
//--num-groups=2
// Neighbours pass it the same index.
@group(0) @binding(0) var<storage, read_write> cells: array<u32>;
fn put(to: ptr<storage, array<u32>, read_write>, at: u32, value: u32) { (*to)[at] = value; } //~ race
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) me: u32, @builtin(global_invocation_id) id: vec3u) {
  put(&cells, id.x / 2u, me);
}
