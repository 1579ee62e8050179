//xfail:race
// Each iteration loads another offset, and two threads can be in different iterations.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A, B: [int]int;

procedure {:kernel} load_across_iterations(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A, B;
{
  var i: int;
  i := 0;
  while (i < 2) {
    A[tid + B[i]] := i; //~ race
    i := i + 1;
  }
}
