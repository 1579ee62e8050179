//xfail:race
//--allow-benign
// Most pairs write the same value, but one does not.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} some_values_differ(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  A[0] := if tid == 5 then 1 else 0; //~ race
}
