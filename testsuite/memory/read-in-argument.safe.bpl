//pass
// The argument is the thread's own element.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure ignore(x: int)
{
}

procedure {:kernel} read_in_argument(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  A[tid] := 1;
  call ignore(A[tid]);
}
