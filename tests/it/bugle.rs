//! `.gbpl` files with the files that go with them: the source, the `.loc` table and
//! `--boogie-file`.

use serde_json::Value;

use crate::support::{Tree, text};

const SOURCE: &str = "__device__ int peek(int *tile, int i) {
  return tile[i];
}
__global__ void shift(int n) {
  __requires(n == 1);
  __shared__ int tile[9][8];
  tile[0][threadIdx.x] = threadIdx.x;
  peek(tile[0], threadIdx.x + n);
}
";

const DECLARATIONS: &str = "const {:local_id_x} local_id_x: bv32;
const {:group_size_x} sx: bv32; const {:group_size_y} sy: bv32; const {:group_size_z} sz: bv32;
const {:num_groups_x} nx: bv32; const {:num_groups_y} ny: bv32; const {:num_groups_z} nz: bv32;
axiom sx == 8bv32 && sy == 1bv32 && sz == 1bv32 && nx == 1bv32 && ny == 1bv32 && nz == 1bv32;
function {:bvbuiltin \"bvadd\"} ADD(bv32, bv32): bv32;
var {:group_shared} $$0: [bv32]bv32;
axiom {:array_info \"$$0\"} {:elem_width 32} {:source_name \"tile\"} \
{:source_elem_width 32} {:source_dimensions \"9,8\"} true;
";

/// The store is on line 13 of the whole file, and the load on line 15.
const SHIFT: &str = "procedure {:source_name \"shift\"} {:kernel} $_Z5shifti($n: bv32)
requires {:sourceloc_num 0} $n == 1bv32;
{
  var v0: bv32;
  assert {:sourceloc} {:sourceloc_num 1} true;
  $$0[local_id_x] := local_id_x;
  assert {:sourceloc} {:sourceloc_num 2} true;
  v0 := $$0[ADD(local_id_x, $n)];
}
";

fn location_table() -> String {
    let frame = |line, column, file| format!("{line}\x1f{column}\x1f{file}\x1f.\x1f\x1e");
    let load = frame(40, 1, "absent.h") + &frame(2, 10, "k.cu") + &frame(8, 3, "k.cu");
    [frame(5, 3, "k.cu"), frame(7, 24, "k.cu"), load].map(|record| record + "\x1d").concat()
}

/// The places of the two accesses of a kernel's only finding, in order.
fn accesses(kernel: &Value) -> Vec<String> {
    let [finding] = &kernel["findings"].as_array().unwrap()[..] else {
        panic!("not one finding: {kernel}")
    };
    let place =
        |span: &Value| format!("{}:{}:{}", text(&span["file"]), span["line"], span["column"]);
    let mut places: Vec<String> =
        finding["spans"].as_array().unwrap()[..2].iter().map(place).collect();
    places.sort();
    places
}

#[test]
fn a_race_is_shown_in_the_source_in_its_words() {
    let gbpl = format!("{DECLARATIONS}{SHIFT}");
    let tree =
        Tree::new(&[("sub/k.gbpl", &gbpl), ("sub/k.loc", &location_table()), ("sub/k.cu", SOURCE)]);
    let kernel = &tree.kernels("sub/k.gbpl")[0];
    assert_eq!([text(&kernel["kernel"]), text(&kernel["verdict"])], ["shift", "defect"]);
    assert_eq!(accesses(kernel), ["sub/k.cu:2:10", "sub/k.cu:7:24"]);
    assert!(text(&kernel["findings"][0]["message"]).contains("`tile[0]["), "{kernel}");
    assert_eq!(kernel["assumptions"][0], "the precondition `__requires(n == 1)` (k.cu:5) holds");
}

#[test]
fn without_the_source_or_a_usable_table_the_boogie_is_shown() {
    let gbpl = format!("{DECLARATIONS}{SHIFT}");
    for others in [
        &[][..],
        &[("k.loc", &*location_table())],
        &[("k.loc", "\x1f\x1dx\x1e\x1d"), ("k.cu", SOURCE)],
    ] {
        let tree = Tree::new(&[&[("k.gbpl", &*gbpl)], others].concat());
        assert_eq!(accesses(&tree.kernels("k.gbpl")[0]), ["k.gbpl:13:3", "k.gbpl:15:9"]);
    }
}

#[test]
fn a_boogie_file_adds_axioms_which_are_listed() {
    let kernel =
        "function f(bv32): bv32; procedure {:kernel} $k() { $$0[f(local_id_x)] := local_id_x; }";
    let axiom = "axiom (forall x: bv32 :: f(x) == ADD(x, 1bv32));";
    let tree = Tree::new(&[("k.gbpl", &format!("{DECLARATIONS}{kernel}")), ("f.bpl", axiom)]);
    assert_eq!(tree.verdicts("k.gbpl"), ["k.gbpl defect"]);
    let kernel = &tree.kernels("k.gbpl --boogie-file=f.bpl")[0];
    assert_eq!(kernel["verdict"], "verified");
    assert!(text(&kernel["assumptions"][0]).contains("f(x) == ADD(x, 1bv32)"), "{kernel}");
}
