//pass
// Only a private variable is forgotten.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} havoc_shared(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var x: int;
  if (tid == 0) {
    havoc x;
  }
  A[tid] := x;
}
