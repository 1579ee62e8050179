//xfail:race
//
// Two bounds on one sum close in on an equality while a case is being split.
procedure {:barrier} BARRIER();
type {:thread_id} Id = bv8;
function {:bvbuiltin "bvadd"} ADD(bv8, bv8): bv8;
function {:bvbuiltin "bvsub"} SUB(bv8, bv8): bv8;
function {:bvbuiltin "bvmul"} MUL(bv8, bv8): bv8;
function {:bvbuiltin "bvudiv"} UDIV(bv8, bv8): bv8;
function {:bvbuiltin "bvurem"} UREM(bv8, bv8): bv8;
function {:bvbuiltin "bvshl"} SHL(bv8, bv8): bv8;
function {:bvbuiltin "bvlshr"} LSHR(bv8, bv8): bv8;
function {:bvbuiltin "bvxor"} XOR(bv8, bv8): bv8;
function {:bvbuiltin "bvand"} AND(bv8, bv8): bv8;
function {:bvbuiltin "bvult"} ULT(bv8, bv8): bool;
function {:bvbuiltin "bvule"} ULE(bv8, bv8): bool;
function {:bvbuiltin "bvslt"} SLT(bv8, bv8): bool;
const N, p, q: bv8;
var A, S, T: [bv8]bv8;
axiom (N == 3bv8);
axiom ((ULE(0bv8, p)) && (ULE(p, 3bv8)));
axiom ((ULE(0bv8, q)) && (ULE(q, 1bv8)));
procedure sync() { call {:barrier_id 1} BARRIER(); }
procedure {:kernel} kernel(t: Id)
  requires ((ULE(0bv8, t)) && (ULT(t, N)));
  modifies A, S, T;
{
  var x, y, z, i, j, k, unused: bv8;
  x := 0bv8; y := 0bv8; z := 0bv8; i := 0bv8; j := 0bv8; k := 0bv8;
  i := 0bv8;
  while (ULT(0bv8, ADD(i, 2bv8))) {
    y := ADD(y, i);
    S[ADD(t, y)] := 0bv8; //~ race
    next2: i := ADD(i, 2bv8);
  } done2:
}
