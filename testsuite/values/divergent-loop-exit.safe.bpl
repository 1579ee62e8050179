//pass
// All threads leave the loop with the same counter.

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
  while (i < N) {
    i := i + 1;
  }
  A[tid + i] := tid;
}
