//! What the fuzzers ask of the parsers. These are private to racefree, so their sources are
//! included here.

#[path = "../../src/base/mod.rs"]
mod base;
#[path = "../../src/boogie_ast/mod.rs"]
mod boogie_ast;
#[path = "../../src/ir/mod.rs"]
mod ir;
#[path = "../../src/front/llvm/parse/mod.rs"]
mod llvm;

use base::source::{Diagnostic, FileId};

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
