//xfail:race
//--num-groups=[4,4]
// Rows are one shorter than the image is wide.
@group(0) @binding(0) var<storage, read_write> cells: array<u32>;
@group(0) @binding(1) var canvas: texture_2d<f32>;
@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let size = textureDimensions(canvas);
  if all(id.xy < size) { cells[id.y * (size.x - 1u) + id.x] = id.x; } //~ race
}
