use std::path::Path;

use super::*;

/// The first file is the main one, and is not on the disk.
struct Project {
    folder: tempfile::TempDir,
    sources: SourceMap,
    input: Input,
}

impl Project {
    fn new(main: &str, others: &[(&str, &str)]) -> Project {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in others {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let mut sources = SourceMap::default();
        sources.add(folder.path().join("main.wgsl"), main.as_bytes());
        Project { folder, sources, input: Input::default() }
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    fn expand(&mut self) -> Result<Expanded, Diagnostic> {
        expand(FileId(0), &mut self.sources, &self.input)
    }

    /// On one line.
    fn text(&mut self) -> String {
        self.expand().unwrap().text.trim().replace('\n', " ")
    }
}

fn with_defines(main: &str, defines: &[&str]) -> Project {
    let mut project = Project::new(main, &[]);
    project.input.defines = defines.iter().map(|it| it.to_string()).collect();
    project
}

fn text(main: &str) -> String {
    Project::new(main, &[]).text()
}

fn error(main: &str) -> String {
    Project::new(main, &[]).expand().unwrap_err().message
}

#[test]
fn plain_code_loses_only_its_comments() {
    let main = "\u{feff}var é\t= a>>1; /* /* #if */ x */ i--; // it's \\\r\nb = 1.5e-3f;";
    assert_eq!(text(main), "var é = a>>1; i--; b = 1.5e-3f;");
    for line_break in ["\r", "\x0b", "\x0c", "\u{85}", "\u{2028}", "\u{2029}"] {
        assert_eq!(text(&format!("// a{line_break}b")), "b");
    }
}

#[test]
fn macros_expand_as_in_c() {
    for (main, expected) in [
        ("#define T vec4<U>\n#define U f32 // why\narray<T>", "array<vec4<f32>>"),
        ("#define A 1\nA\n#undef A\nA\n#define A 2\nA A_ xA", "1 A 2 A_ xA"),
        ("#define F(a, f) (a*f+1.f)\nF(g(1, 2),\n F(3, 4)) F", "(g(1, 2)*(3*4+1.f)+1.f) F"),
        ("#define F (a)\n#define G() F\nG() G ( )", "(a) (a)"),
        ("#define A B\n#define B A + 1\nA", "A + 1"),
        ("#define F(a) a F(a)\n#define G F\nG(G(1))", "1 F(1) F(1 F(1))"),
        ("#define N 4\n#define P(a, b) a##b\n#define Q(a) P(vec, a)\nQ(N) P(x, N)", "vec4 xN"),
        ("#define P(a, b) x a ## b\nP(, y) P(4, u) P(+, =)", "x y x 4u x +="),
        ("#define M a \\ \r\n b // c \\\n d\nM", "a b d"),
        ("#define M -1\n#define P *p\n#define E\nx-M/P a E+ b", "x- -1/ *p a + b"),
        ("#define OP +\n#define I(a) a\nx OP= I(y)z", "x += y z"),
    ] {
        assert_eq!(text(main), expected, "{main}");
    }
}

#[test]
fn options_outlast_the_files_definitions() {
    let main = "#define N 1\n#undef N\n#if full && N == 3\nN full F(1) E;\n#endif";
    let mut project = with_defines(main, &["N=2", "N=3", "full", "F(a)=a==a", "E="]);
    assert_eq!(project.text(), "3 full 1==1 ;");
    for option in ["", "=A", "A-B=1", "1", "A=/*"] {
        assert!(with_defines("", &[option]).expand().unwrap_err().message.starts_with("`-D "));
    }
}

#[test]
fn one_branch_of_a_conditional_is_taken() {
    let main =
        "#ifdef A\na\n#if 1/\n#what\n#endif\n#elif B > 1\nb\n#elifndef C\nc\n  # else\nd\n#endif";
    assert_eq!(with_defines(main, &["B=2", "C"]).text(), "b");
    assert_eq!(with_defines(main, &["B=1"]).text(), "c");
    assert_eq!(with_defines(main, &["C"]).text(), "d");
}

#[test]
fn conditions_have_the_operators_of_c() {
    for condition in [
        "1 + 2 * 3 == 7 && 7 - 2 - 1 == 4",
        "N == 4 && N % 3u == 1i && 0x10u >> 2 == N && 1 << 2 <= N",
        "defined N && defined(N) && !defined(M) && !M && EMPTY && HAS_N",
        "(6 & 3 | 8 ^ 1) == 11 && ~0 == -1 && +1 != 2",
        "M ? 1 / M : N > 3 ? 1 : 0",
        "1 || 1 / 0",
        "!(0 && 1 / 0) && !false",
    ] {
        let macros = "#define N 4u\n#define EMPTY\n#define HAS_N defined(N)";
        assert_eq!(text(&format!("{macros}\n#if {condition}\nyes\n#endif")), "yes", "{condition}");
        assert_eq!(text(&format!("{macros}\n#if !({condition})\nno\n#endif")), "", "{condition}");
    }
}

#[test]
fn macros_that_are_tested_and_never_defined_are_listed() {
    let main =
        "#ifndef N\n#define N 1\n#endif\n#if defined(B) || A > N || B\n#ifdef C\n#endif\n#endif";
    assert_eq!(Project::new(main, &[]).expand().unwrap().tested_undefined, ["B", "A"]);
}

#[test]
fn errors_name_their_cause() {
    let doubling: String = (0..40).map(|n| format!("#define M{n} M{0} M{0}\n", n + 1)).collect();
    for (main, cause) in [
        ("#line 3", "`#line` is not a directive"),
        ("#if 0\n#elseif 1\n#endif", "`#elseif` is not a directive"),
        ("#if 0\n#else ifdef A\n#endif", "takes no condition"),
        ("#if 1", "no `#endif`"),
        ("#endif", "no `#if`"),
        ("#if 1\n#else\n#elif 1\n#endif", "after `#else`"),
        ("#ifdef A || B\n#endif", "one macro"),
        ("#if 1 / 0\n#endif", "divides by zero"),
        ("#if 1 2\n#endif", "expected an operator"),
        ("#if 1.5\n#endif", "expected an integer"),
        ("#if 010\n#endif", "expected an integer"),
        ("#if (1\n#endif", "ends before `)`"),
        ("#if true\n#endif", "preprocessors differ"),
        ("#if -1 > 0u\n#endif", "preprocessors differ"),
        ("#if 0u - 1 > 0\n#endif", "preprocessors differ"),
        ("#define A 1 + 1\n#if A * 2 == 4\n#endif", "preprocessors differ"),
        ("#error no  \"type\" isn't good", "#error no \"type\" isn't good"),
        ("#define 1", "identifier"),
        ("#define F(a, ...) a", "parameters"),
        ("#define F(a) a\nF(1, 2)", "takes 1 argument, not 2"),
        ("#define F(a) a\nF(1", "no closing `)`"),
        ("/* /* */", "unclosed comment"),
        ("#include NAME", "in quotes"),
        ("#import a::b", "one name"),
        ("#import absent", "cannot find `absent.wgsl`"),
        ("#include \"./main.wgsl\"", "includes itself"),
        (&format!("{doubling}M0"), "too large"),
        (&format!("#if {}1\n#endif", "(".repeat(9999)), "nests more than"),
        (&format!("#define F(a) a\n{}{}", "F(".repeat(99), ")".repeat(99)), "nest more than"),
    ] {
        assert!(error(main).contains(cause), "{main}: {}", error(main));
    }
}

#[test]
fn files_are_found_beside_the_includer_and_then_in_the_folders() {
    let main = "#include \"a.tmpl\"\n#include <a.tmpl>\n#import b\n#import c;\nP";
    let others = [
        ("first.wgsl", "#define P p\nfirst"),
        ("a.tmpl", "a"),
        ("lib/a.tmpl", "hidden"),
        ("lib/b.wgsl", "\u{feff}#import c\r\nb"),
        ("lib/c.wgsl", "#import b\nc"),
    ];
    let mut project = Project::new(main, &others);
    project.input.include_dirs = vec![project.path("lib/../lib")];
    project.input.preludes = ["first.wgsl", "main.wgsl", "later"].map(|it| project.path(it)).into();
    assert_eq!(project.text(), "first a a c b p");
    assert_eq!(project.sources.files().len(), 5);
    let possible = possible_inputs(&project.sources, &project.input).unwrap();
    for name in ["first.wgsl", "a.tmpl", "b.wgsl", "c.wgsl", "lib/../lib/c.wgsl"] {
        assert!(possible.contains(&project.path(name)), "{name}");
    }
}

#[test]
fn guarded_files_may_include_each_other() {
    let others = [
        ("a", "#ifndef A\n#define A\n#include \"b\"\na\n#endif"),
        ("b", "#pragma once\n#include \"a\"\nb"),
    ];
    assert_eq!(Project::new("#include \"a\"\n#include \"b\"", &others).text(), "b a");
}

#[test]
fn extensions_come_first() {
    let main = "const a = 1;\nenable subgroups, f16;\nrequires x, y;\ndiagnostic(off, a.b);\n\
                @diagnostic(off, c) fn f() { a; enable g; }\n#enable h;\n#enable chromium_x";
    let expected = "enable f16; enable h; const a = 1; @diagnostic(off, c) fn f() { a; enable g; }";
    assert_eq!(text(main), expected);
    assert_eq!(text("requires x\nconst a = 1;"), "requires x const a = 1;");
}

#[test]
fn spans_lead_back_to_the_users_text() {
    let main = "#define AT(i) data[i]\n#include \"a\"\n/* é */ AT(é + 1) =  2;\nenable f16;";
    let mut project = Project::new(main, &[("a", "// ü\nlet ü = 0;")]);
    let expanded = project.expand().unwrap();
    let source = |part: &str| {
        let start = expanded.text.find(part).unwrap();
        project.sources.text(expanded.span(start..start + part.len()))
    };
    assert_eq!(source("data"), "AT(é + 1)");
    assert_eq!(source("data[é + 1] = 2"), "AT(é + 1) =  2");
    assert_eq!(source("ü = 0"), "ü = 0");
    assert_eq!(source("0;\ndata"), "0");
    assert_eq!(source("f16"), "f16");
    for start in 0..expanded.text.len() + 2 {
        for end in 0..expanded.text.len() + 2 {
            assert!(!project.sources.text(expanded.span(start..end)).is_empty());
        }
    }
    assert_eq!(Project::new("", &[]).expand().unwrap().span(0..9).end, 0);
}

#[test]
fn every_part_of_a_program_is_expanded_or_refused_at_a_valid_place() {
    let main = "#define F(é) é##é ## \\\r\n#é\n#if F(1)>(2?3:4) /*é*/\n#include \"é\n#else//é\\\nF(é)\n#endif";
    let boundaries = || main.char_indices().map(|(at, _)| at).chain([main.len()]);
    for start in boundaries() {
        for end in boundaries().filter(|&end| end > start) {
            let (part, mut sources) = (&main[start..end], SourceMap::default());
            let file = sources.add("absent/main.wgsl", part.as_bytes());
            let span = match expand(file, &mut sources, &Input::default()) {
                Ok(expanded) => expanded.span(0..expanded.text.len()),
                Err(error) => error.labels[0].0,
            };
            assert!(part.get(span.start as usize..span.end as usize).is_some(), "{part}");
        }
    }
}
