//xfail:race
// Each variable is the id on entry, and the zero takes three iterations to reach the index.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} facts_fall_one_by_one(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var i, x, y, z: int;
  i, x, y, z := 0, tid, tid, tid;
  while (i < 4) {
    A[x] := tid; //~ race
    x, y, z := y, z, 0;
    i := i + 1;
  }
}
