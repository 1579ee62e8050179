//pass
//--num-groups=2
// The texture is written only after the barrier, which need not order it.
@group(0) @binding(0) var<storage, read_write> cells: array<u32>;
@group(0) @binding(1) var canvas: texture_storage_2d<r32uint, write>;
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) me: u32, @builtin(global_invocation_id) id: vec3u) {
  cells[id.x] = me;
  storageBarrier();
  textureStore(canvas, vec2(id.x, 0u), vec4(cells[id.x ^ 1u]));
}
