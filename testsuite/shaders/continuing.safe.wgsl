//pass
//--num-groups=2
// A continue still runs the barrier in the continuing block.
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) me: u32, @builtin(global_invocation_id) id: vec3u) {
  var turn = 0u;
  loop {
    if me == turn { continue; }
    continuing {
      workgroupBarrier();
      turn++;
      break if turn == 4u;
    }
  }
}
