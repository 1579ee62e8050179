//pass
// Start here: `racefree examples/01-first-kernel.bpl`.
//
// A kernel is the code of one thread. racefree proves that no two threads race, however many there are.
// Line 1 says what `racefree test` should expect of the file.

// Every kernel file declares one barrier and one type of thread ids.
procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;

// A constant is the same for all threads. Nothing fixes N, so the proof holds for every N.
const N: int;

// Globals are shared by all threads.
var X, Y, Sum: [int]int;

// The threads are the ids that satisfy the `requires` clauses.
procedure {:kernel} add(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies Sum;
{
  // Any number of threads may read one element. Each writes only its own.
  Sum[tid] := X[tid] + Y[0];
}
