//xfail:race
// Each thread has its own array, and reads back the zero.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} private_array(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var mine: [int]int;
  mine[0] := tid;
  mine[1] := 0;
  A[mine[1]] := tid; //~ race
}
