//pass
// A constant is the same for all threads.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;
const M: int;

procedure {:kernel} havoc_per_thread(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var shift: int;
  shift := M;
  A[tid + shift] := tid;
}
