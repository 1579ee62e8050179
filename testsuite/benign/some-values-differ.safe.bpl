//pass
//--allow-benign
// Every two threads that share an element write the same value.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} some_values_differ(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  A[0] := if N == 5 then 1 else 0;
}
