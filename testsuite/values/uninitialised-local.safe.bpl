//pass
// The local is assigned before it is read.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} uninitialised_local(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var shift: int;
  shift := N;
  A[tid + shift] := tid;
}
