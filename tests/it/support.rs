//! Runs the program in a scratch folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A Boogie kernel of 64 threads, whose body is on line 7.
pub fn kernel(body: &str) -> String {
    format!(
        "procedure {{:barrier}} BARRIER();
type {{:thread_id}} ThreadId = int;
var A: [int]int; const N: int;
procedure {{:kernel}} k(tid: ThreadId) requires 0 <= tid && tid < 64; modifies A; {{
  var x: int;
  A[tid] := tid;
  {body}
}}
"
    )
}

pub fn safe() -> String {
    kernel("x := A[tid];")
}

/// Lines 6 and 7 race.
pub fn racy() -> String {
    kernel("x := A[tid + 1];")
}

/// A folder of inputs, with a cache of its own beside it.
pub struct Tree(TempDir);

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Tree {
    pub fn new(files: &[(&str, &str)]) -> Tree {
        let tree = Tree(tempfile::tempdir().unwrap());
        fs::create_dir(tree.path("")).unwrap();
        files.iter().for_each(|(name, text)| tree.write(name, text));
        tree
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("tree").join(name)
    }

    pub fn cache(&self) -> PathBuf {
        self.0.path().join("cache")
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_racefree"));
        command.args(words).current_dir(self.path("")).env("RACEFREE_CACHE_DIR", self.cache());
        command
    }

    /// The words are split as a shell would.
    pub fn run(&self, words: &str) -> Run {
        let words = shlex::split(words).unwrap();
        Run::of(&mut self.command(&Vec::from_iter(words.iter().map(String::as_str))))
    }

    /// Verifies, and gives the report's entries.
    pub fn kernels(&self, words: &str) -> Vec<Value> {
        self.run(&format!("verify --format json {words}")).json()["kernels"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// Verifies, and gives each entry as `file verdict`.
    pub fn verdicts(&self, words: &str) -> Vec<String> {
        self.kernels(words)
            .iter()
            .map(|entry| format!("{} {}", text(&entry["file"]), text(&entry["verdict"])))
            .collect()
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Run {
        let output = command.output().unwrap();
        let (out, err) =
            (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
        assert!(!err.contains("panicked at"), "{err}");
        Run { status: output.status.code().unwrap(), out, err }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// Requires this exit status, and these texts on either stream.
    #[track_caller]
    pub fn expect(&self, status: i32, texts: &[&str]) -> &Run {
        let missing =
            texts.iter().find(|text| !self.out.contains(*text) && !self.err.contains(*text));
        assert_eq!((self.status, missing), (status, None), "\n{}{}", self.out, self.err);
        self
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
