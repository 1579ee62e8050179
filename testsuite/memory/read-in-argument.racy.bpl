//xfail:race
// The argument is a neighbour's element, which is read though the callee ignores it.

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
  A[tid] := 1; //~ race
  call ignore(A[tid + 1]); //~ race
}
