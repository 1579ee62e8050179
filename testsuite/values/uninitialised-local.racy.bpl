//xfail:race
// An unassigned local has its own value in each thread.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} uninitialised_local(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var shift: int;
  A[tid + shift] := tid; //~ race
}
