//xfail:race
// The cell changes between the two loads.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A, B: [int]int;

procedure {:kernel} load_across_barrier(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A, B;
{
  var before, after: int;
  before := B[0];
  call {:barrier_id 1} BARRIER();
  if (tid == 0) {
    B[0] := before + 1;
  }
  call {:barrier_id 2} BARRIER();
  after := B[0];
  A[tid * (1 + before - after)] := tid; //~ race
}
