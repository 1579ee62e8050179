//xfail:race
// Within one iteration the indices differ, but with no barrier the threads need not be in the same one.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} own_counter(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var i: int;
  i := 0;
  while (i < 4) {
    A[tid + i] := i; //~ race
    i := i + 1;
  }
}
