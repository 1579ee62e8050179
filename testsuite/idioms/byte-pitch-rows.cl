//xfail:needs-precondition
//
// Rows overlap if the pitch is under 2 * n bytes. The start moves all rows alike, so no condition should name it.
kernel void fill_rows(global char *base, ulong start, int n, ulong pitch) {
  global short *row = (global short *)(base + start + get_group_id(0) * pitch);
  for (int i = get_local_id(0); i < n; i += get_local_size(0)) row[i] = get_group_id(0); //~ needs-precondition
}
