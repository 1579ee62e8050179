//pass
//--num-groups=2
// The election follows the loop.
var<workgroup> totals: array<u32, 64>;
@compute @workgroup_size(64)
fn main(@builtin(subgroup_id) team: u32, @builtin(subgroup_invocation_id) lane: u32) {
  for (var turn = 0u; ; turn++) {
    if turn == lane % 2u {
      break;
    }
  }
  if subgroupElect() { totals[team] = 1u; }
}
