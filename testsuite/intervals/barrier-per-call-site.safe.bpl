//pass
// Both arms call the helper, and all threads take the same arm.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;

procedure wait()
{
  call {:barrier_id 1} BARRIER();
}

procedure {:kernel} barrier_per_call_site(tid: ThreadId)
  requires 0 <= tid && tid < N;
{
  if (N mod 2 == 0) {
    call wait();
  } else {
    call wait();
  }
}
