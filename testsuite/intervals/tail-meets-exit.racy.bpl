//xfail:race
// The last iteration's write meets the read after the loop.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A, B: [int]int;

procedure {:kernel} tail_meets_exit(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A, B;
{
  var i: int;
  i := 0;
  while (i < 4) {
    call {:barrier_id 1} BARRIER();
    A[tid] := i; //~ race
    i := i + 1;
  }
  B[tid] := A[tid + 1]; //~ race
}
