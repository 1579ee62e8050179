//xfail:barrier-divergence
// The odd threads end while the others wait.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} return_before_barrier(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  if (tid mod 2 == 1) {
    return; //~ barrier-divergence
  }
  call {:barrier_id 1} BARRIER(); //~ barrier-divergence
  A[tid] := 0;
}
