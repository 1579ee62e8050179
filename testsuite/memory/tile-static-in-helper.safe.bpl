//pass
// The helper's shared local is indexed by the thread.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;

procedure stash(id: int)
{
  var {:tile_static} tile: [int]int;
  tile[id] := id;
}

procedure {:kernel} tile_static_in_helper(tid: ThreadId)
  requires 0 <= tid && tid < N;
{
  call stash(tid);
}
