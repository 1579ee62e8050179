//pass
// All threads leave the loop, through its barrier, in the same iteration.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;

procedure {:kernel} barrier_before_break(tid: ThreadId)
  requires 0 <= tid && tid < N;
{
  var i: int;
  i := 0;
  while (true) {
    if (i == N) {
      call {:barrier_id 1} BARRIER();
      break;
    }
    i := i + 1;
  }
}
