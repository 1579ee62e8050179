//xfail:race
//--num-groups=2 --requires=n==33
// A shift by 33 bits is one by one.
@group(0) @binding(0) var<storage, read_write> cells: array<u32>;
@group(0) @binding(1) var<uniform> n: u32;
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) me: u32, @builtin(global_invocation_id) id: vec3u) {
  cells[id.x >> n] = id.x; //~ race
}
