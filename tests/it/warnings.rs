//! A report says what was proved, and warns of what has no effect.

use crate::support::{Tree, kernel, safe, text};

fn warnings(tree: &Tree, words: &str) -> Vec<String> {
    let report = tree.run(&format!("verify --format json {words}")).json();
    let all = report["warnings"].as_array().unwrap();
    all.iter().map(|warning| text(&warning["message"]).to_owned()).collect()
}

#[test]
fn each_option_that_weakens_the_claim_is_listed() {
    let tree = Tree::new(&[("k.cu", "__global__ void k(int *a) { a[threadIdx.x] = 1; }")]);
    let listed = |option| tree.kernels(&format!("k.cu {option}"))[0]["assumptions"].to_string();
    let plain = listed("");
    for option in [
        "--allow-benign",
        "--allow-early-exit",
        "--only-divergence",
        "--only-intra-group",
        "--only-requires",
        "--warp-sync=32",
    ] {
        assert!(listed(option).contains(option) && !plain.contains(option), "{option}");
    }
}

#[test]
fn allow_benign_is_offered_only_where_it_accepts_the_race() {
    let offers = |body: &str| {
        let tree = Tree::new(&[("k.bpl", &kernel(body).replace("A[tid] := tid;", ""))]);
        let offers = tree.run("k.bpl").expect(1, &[]).out.contains("--allow-benign");
        assert_eq!(offers, tree.run("k.bpl --allow-benign").status == 0, "{body}");
        offers
    };
    assert!(offers("A[0] := N;"));
    assert!(!offers("A[0] := tid;"));
    assert!(!offers("A[0] := if N * N == 152399025 then tid else 0;"));
}

#[test]
fn a_misspelt_attribute_gets_a_warning() {
    let with = |attribute: &str| {
        let source = safe().replace("var x", &format!("var {attribute} x"));
        Tree::new(&[("k.bpl", &source)])
    };
    for attribute in ["{:tilestatic}", "{:Tile_Static}", "{ : tile_statics }"] {
        for command in ["verify", "check"] {
            with(attribute)
                .run(&format!("{command} k.bpl"))
                .expect(0, &["k.bpl:5:", "did you mean `tile_static`?"]);
        }
    }
    for attribute in ["{:tile_static}", "{:my_own}", "/* {:tilestatic} */"] {
        assert_eq!(warnings(&with(attribute), "k.bpl"), [""; 0], "{attribute}");
    }
}

#[test]
fn a_setting_that_matches_nothing_gets_a_warning() {
    let config = "include = ['a', 'inculde']
        [[override]]
        path = ['a', 'scr/*.bpl', '!gone.bpl']
        kernel = ['k*', 'scan']
        [[override]]
        kernel = 'other'";
    let other = safe().replace(" k(", " other(");
    let tree = Tree::new(&[("racefree.toml", config), ("a/k.bpl", &safe()), ("b/k.bpl", &other)]);
    let always = ["`inculde` is not a folder", "`scr/*.bpl` matches no kernel file"];
    let all = [&always[..], &["`scan` matches no kernel"]].concat();
    assert_eq!(warnings(&tree, "."), all);
    assert_eq!(warnings(&tree, "a"), all);
    // These runs cannot know which kernels `a` holds.
    assert_eq!(warnings(&tree, "b"), always);
    assert_eq!(warnings(&tree, "a --kernel k"), always);
    tree.run("--format short .").expect(0, &["racefree.toml:1:17: warning[unused-setting]"]);
}
