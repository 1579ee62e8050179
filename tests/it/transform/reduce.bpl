procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} reduce(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var s: int;
  s := N div 2;
  while (s > 0) {
    if (tid < s) {
      A[tid] := A[tid] + A[tid + s];
    }
    call {:barrier_id 1} BARRIER();
    s := s div 2;
  }
}
