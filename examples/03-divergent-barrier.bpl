//xfail:barrier-divergence
// Barrier divergence. All threads must reach the same barrier, but those past the end of the data skip this one.
//
// To fix it, close the `if` before the barrier and open another after it.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N, Length: int;
axiom 0 < Length && Length <= N;
var A: [int]int;

procedure {:kernel} reverse(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var mine: int;
  if (tid < Length) {
    mine := A[tid];
    // Each barrier call has a positive id of its own.
    call {:barrier_id 1} BARRIER();
    A[Length - 1 - tid] := mine;
  }
}
