procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} rotate(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var next: int;
  next := A[tid + 1];
  A[tid] := next;
  assert N != 7;
}
