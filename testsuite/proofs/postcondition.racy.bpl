//xfail:assertion
// The element grows by two.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} postcondition(tid: ThreadId)
  requires 0 <= tid && tid < N;
  ensures A[tid] == old(A[tid]) + 1; //~ assertion
  modifies A;
{
  A[tid] := A[tid] + 2;
}
