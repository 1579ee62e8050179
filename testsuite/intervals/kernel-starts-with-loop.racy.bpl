//xfail:race
// The first block heads a loop. The barrier at the start of the kernel is not passed again.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} kernel_starts_with_loop(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var i: int where i == 0;
head:
  A[tid + i] := i; //~ race
  i := i + 1;
  if (i < 2) {
    goto head;
  }
}
