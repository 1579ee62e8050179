//xfail:race
//--num-groups=2
// storageBarrier does not order a texture.
@group(0) @binding(0) var canvas: texture_storage_2d<r32uint, read_write>;
var<workgroup> seen: array<u32, 64>;
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) me: u32, @builtin(global_invocation_id) id: vec3u) {
  textureStore(canvas, vec2(id.x, 0u), vec4(1u)); //~ race
  storageBarrier();
  seen[me] = textureLoad(canvas, vec2(id.x ^ 1u, 0u)).x; //~ race
}
