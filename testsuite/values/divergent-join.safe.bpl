//pass
// All threads take the same arm, so they have the same offset.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} divergent_join(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var shift: int;
  if (N mod 2 == 0) {
    shift := 1;
  } else {
    shift := 0;
  }
  A[tid + shift] := tid;
}
