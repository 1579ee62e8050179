//xfail:barrier-divergence
// Each thread goes round the loop a different number of times.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;

procedure {:kernel} barrier_trip_count(tid: ThreadId)
  requires 0 <= tid && tid < N;
{
  var i: int;
  i := 0;
  while (i < tid) {
    call {:barrier_id 1} BARRIER(); //~ barrier-divergence
    i := i + 1;
  }
} //~ barrier-divergence
