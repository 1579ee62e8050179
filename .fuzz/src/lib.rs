//! What the fuzzers ask of the parsers. These are private to racefree, so their sources are
//! included here.

#[path = "../../src/base/mod.rs"]
mod base;
#[path = "../../src/boogie_ast/mod.rs"]
mod boogie_ast;
#[path = "../../src/front/mod.rs"]
mod front;
#[path = "../../src/ir/mod.rs"]
mod ir;
#[path = "../../src/front/llvm/parse/mod.rs"]
mod llvm;

use std::path::Path;
use std::time::Duration;

use base::deadline::{Deadline, Limits};
use base::settings::Input;
use base::source::{Diagnostic, FileId, SourceMap};
use front::{Failure, Lowered};

/// No panic; every error points into the text; and what is printed parses, and prints the same
/// again.
pub fn boogie(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let inside = |errors: Vec<Diagnostic>| {
        let mut spans = errors.iter().flat_map(|error| &error.labels).map(|label| label.0);
        assert!(spans.all(|span| text.get(span.start as usize..span.end as usize).is_some()));
    };
    let Ok(program) = boogie_ast::parse(FileId(0), &text).map_err(inside) else { return };
    boogie_ast::check(&program, boogie_ast::Mode::Boogie).map_err(inside).ok();
    let printed = boogie_ast::print(&program);
    let again = boogie_ast::parse(FileId(0), &printed).expect("printed text parses");
    assert_eq!(printed, boogie_ast::print(&again));
}

/// No panic, in any of the parts that are read lazily.
pub fn llvm(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let module = llvm::Module::read(&text);
    for function in &module.functions {
        module.body(function);
        module.attribute(function, "kernel");
        function.attachment("dbg");
        function.mentions().for_each(|name| drop((module.global(name), module.aliasee(name))));
    }
    for id in (0..200).filter_map(|number| llvm::NodeId::parse(&format!("!{number}"))) {
        drop((module.location(id), module.file(id)));
        if let Some(node) = module.node(id) {
            drop((node.string("name"), node.number("size"), module.elements(node).count()));
        }
    }
}

/// The front end reads a module from the disk.
pub fn spirv(bytes: &[u8]) {
    let folder = tempfile::tempdir().expect("a temporary folder can be made");
    let path = folder.path().join("module.spv");
    std::fs::write(&path, bytes).expect("the folder is writable");
    lower(&path, bytes);
}

/// A text that names other files is left out, so that the fuzzer reads none.
pub fn wgsl(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if !text.contains("include") && !text.contains("import") {
        lower(Path::new("shader.wgsl"), bytes);
    }
}

/// No panic; every error points into its text; and every kernel passes the IR validator.
fn lower(path: &Path, bytes: &[u8]) {
    let front_end = front::for_path(path).expect("the extension names a language");
    let (listing, mut sources) = (front_end.listing(bytes), SourceMap::default());
    let file = sources.add(path, listing.as_ref().map_or(bytes, String::as_bytes));
    let limits = Limits { time: Duration::from_secs(2), bytes: 1 << 30, work: u64::MAX };
    let deadline = Deadline::within(limits, Default::default());
    let errors_of = |kernel| match kernel {
        Lowered::Rejected { errors, .. } => errors,
        _ => Vec::new(),
    };
    let errors = match front_end.lower(file, &mut sources, &Input::default(), &deadline) {
        Ok(kernels) => kernels.into_iter().flat_map(errors_of).collect(),
        Err(Failure::Rejected(errors)) => errors,
        Err(_) => Vec::new(),
    };
    for (span, _) in errors.iter().flat_map(|error| &error.labels) {
        assert!(sources.file(span.file).text.get(span.start as usize..span.end as usize).is_some());
    }
}
