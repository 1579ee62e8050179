//pass
// Each thread keeps to its own row, whatever its iteration.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} own_counter(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var i: int;
  i := 0;
  while (i < 4) {
    A[4 * tid + i] := i;
    i := i + 1;
  }
}
