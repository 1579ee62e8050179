//xfail:race
// The invariant says that tid is 0, but only of the thread that reaches the loop.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} invariant_where_reached(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var i: int;
  if (tid == 0) {
    i := 0;
    while (i < N)
      invariant tid == 0;
    {
      i := i + 1;
    }
  }
  A[0] := tid; //~ race
}
