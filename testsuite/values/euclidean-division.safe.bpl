//pass
// Division rounds down, so -1 and 1 go to different elements.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} euclidean_division(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  if (tid == 2 || tid == 0) {
    A[(tid - 1) div 2] := tid;
  }
}
