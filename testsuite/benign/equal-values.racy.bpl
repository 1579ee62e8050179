//xfail:race
// Equal values are still a race unless --allow-benign is given.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} equal_values(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  A[0] := N; //~ race
}
