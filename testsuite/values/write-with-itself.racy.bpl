//xfail:race
// The only access of the kernel races with itself.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} write_with_itself(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  if (tid >= 1) {
    A[0] := tid; //~ race
  }
}
