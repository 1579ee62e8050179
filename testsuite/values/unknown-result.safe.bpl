//pass
// The postcondition keeps the result below 2.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure choose() returns (k: int);
  ensures 0 <= k && k < 2;

procedure {:kernel} unknown_result(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var k: int;
  call k := choose();
  A[2 * tid + k] := tid;
}
