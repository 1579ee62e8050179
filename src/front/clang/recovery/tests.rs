use super::*;
use crate::base::source::{Diagnostic, SourceMap};

/// The text, with white space squeezed, and the losses after an error at the first `BAD`.
fn repaired(text: &str, kind: ErrorKind) -> (String, Losses) {
    let mut sources = SourceMap::default();
    let main = sources.add("k.cu", text.as_bytes());
    let files = Files::scan(&mut sources, main, &[], &[], &|_| false);
    let span = files.span_at(main, text.find("BAD").unwrap());
    let error = CompileError { kind, diagnostic: Diagnostic::at(span, "") };
    let mut recovery = Recovery::new(Language::Cuda, &files, &Default::default());
    assert!(recovery.repair(&files, &[error], Side::Device));
    let edited = recovery.edited_text(&files, main).unwrap();
    (edited.split_whitespace().collect::<Vec<_>>().join(" "), recovery.losses)
}

#[test]
fn each_cut_leaves_one_record() {
    let code = |part| Lost::Code { part, gap: 0 };
    for (text, edited, lost) in [
        ("void f() { a(); BAD(); }", "void f() { a(); __racefree_gap(0); }", code(Part::Statement)),
        ("void f() { if (BAD); }", "void f() { if (__racefree_gap(0)); }", code(Part::Condition)),
        (
            "__device__ int f() { BAD; }",
            "__device__ int f() {__racefree_gap(0);}",
            code(Part::Body),
        ),
        ("void f(BAD *h) {}", "void f(__racefree_any) {}", Lost::HostType),
        ("int n = BAD;", "", Lost::HostDeclaration),
        ("__device__ int f(BAD) {}", "", Lost::Declaration),
        ("__global__ void k(BAD) {}", "", Lost::Kernel { name: "k".into() }),
        ("#include <BAD.h>", "", Lost::Include { header: Some("BAD.h".into()) }),
    ] {
        let (found, losses) = repaired(text, ErrorKind::Other);
        assert_eq!(found, edited);
        assert_eq!(losses.iter().map(|loss| &loss.what).collect::<Vec<_>>(), [&lost]);
    }
}

#[test]
fn a_gap_knows_the_words_of_its_macros() {
    let text = "#define LEAVE if (n) return\nvoid f(int n, int m) { BAD(LEAVE); }";
    let (_, losses) = repaired(text, ErrorKind::Undeclared);
    let gaps = losses.gaps();
    let gap = &gaps.by_number[&0];
    assert!(gap.may_jump && gap.may_name("n.addr") && !gap.may_name("m.addr"));
}

#[test]
fn a_respelling_loses_nothing() {
    let text = "__device__ void f() { __device__ __shared__ int BAD; }";
    let (edited, losses) = repaired(text, ErrorKind::QualifiedLocal);
    assert_eq!(edited, "__device__ void f() { __shared__ int BAD; }");
    assert_eq!(losses.iter().count(), 0);
}
