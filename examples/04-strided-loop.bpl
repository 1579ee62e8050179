//pass
// Loops need no invariants. N threads share out an array of any length: thread t takes t, t + N, t + 2N and so on.
//
// With no barrier in the loop, two threads can be in different iterations, and the proof allows for that.
// Change the step to N - 1 to see a race between two iterations.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N, Length, Factor: int;
var A: [int]int;

procedure {:kernel} scale(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies A;
{
  var i: int;
  i := tid;
  while (i < Length) {
    A[i] := Factor * A[i];
    i := i + N;
  }
}
