//xfail:NOT_ALL_VERIFIED
//--num-groups=2
// The texture is written on both sides of a barrier for buffers.
@group(0) @binding(0) var<storage, read_write> cells: array<u32>;
@group(0) @binding(1) var canvas: texture_storage_2d<r32uint, write>;
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) me: u32, @builtin(global_invocation_id) id: vec3u) {
  cells[id.x] = me; //~ race
  textureStore(canvas, vec2(id.x ^ 1u, 0u), vec4(0u)); //~ race
  storageBarrier();
  textureStore(canvas, vec2(id.x, 0u), vec4(cells[id.x ^ 1u])); //~ race
}
