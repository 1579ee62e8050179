//xfail:barrier-divergence
// The barrier is on the way out of the loop, but inside its text, so the iterations must agree.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;

procedure {:kernel} barrier_before_break(tid: ThreadId)
  requires 0 <= tid && tid < N;
{
  var i: int;
  i := 0;
  while (true) {
    if (i == tid) {
      call {:barrier_id 1} BARRIER(); //~ barrier-divergence
      break;
    }
    i := i + 1;
  }
}
