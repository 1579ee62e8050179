//xfail:race
// Each thread chooses its own value.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;
const M: int;

procedure {:kernel} havoc_per_thread(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var shift: int;
  shift := M;
  havoc shift;
  A[tid + shift] := tid; //~ race
}
