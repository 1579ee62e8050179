//xfail:race
// With M = 0 the loop, and its barrier, are skipped.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A, B: [int]int;
const M: int;
axiom M >= 0;

procedure {:kernel} zero_trip_loop(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A, B;
{
  var i: int;
  A[tid] := 1; //~ race
  i := 0;
  while (i < M) {
    call {:barrier_id 1} BARRIER();
    i := i + 1;
  }
  B[tid] := A[tid + 1]; //~ race
}
