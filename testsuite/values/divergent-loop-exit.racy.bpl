//xfail:race
// The counter is the same within an iteration, but the threads leave in different ones.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} divergent_loop_exit(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var i: int;
  i := 0;
  while (i < N - tid) {
    i := i + 1;
  }
  A[tid + i] := tid; //~ race
}
