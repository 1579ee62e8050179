//xfail:race
// Each arm assigns a constant, but the threads take different arms.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} divergent_join(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var shift: int;
  if (tid mod 2 == 0) {
    shift := 1;
  } else {
    shift := 0;
  }
  A[tid + shift] := tid; //~ race
}
