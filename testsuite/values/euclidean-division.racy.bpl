//xfail:race
// Division rounds down, so -2 and -1 go to the same element.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} euclidean_division(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  if (tid == 0 || tid == 1) {
    A[(tid - 2) div 2] := tid; //~ race
  }
}
