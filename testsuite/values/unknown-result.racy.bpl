//xfail:NOT_ALL_VERIFIED
// Nothing bounds the result from above. The race rests on a guess, so it is not confirmed.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure choose() returns (k: int);
  ensures 0 <= k;

procedure {:kernel} unknown_result(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var k: int;
  call k := choose();
  A[2 * tid + k] := tid; //~ race
}
