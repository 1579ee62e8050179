//xfail:race
// Assigning a row writes all of its elements, and a neighbour reads one.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;
var Grid: [int][int]int;

procedure {:kernel} whole_row(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A, Grid;
{
  var row: [int]int;
  Grid[tid] := row; //~ race
  A[tid] := Grid[tid + 1][7]; //~ race
}
