//xfail:race
// The index that was computed before the barrier is shared by two threads.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} local_survives_barrier(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var slot: int;
  slot := tid div 2;
  call {:barrier_id 1} BARRIER();
  A[slot] := tid; //~ race
}
