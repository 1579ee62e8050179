//! The language server, over the real protocol and in a real editor.

mod client;

use std::fs;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Run, Tree, kernel, racy, repository, safe, text};
use client::Client;

const CUDA: &str = "__global__ void shift(int *a) {
  a[threadIdx.x] = 1;
  int x = a[threadIdx.x + STEP];
}
";

fn start(tree: &Tree, options: &[&str]) -> Client {
    Client::start(tree.command(&["lsp"]).args(options))
}

fn uri(tree: &Tree, escaped_name: &str) -> String {
    format!("file://{}{escaped_name}", tree.path("").display())
}

fn codes(published: &Value) -> Vec<&str> {
    published["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|diagnostic| text(&diagnostic["code"]))
        .collect()
}

fn save(client: &mut Client, uri: &str) {
    client.notify("textDocument/didSave", json!({"textDocument": {"uri": uri}}));
}

fn changed_on_disk(client: &mut Client, uri: &str) {
    client.notify("workspace/didChangeWatchedFiles", json!({"changes": [{"uri": uri, "type": 2}]}));
}

fn hover(client: &mut Client, uri: &str, line: u32, character: u32) -> Value {
    let params =
        json!({"textDocument": {"uri": uri}, "position": {"line": line, "character": character}});
    client.request("textDocument/hover", params).unwrap()["contents"]["value"].take()
}

fn actions(client: &mut Client, uri: &str, line: u32) -> Value {
    let at = json!({"line": line, "character": 0});
    let params = json!({
        "textDocument": {"uri": uri},
        "range": {"start": at, "end": at},
        "context": {"diagnostics": []},
    });
    client.request("textDocument/codeAction", params).unwrap()
}

#[test]
fn boogie_is_checked_as_you_type() {
    let tree = Tree::new(&[]);
    let (mut client, uri) = (start(&tree, &[]), uri(&tree, "caf%C3%A9%20k.bpl"));
    client.open(&uri, &safe());
    assert_eq!(client.published(), json!({"uri": uri, "version": 0, "diagnostics": []}));
    assert_eq!(hover(&mut client, &uri, 3, 20), "k: verified");
    assert_eq!(hover(&mut client, &uri, 4, 3), Value::Null);
    client.change(&uri, 1, &kernel("x := ;"));
    assert_eq!(codes(&client.published()), ["input"]);
    client.change(&uri, 2, &racy());
    assert_eq!(codes(&client.published()), ["race"]);
    assert_eq!(hover(&mut client, &uri, 3, 20), "k: defect, with 1 finding");
    client.notify("textDocument/didClose", json!({"textDocument": {"uri": uri}}));
    assert!(codes(&client.published()).is_empty());
    client.stop();
}

#[test]
fn a_race_links_its_accesses_in_utf16_and_has_a_quick_fix() {
    let tree = Tree::new(&[]);
    let (mut client, uri) = (start(&tree, &[]), uri(&tree, "k.bpl"));
    client
        .open(&uri, &racy().replace("  A[tid] :=", "  /* é🧵 */ A[tid] :=").replace('\n', "\r\n"));
    let race = client.published()["diagnostics"][0].take();
    assert_eq!(
        (&race["range"]["start"], &race["severity"]),
        (&json!({"line": 5, "character": 12}), &json!(1))
    );
    let other = &race["relatedInformation"][0]["location"];
    assert_eq!(
        (text(&other["uri"]), &other["range"]["start"]),
        (&*uri, &json!({"line": 6, "character": 7}))
    );

    assert_eq!(actions(&mut client, &uri, 0), json!([]));
    let at = json!({"line": 6, "character": 0});
    let barrier = "  call {:barrier_id 1} BARRIER();\r\n";
    let edit = json!({"range": {"start": at, "end": at}, "newText": barrier});
    for line in [5, 6] {
        assert_eq!(actions(&mut client, &uri, line)[0]["edit"]["changes"][&uri], json!([edit]));
    }
    client.stop();
}

#[test]
fn cuda_is_checked_on_open_and_save_with_the_projects_settings() {
    let tree = Tree::new(&[("racefree.toml", "define = [\"STEP=1\"]\n")]);
    let (mut client, file) =
        (start(&tree, &["--blockDim=64", "--gridDim=1", "--timeout=1000"]), uri(&tree, "k.cu"));
    client.open(&file, CUDA);
    assert_eq!(codes(&client.published()), ["race"]);
    assert_eq!(actions(&mut client, &file, 1)[0]["title"], "Add `__syncthreads();` at line 3");

    client.change(&file, 1, &CUDA.replace("STEP", "2 * STEP"));
    assert_eq!(actions(&mut client, &file, 1), json!([]));
    assert!(text(&hover(&mut client, &file, 0, 17)).starts_with("The file has changed"));
    save(&mut client, &file);
    assert_eq!(client.published()["version"], 1);

    tree.write("racefree.toml", "define = [\"STEP=0\"]\n");
    save(&mut client, &uri(&tree, "racefree.toml"));
    assert!(codes(&client.published()).is_empty());
    assert!(text(&hover(&mut client, &file, 0, 17)).starts_with("shift: verified\nassumes: "));

    tree.write("racefree.toml", "defne = []\n");
    changed_on_disk(&mut client, &uri(&tree, "racefree.toml"));
    let error = client.published()["diagnostics"][0].take();
    assert!(text(&error["message"]).contains("defne"), "{error}");
    assert!(text(&error["relatedInformation"][0]["location"]["uri"]).ends_with("/racefree.toml"));
    client.stop();
}

#[test]
fn a_shader_is_checked_from_the_editors_text_and_has_a_quick_fix() {
    let shaders = [
        ("k.comp", crate::shaders::GLSL, 6, "Add `barrier();` at line 8"),
        ("k.wgsl", crate::shaders::WGSL, 6, "Add `workgroupBarrier();` at line 9"),
    ];
    for (name, source, line, title) in shaders {
        let tree = Tree::new(&[]);
        let (mut client, file) = (start(&tree, &["--num-groups=2"]), uri(&tree, name));
        client.open(&file, source);
        assert_eq!(codes(&client.published()), ["race"], "{name}");
        assert_eq!(actions(&mut client, &file, line)[0]["title"], title);
        client.stop();
    }
}

#[test]
fn a_race_in_a_header_is_shown_at_its_call() {
    let tree = Tree::new(&[("a b.h", "__device__ void put(int *a) { a[0] = threadIdx.x; }\n")]);
    let (mut client, file) = (start(&tree, &["--blockDim=64", "--gridDim=1"]), uri(&tree, "k.cu"));
    client.open(&file, "#include \"a b.h\"\n__global__ void k(int *a) {\n  put(a);\n}\n");
    let race = client.published()["diagnostics"][0].take();
    assert_eq!(race["range"]["start"]["line"], 2);
    assert!(
        text(&race["relatedInformation"][0]["location"]["uri"]).ends_with("/a%20b.h"),
        "{race}"
    );
    client.stop();
}

#[test]
fn a_race_in_an_open_header_is_shown_there() {
    let header = "__device__ void put(int *a, int n) {\n  a[threadIdx.x * n] = threadIdx.x;\n}\n";
    let source = |n| format!("#include \"put.h\"\n__global__ void k(int *a) {{ put(a, {n}); }}\n");
    let tree = Tree::new(&[("put.h", header), ("k.cu", &source(0))]);
    let mut client = start(&tree, &["--blockDim=64", "--gridDim=1", "--timeout=1000"]);
    let (put, file) = (uri(&tree, "put.h"), uri(&tree, "k.cu"));
    client.open(&put, header);
    let alone = client.published();
    assert_eq!((text(&alone["uri"]), codes(&alone)), (&*put, vec!["race"]));
    assert_eq!(alone["diagnostics"][0]["range"]["start"]["line"], 1);
    assert!(text(&actions(&mut client, &put, 1)[0]["title"]).starts_with("Allow"));

    client.open(&file, &source(0));
    for wanted in [&file, &put] {
        let published = client.published();
        assert_eq!((text(&published["uri"]), codes(&published)), (&**wanted, vec!["race"]));
    }
    tree.write("k.cu", source(1));
    client.change(&file, 1, &source(1));
    save(&mut client, &file);
    let last = [(); 3].map(|()| client.published())[2].take();
    assert_eq!((text(&last["uri"]), codes(&last)), (&*put, vec![]));
    client.stop();
}

#[test]
fn a_finding_is_allowed_by_a_comment_in_the_files_own_style() {
    let tree = Tree::new(&[]);
    let (mut client, uri) = (start(&tree, &[]), uri(&tree, "k.bpl"));
    let source = racy().replace("  ", "\t").replace('\n', "\r\n");
    client.open(&uri, &source);
    client.published();
    let action = actions(&mut client, &uri, 6)[1].take();
    assert_eq!(action["isPreferred"], false);
    let edit = &action["edit"]["changes"][&uri][0];
    assert_eq!(edit["range"]["end"], json!({"line": 6, "character": 0}));
    let comment = text(&edit["newText"]);
    assert!(comment.starts_with("\t// racefree: allow(race) ") && comment.ends_with("\r\n"));
    client.change(&uri, 1, &source.replace("\tx := A", &format!("{comment}\tx := A")));
    assert!(codes(&client.published()).is_empty());
    client.stop();
}

#[test]
fn a_recorded_condition_counts_before_the_configuration_is_saved() {
    let source =
        "kernel void k(global int *a, int n) {\n  a[get_global_id(0) * n] = get_local_id(0);\n}";
    let tree = Tree::new(&[("k.cl", source)]);
    let mut client = start(&tree, &["--timeout=1000"]);
    let (file, config) = (uri(&tree, "k.cl"), uri(&tree, "racefree.toml"));
    client.open(&file, source);
    assert_eq!(codes(&client.published()), ["needs-precondition"]);
    let steps = actions(&mut client, &file, 1)[0]["edit"]["documentChanges"].take();
    assert_eq!(json!([steps[0]["kind"], steps[0]["uri"]]), json!(["create", config]));
    client.open(&config, text(&steps[1]["edits"][0]["newText"]));
    assert!(codes(&client.published()).is_empty());

    let own = "# é\r\nfail-on = 'defect' # 🧵";
    client.change(&config, 1, own);
    assert_eq!(client.published()["diagnostics"][0]["severity"], 3);
    let edit = actions(&mut client, &file, 1)[0]["edit"]["changes"][&config][0].take();
    assert_eq!(edit["range"]["start"], json!({"line": 1, "character": 23}));
    tree.write("racefree.toml", own.to_owned() + text(&edit["newText"]));
    assert_eq!(tree.verdicts("k.cl"), ["k.cl verified"]);
    client.stop();
}

#[test]
fn the_configured_baseline_is_read_again_when_it_changes() {
    let tree = Tree::new(&[("k.bpl", &racy()), ("racefree.toml", "baseline = 'known.json'")]);
    let mut client = start(&tree, &[]);
    client.open(&uri(&tree, "k.bpl"), &racy());
    let error = client.published()["diagnostics"][0].take();
    assert!(text(&error["message"]).contains("--write-baseline"), "{error}");
    tree.run("--write-baseline known.json .").expect(0, &[]);
    changed_on_disk(&mut client, &uri(&tree, "known.json"));
    assert!(codes(&client.published()).is_empty());
    client.stop();
}

/// Were the first text's check left to run, the test would not end.
#[test]
fn stale_work_is_cancelled_and_never_shown() {
    let tree = Tree::new(&[]);
    let (mut client, uri) = (start(&tree, &["--timeout=100000"]), uri(&tree, "k.bpl"));
    let cubes = |k| {
        format!(
            "havoc x; assume x > 0 && N > 0; \
             assert x * x * x + N * N * N != (tid + N + x - {k}) * N * x * x;"
        )
    };
    client.open(&uri, &kernel(&(0..2000).map(cubes).collect::<Vec<_>>().join("\n")));
    assert_eq!(hover(&mut client, &uri, 3, 20), Value::Null);
    client.change(&uri, 1, &safe());
    assert_eq!(client.published(), json!({"uri": uri, "version": 1, "diagnostics": []}));
    client.stop();
}

#[test]
fn every_open_file_gets_its_turn() {
    let tree = Tree::new(&[("racefree.toml", "exclude = [\"0.bpl\"]\n")]);
    let mut client = start(&tree, &[]);
    (0..4).for_each(|number| client.open(&uri(&tree, &format!("{number}.bpl")), &racy()));
    let mut answers: Vec<_> = (0..4).map(|_| client.published()).collect();
    answers.sort_by_key(|answer| answer["uri"].to_string());
    assert_eq!(answers.iter().map(|answer| codes(answer).len()).collect::<Vec<_>>(), [0, 1, 1, 1]);
    client.stop();
}

#[test]
fn mistakes_of_the_client_are_survived() {
    let tree = Tree::new(&[]);
    let mut client = start(&tree, &["--stdio"]);
    client.open("untitled:1", &racy());
    client.open(&uri(&tree, "notes.txt"), &racy());
    client.change(&uri(&tree, "unopened.bpl"), 1, &racy());
    assert_eq!(client.request("textDocument/rename", json!({})).unwrap_err().code, -32601);
    assert_eq!(client.request("textDocument/hover", json!({})).unwrap_err().code, -32602);
    client.notify("exit", Value::Null);
    assert_eq!(client.server.wait().unwrap().code(), Some(1));
}

/// With the very set-up that the manual gives.
#[test]
fn neovim_shows_a_race_and_applies_its_fix() {
    let manual = fs::read_to_string(repository("docs/editors.md")).unwrap();
    let setup = manual.split("```lua\n").nth(1).unwrap().split("```").next().unwrap();
    let setup =
        setup.replace("{ 'racefree',", &format!("{{ [[{}]],", env!("CARGO_BIN_EXE_racefree")));
    let racy = racy().replace("  A[tid] :=", "  /* é🧵 */ A[tid] :=");
    let tree = Tree::new(&[
        ("init.lua", &setup),
        ("steps.lua", include_str!("editor/neovim.lua")),
        ("k.bpl", &racy),
    ]);
    let mut neovim = Command::new("nvim");
    neovim.args([
        "--headless",
        "-n",
        "-i",
        "NONE",
        "-u",
        "init.lua",
        "k.bpl",
        "-c",
        "luafile steps.lua",
        "-c",
        "cquit",
    ]);
    for folder in ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"] {
        neovim.env(folder, tree.cache());
    }
    Run::of(neovim.current_dir(tree.path("")).stdin(Stdio::null()))
        .expect(0, &["race at A[tid] := tid;"]);
    assert_eq!(tree.verdicts("k.bpl"), ["k.bpl verified"]);
}
