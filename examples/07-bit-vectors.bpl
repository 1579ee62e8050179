//xfail:race
// Machine arithmetic. `int` is unbounded, but bit-vectors wrap as a GPU's registers do.
//
// Each thread owns a row of 256 elements, but the index has only 16 bits: thread 256 lands on the row of thread 0.
// With at most 256 threads the kernel is verified.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = bv16;
var Rows: [bv16]bv16;

// Operations on bit-vectors are functions that name their SMT-LIB meaning.
function {:bvbuiltin "bvmul"} times(bv16, bv16): bv16;
function {:bvbuiltin "bvult"} below(bv16, bv16): bool;

procedure {:kernel} clear(tid: ThreadId)
  requires below(tid, 512bv16);
  modifies Rows;
{
  Rows[times(tid, 256bv16)] := tid;
}
