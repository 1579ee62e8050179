//pass
// Every thread goes round the loop equally often.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;

procedure {:kernel} barrier_trip_count(tid: ThreadId)
  requires 0 <= tid && tid < N;
{
  var i: int;
  i := 0;
  while (i < N) {
    call {:barrier_id 1} BARRIER();
    i := i + 1;
  }
}
