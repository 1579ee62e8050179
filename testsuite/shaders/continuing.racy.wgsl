//xfail:barrier-divergence
//--num-groups=2
// A continue skips the barrier.
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) me: u32, @builtin(global_invocation_id) id: vec3u) {
  var turn = 0u;
  loop {
    if me == turn { continue; }
    workgroupBarrier(); //~ barrier-divergence
    continuing {
      turn++;
      break if turn == 4u;
    }
  }
}
