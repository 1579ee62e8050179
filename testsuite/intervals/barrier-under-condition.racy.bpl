//xfail:barrier-divergence
// Only thread 0 reaches the barrier.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;

procedure {:kernel} barrier_under_condition(tid: ThreadId)
  requires 0 <= tid && tid < N;
{
  if (tid == 0) {
    call {:barrier_id 1} BARRIER(); //~ barrier-divergence
  }
} //~ barrier-divergence
