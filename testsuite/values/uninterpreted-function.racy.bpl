//xfail:race
// Nothing says that the function is injective.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;
function place(int): int;

procedure {:kernel} uninterpreted_function(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  A[place(tid)] := tid; //~ race
}
