//xfail:race
// The read at the end of one iteration meets the write at the start of the next.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} tail_meets_head(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var i, x: int;
  i := 0;
  while (i < 4) {
    A[tid] := i; //~ race
    call {:barrier_id 1} BARRIER();
    x := A[tid + 1]; //~ race
    i := i + 1;
  }
}
