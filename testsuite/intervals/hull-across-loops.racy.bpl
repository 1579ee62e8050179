//xfail:race

// Alike accesses in different loops are judged together, each with its own counter and guard.
procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
var A: [int]int;

procedure {:kernel} k(tid: ThreadId)
  requires 0 <= tid && tid < 8;
  modifies A;
{
  var i: int;
  i := 0;
  while (i < 100) {
    if (tid < 4) { A[4 * tid] := i; A[4 * tid + 1] := i; }
    i := i + 1;
  }
  i := 0;
  while (i < 100) {
    if (tid >= 4) { A[4 * tid + 2] := i; A[4 * tid + 6] := i; } //~ race
    i := i + 1;
  }
}
