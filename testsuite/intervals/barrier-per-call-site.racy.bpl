//xfail:barrier-divergence
// Both arms call the helper, but its barrier is a different one at each call.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;

procedure wait()
{
  call {:barrier_id 1} BARRIER(); //~ barrier-divergence
}

procedure {:kernel} barrier_per_call_site(tid: ThreadId)
  requires 0 <= tid && tid < N;
{
  if (tid mod 2 == 0) {
    call wait();
  } else {
    call wait();
  }
}
