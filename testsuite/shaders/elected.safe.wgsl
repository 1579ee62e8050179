//pass
//--num-groups=2
// One invocation of each subgroup stores.
enable subgroups;
var<workgroup> totals: array<u32, 64>;
@compute @workgroup_size(64)
fn main(@builtin(subgroup_id) team: u32) {
  let total = subgroupAdd(1u);
  if subgroupElect() { totals[team] = total; }
}
