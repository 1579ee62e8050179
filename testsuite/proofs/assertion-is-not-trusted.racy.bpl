//xfail:assertion
// The assertion fails for thread 0.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;

procedure {:kernel} assertion_is_not_trusted(tid: ThreadId)
  requires 0 <= tid && tid < N;
{
  assert tid > 0; //~ assertion
}
