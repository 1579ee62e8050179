//pass
// All threads leave the loop after the same pass of its barrier.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;

procedure {:kernel} exit_after_barrier(tid: ThreadId)
  requires 0 <= tid && tid < N && N <= 8;
{
  var i: int;
  i := 0;
  while (true) {
    call {:barrier_id 1} BARRIER();
    if (i >= N) {
      break;
    }
    i := i + 1;
  }
}
