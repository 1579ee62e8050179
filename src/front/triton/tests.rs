//! The reader on text that no Triton prints. `tests/it/triton.rs` runs the real ones.

use std::sync::Arc;

use serde_json::{from_value, json};

use super::Triton;
use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::SourceMap;
use crate::front::{FrontEnd, Lowered};
use crate::ir::Action;

const CODE: &str = r#"#loc = loc("k\C3\A9.py":1:1)
module {
  tt.func public @k(%out: !tt.ptr<f32> {tt.divisibility = 16 : i32} loc("out"(#loc)), %n: i32 loc("n"(#loc))) {
    %c0 = arith.constant 0 : i32 loc(#loc)
    %c1 = arith.constant 1 : i32 loc(#loc)
    %one = arith.constant dense<1.000000e+00> : tensor<16xf32> loc(#loc)
    %range = tt.make_range {end = 16 : i32, start = 0 : i32} : tensor<16xi32> loc(#loc)
    %base = tt.splat %out : !tt.ptr<f32> -> tensor<16x!tt.ptr<f32>> loc(#loc)
    tt.print " } loc( %x \22 {" {hex = false} : %n : i32 loc(#loc)
    %last = scf.for %i = %c0 to %n step %c1 iter_args(%p = %base) -> (tensor<16x!tt.ptr<f32>>)  : i32 {
      %next = tt.addptr %p, %range : tensor<16x!tt.ptr<f32>>, tensor<16xi32> loc(#loc)
      tt.store %next, %one : tensor<16x!tt.ptr<f32>> loc(callsite(#loc at #loc))
      scf.yield %next : tensor<16x!tt.ptr<f32>> loc(#loc)
    } {tt.num_stages = 2 : i32} loc(#loc)
    tt.return loc(#loc)
  } loc(#loc)
} loc(#loc)
"#;

/// The number of stores, or the reason why the kernel cannot be verified.
fn stores(ttir: &str) -> Result<usize, String> {
    let code = json!({
        "id": "c", "name": "k", "place": {"file": "k.py", "line": 1}, "library": "/triton",
        "version": [3, 9], "constants": [], "has_descriptors": false, "ttir": ttir,
    });
    let launch = json!({
        "id": "l", "code": "c", "grid": [2, 1, 1], "threads": 128, "blocks": 1,
        "follows_garbage": false, "storages": [{"bytes": 64}],
        "arguments": [{"name": "out", "pointer": {"storage": 0, "offset": 0}}, {"name": "n", "integer": 3}],
    });
    let launches =
        vec![(Arc::new(from_value(code).unwrap()), Arc::new(from_value(launch).unwrap()))];
    let mut sources = SourceMap::default();
    let file = sources.add("k.py", b"def k(): pass\n");
    let deadline = Deadline::new(std::time::Duration::from_secs(600), Arc::default());
    let front_end = Triton { launches, stop: None };
    let lowered = front_end.translate(file, &mut sources, &Input::default(), &deadline).unwrap();
    let kernel = match &lowered[..] {
        [Lowered::Launched { launches, .. }] => launches[0].readings().last().unwrap().kernel,
        [Lowered::Unsupported { reason, .. }] => return Err(reason.clone()),
        other => panic!("{other:?}"),
    };
    kernel.actions().try_fold(0, |stores, (_, action)| match action {
        Action::Unsupported { message } => Err(message.clone()),
        _ => Ok(stores + usize::from(matches!(action, Action::Store { .. }))),
    })
}

#[test]
fn brackets_and_names_in_a_string_are_only_text() {
    assert_eq!(stores(CODE), Ok(1));
}

#[test]
fn an_unknown_operation_or_form_is_named() {
    for (old, new, named) in [
        ("tt.print", "tt.scribble", "`tt.scribble`"),
        ("tt.make_range", "\"tt.new_range\"", "`tt.new_range`"),
        ("tt.store %next, %one", "tt.store %next, %one, %one, %one", "`tt.store`"),
        ("tt.addptr %p", "tt.advance %p", "`tt.advance`"),
    ] {
        let reason = stores(&CODE.replace(old, new)).unwrap_err();
        assert!(reason.contains(named), "{reason}");
    }
}

#[test]
fn a_lost_line_never_loses_the_store_in_silence() {
    let lines = Vec::from_iter(CODE.lines());
    for (at, _) in lines.iter().enumerate().filter(|(_, line)| !line.contains("tt.store")) {
        assert_ne!(stores(&[&lines[..at], &lines[at + 1..]].concat().join("\n")), Ok(0), "{at}");
        assert!(stores(&lines[..at].join("\n")).is_err(), "{at}");
    }
}
