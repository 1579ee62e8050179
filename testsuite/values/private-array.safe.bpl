//pass
// Each thread has its own array, and reads back its id.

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
  A[mine[0]] := tid;
}
