//xfail:race
//--num-groups=2
// Workgroup memory starts as zero, and nothing else.
@group(0) @binding(0) var<storage, read_write> cells: array<u32>;
var<workgroup> steps: array<u32, 64>;
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) me: u32, @builtin(global_invocation_id) id: vec3u) {
  cells[id.x * steps[me]] = id.x; //~ race
}
