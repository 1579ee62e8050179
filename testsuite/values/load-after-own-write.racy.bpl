//xfail:race
// The second write replaces the id.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A, B: [int]int;

procedure {:kernel} load_after_own_write(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A, B;
{
  B[tid] := tid;
  B[tid] := 0;
  A[B[tid]] := tid; //~ race
}
