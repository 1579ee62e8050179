// Names that collide with the printer's, each kind of shared variable, and a barrier inlined twice.
procedure {:barrier} SYNC();
type Lane;
type {:thread_id} Id = Lane;
function slot(Lane): int;
axiom (forall a, b: Lane :: slot(a) == slot(b) ==> a == b);
function {:bvbuiltin "sign_extend 8"} widen(bv8): bv16;
function {:bvbuiltin "bvsle"} at_most(bv16, bv16): bool;
function {:builtin "bv2int"} number(bv8): int;
function {:builtin "(_ int2bv 8)"} byte(int): bv8;
function twice(x: int): int { x * x + x }
var base: int;
var ArrayBase: int;
var LOG_READ: [Lane]bool;
var \int: [bv8, int]bv8;
var cube: [int][int][int]int;

procedure elsewhere();
  modifies ArrayBase;

procedure step(t: Id) modifies LOG_READ; {
  LOG_READ[t] := !LOG_READ[t];
  call {:barrier_id 7} SYNC();
}

procedure {:kernel} Barrier_0_to_7(me: Id)
  requires ArrayBase == 0;
  modifies ArrayBase, LOG_READ, \int, cube;
{
  var {:tile_static} tile: [int]int;
  var own: [int]int;
  var b: bv8;
  call step(me);
  havoc b;
  own[1] := twice(twice(twice(twice(twice(twice(twice(twice(twice(twice(twice(twice(slot(me)))))))))))));
  cube[1][2] := own;
  tile[number(b)] := cube[3][4][5];
barrier_label_7:
  if (at_most(widen(b), 3bv16)) { \int[b, -1] := byte(own[1])[4:0] ++ b[8:4]; }
  call step(me);
  if (*) { goto barrier_label_7; }
  call elsewhere();
}
