//xfail:race
// The helper's shared local is one variable for all threads.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;

procedure stash(id: int)
{
  var {:tile_static} tile: [int]int;
  tile[0] := id; //~ race
}

procedure {:kernel} tile_static_in_helper(tid: ThreadId)
  requires 0 <= tid && tid < N;
{
  call stash(tid);
}
