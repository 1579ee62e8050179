//pass
// All threads meet at the barrier in iteration 1.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;

procedure {:kernel} barrier_in_other_iteration(tid: ThreadId)
  requires 0 <= tid && tid < N;
{
  var i: int;
  i := 0;
  while (i < 2) {
    if (i == 1) {
      call {:barrier_id 1} BARRIER();
    }
    i := i + 1;
  }
}
