//xfail:race
// A mention in a condition is an access, even after `false &&`.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} read_in_condition(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  A[tid] := 1; //~ race
  if (false && A[tid + 1] > 0) { //~ race
    return;
  }
}
