//xfail:race
//--num-groups=2 --requires=SIZE==64
// The override is the size of the workgroup, and no barrier follows the store.
@group(0) @binding(0) var<storage, read_write> cells: array<u32>;
override SIZE: u32 = 1;
var<workgroup> tile: array<u32, SIZE>;
@compute @workgroup_size(SIZE)
fn main(@builtin(local_invocation_index) me: u32, @builtin(global_invocation_id) id: vec3u) {
  tile[me] = id.x; //~ race
  cells[id.x] = tile[SIZE - 1u - me]; //~ race
}
