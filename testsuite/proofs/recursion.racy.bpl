//xfail:unsupported
// Recursion is not followed, so the kernel is never verified.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure fill(slot: int, depth: int)
  modifies A;
{
  A[slot] := depth;
  if (depth > 0) {
    call fill(slot + 1, depth - 1); //~ unsupported
  }
}

procedure {:kernel} recursion(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  call fill(tid, N);
}
