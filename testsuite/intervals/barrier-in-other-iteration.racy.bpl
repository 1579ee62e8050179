//xfail:barrier-divergence
// Each thread passes the barrier once, but odd and even threads do so in different iterations.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;

procedure {:kernel} barrier_in_other_iteration(tid: ThreadId)
  requires 0 <= tid && tid < N;
{
  var i: int;
  i := 0;
  while (i < 2) {
    if (i == tid mod 2) {
      call {:barrier_id 1} BARRIER(); //~ barrier-divergence
    }
    i := i + 1;
  }
}
