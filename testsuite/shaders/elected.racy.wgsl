//xfail:race
//--num-groups=2
// Every invocation of a subgroup stores.
enable subgroups;
var<workgroup> totals: array<u32, 64>;
@compute @workgroup_size(64)
fn main(@builtin(subgroup_id) team: u32) {
  let total = subgroupAdd(1u);
  if true { totals[team] = total; } //~ race
}
