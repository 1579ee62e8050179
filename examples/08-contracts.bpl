//pass
// Procedures and specifications: what is proved, and what is taken on trust.

procedure {:barrier} BARRIER();
type {:thread_id} ThreadId = int;
const N: int;
var Keys, Buckets: [int]int;

// A procedure with no body is known only by its contract. Its `ensures` is trusted, and the report lists it.
procedure hash(key: int) returns (bucket: int);
  ensures 0 <= bucket && bucket < 4;

// A procedure with a body is inlined. Its contract is proved at each call.
procedure count(owner: int, bucket: int)
  requires 0 <= bucket && bucket < 4;
  modifies Buckets;
{
  Buckets[4 * owner + bucket] := Buckets[4 * owner + bucket] + 1;
}

// Each thread counts its key in four buckets of its own.
procedure {:kernel} histogram(tid: ThreadId)
  requires 0 <= tid && tid < N;
  modifies Buckets;
{
  var bucket: int;
  call bucket := hash(Keys[tid]);
  // An `assert` is proved. An `assume` would be trusted and listed.
  assert 4 * tid + bucket < 4 * N;
  call count(tid, bucket);
}
