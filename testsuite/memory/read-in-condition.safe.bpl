//pass
// A mention in an assumption is no access.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} read_in_condition(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  A[tid] := 1;
  assume A[tid + 1] > 0;
}
