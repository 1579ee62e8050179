//pass
// The idle threads leave after the last barrier.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} return_before_barrier(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  call {:barrier_id 1} BARRIER();
  if (tid mod 2 == 1) {
    return;
  }
  A[tid] := 0;
}
