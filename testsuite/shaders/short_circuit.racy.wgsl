//xfail:race
//--num-groups=2
// Both operands of & are evaluated.
@group(0) @binding(0) var<storage, read_write> cells: array<u32>;
var<workgroup> slot: u32;
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) me: u32, @builtin(global_invocation_id) id: vec3u) {
  if me == 0u { slot = 1u; } //~ race
  if (me == 0u) & (slot == 1u) { cells[id.x] = 1u; } //~ race
}
