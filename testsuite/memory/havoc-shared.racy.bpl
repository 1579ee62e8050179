//xfail:race
// Forgetting a shared array writes all of it.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} havoc_shared(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var x: int;
  if (tid == 0) {
    havoc A; //~ race
  }
  A[tid] := x; //~ race
}
