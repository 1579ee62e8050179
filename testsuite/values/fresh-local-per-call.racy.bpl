//xfail:race
// The helper's result does not keep its value from the call before.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure pick(id: int, round: int) returns (slot: int)
{
  if (round == 0) {
    slot := id;
  }
}

procedure {:kernel} fresh_local_per_call(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var i, slot: int;
  i := 0;
  while (i < 2) {
    call slot := pick(tid, i);
    A[slot] := tid; //~ race
    i := i + 1;
  }
}
