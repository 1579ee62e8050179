//pass
// A barrier in a loop. Each round folds the upper half of the live elements onto the lower half.
//
// racefree checks the code from each barrier to the next. `racefree transform` prints those pieces, and
// `racefree transform --format dot` draws how they connect.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var A: [int]int;

procedure {:kernel} sum(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var half: int;
  half := N div 2;
  // All threads have the same `half`, so they go round equally often.
  while (half > 0) {
    // The writes are below `half`, and the only reads of another thread's element are from `half` up.
    if (tid < half) {
      A[tid] := A[tid] + A[tid + half];
    }
    call {:barrier_id 1} BARRIER();
    half := half div 2;
  }
}
