procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
var A: [int]int;
const N: int;

procedure {:kernel} shift(tid: ThreadId)
  requires 0 <= tid && tid < 64;
  modifies A;
{
  var i, x: int;
  i := 0;
  while (i < N) {
    x := A[tid + 1];
    call {:barrier_id 1} BARRIER();
    A[tid] := x;
    i := i + 1;
  }
}
