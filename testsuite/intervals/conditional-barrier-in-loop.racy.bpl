//xfail:race
// Only odd iterations end at the barrier, so two threads can be one iteration apart.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} conditional_barrier_in_loop(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var i: int;
  i := 0;
  while (i < 4) {
    A[tid + i] := i; //~ race
    if (i mod 2 == 1) {
      call {:barrier_id 1} BARRIER();
    }
    i := i + 1;
  }
}
