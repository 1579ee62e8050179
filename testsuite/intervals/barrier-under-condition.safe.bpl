//pass
// All threads agree on the condition round the barrier.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;

procedure {:kernel} barrier_under_condition(tid: ThreadId)
  requires 0 <= tid && tid < N;
{
  if (N > 4) {
    call {:barrier_id 1} BARRIER();
  }
}
