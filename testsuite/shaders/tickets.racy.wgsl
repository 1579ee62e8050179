//xfail:race
//--num-groups=2
// An atomic load gives everyone the same place.
@group(0) @binding(0) var<storage, read_write> next: atomic<u32>;
@group(0) @binding(1) var<storage, read_write> cells: array<u32>;
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) me: u32, @builtin(global_invocation_id) id: vec3u) {
  cells[atomicLoad(&next)] = id.x; //~ race
}
