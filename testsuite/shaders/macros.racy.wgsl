//xfail:race
//--num-groups=2
// The default leaves no room for the second store.
#ifndef STEP
#define STEP 1u
#endif
@group(0) @binding(0) var<storage, read_write> cells: array<u32>;
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) me: u32, @builtin(global_invocation_id) id: vec3u) {
  cells[id.x * STEP] = 1u; //~ race
  cells[id.x * STEP + 1u] = 2u; //~ race
}
