//xfail:barrier-divergence
// Nothing guards the barrier, but threads leave the loop after different passes of it.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;

procedure {:kernel} exit_after_barrier(tid: ThreadId)
  requires 0 <= tid && tid < N && N <= 8;
{
  var i: int;
  i := 0;
  while (true) {
    call {:barrier_id 1} BARRIER(); //~ barrier-divergence
    if (i >= tid) {
      break;
    }
    i := i + 1;
  }
} //~ barrier-divergence
