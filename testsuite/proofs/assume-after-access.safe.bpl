//pass
// The threads block before the write.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} assume_after_access(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  assume tid == 0;
  A[0] := tid;
}
