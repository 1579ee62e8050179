//pass
//--allow-benign
// All threads write the same value, and the option accepts that.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} equal_values(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  A[0] := N;
}
