//pass
// The index that was computed before the barrier is the thread's own.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} local_survives_barrier(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var slot: int;
  slot := tid * 2;
  call {:barrier_id 1} BARRIER();
  A[slot] := tid;
}
