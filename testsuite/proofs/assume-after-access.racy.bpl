//xfail:race
// The writes have happened by the time that the threads block.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} assume_after_access(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  A[0] := tid; //~ race
  assume tid == 0;
}
