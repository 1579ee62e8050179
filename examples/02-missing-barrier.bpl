//xfail:race
// A data race. Each thread reads its neighbour's element, which the neighbour may already have overwritten.
//
// racefree shows both lines, two threads and the element. It says `defect` only after it has run those two
// threads and seen the race happen.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} rotate(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  // Locals are private to the thread.
  var next: int;
  next := A[(tid + 1) mod N];
  // To fix it, make every thread finish its read first:
  // call {:barrier_id 1} BARRIER();
  A[tid] := next;
}
