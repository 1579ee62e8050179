//xfail:NOT_ALL_VERIFIED
//--num-groups=2
// Each iteration elects an invocation of its own.
var<workgroup> totals: array<u32, 64>;
@compute @workgroup_size(64)
fn main(@builtin(subgroup_id) team: u32, @builtin(subgroup_invocation_id) lane: u32) {
  for (var turn = 0u; ; turn++) {
    if turn == lane % 2u {
      if subgroupElect() { totals[team] = turn; } //~ race
      break;
    }
  }
}
