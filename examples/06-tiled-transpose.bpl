//pass
// Arrays of two dimensions, and scratch memory. A square of threads transposes a matrix through a tile.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const Side: int;
axiom Side > 0;
var Matrix: [int, int]int;

procedure {:kernel} transpose(tid: ThreadId)
  requires 0 <= tid && tid < Side * Side;
  modifies Matrix;
{
  // This local is shared by all threads, like `__shared__` in CUDA.
  var {:tile_static} tile: [int, int]int;
  var row, column: int;
  // `div` and `mod` are Euclidean: the remainder is never negative.
  row, column := tid div Side, tid mod Side;
  tile[row, column] := Matrix[row, column];
  call {:barrier_id 1} BARRIER();
  Matrix[row, column] := tile[column, row];
}
