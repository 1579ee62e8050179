use super::*;

const FILE: FileId = FileId(0);

/// Each error as `marked text: message`.
fn errors(text: &str, mode: Mode) -> Vec<String> {
    let found =
        parse(FILE, text).and_then(|program| check(&program, mode)).err().unwrap_or_default();
    let show = |error: &Diagnostic| {
        let span = error.labels[0].0;
        format!("{}: {}", &text[span.start as usize..span.end as usize], error.message)
    };
    found.iter().map(show).collect()
}

#[track_caller]
fn accepts(text: &str) {
    assert_eq!(errors(text, Mode::Boogie), [""; 0], "{text}");
}

#[track_caller]
fn refuses(text: &str, words: &str) {
    let found = errors(text, Mode::Boogie);
    assert!(
        found.len() == 1 && found[0].contains(words),
        "{found:?} should be one error with {words:?}"
    );
}

fn in_body(statements: &str) -> String {
    format!(
        "const c: int; var g, h: [int]int; function f(int): int;
         procedure q(n: int) returns (b: bool); modifies h;
         procedure p(a: int) returns (r: int) modifies g; {{
           var x: int; var w: bv8; {statements}
         }}"
    )
}

/// The tree of an expression, with every operation in parentheses.
fn shape(expression: &str) -> String {
    fn walk(program: &Program, id: ExprId) -> String {
        match program[id].kind {
            ExprKind::Var(name) => program[name].to_owned(),
            ExprKind::Unary(op, a) => format!("({op:?} {})", walk(program, a)),
            ExprKind::Binary(op, a, b) => {
                format!("({} {} {})", walk(program, a), op.text(), walk(program, b))
            }
            ExprKind::If(a, b, c) => {
                format!("({} ? {} : {})", walk(program, a), walk(program, b), walk(program, c))
            }
            ref other => panic!("{other:?}"),
        }
    }
    let program = parse(FILE, &format!("axiom {expression};")).unwrap();
    walk(&program, program.axioms[0].condition)
}

const TOUR: &str = r#"type {:tag "a \" b", 1} Ref;
type List a;
type Set a = [a]bool;

const unique nil: List (Set int);
var {:shared} heap: [Ref, bv8][]real where true;

function {:inline} \old(x: int, y: int) returns (z: int) { if x < y then -x else x * (x - (y - 1)) }
function size(List (Set int)): int;
function square(x: int): int { (x - 1) * (x - 1) }

axiom (forall s: Set int, i: int :: {:weight 2} { s[i] } s[i] ==> s[i := false] != s);

procedure p(n: int where n > 0) returns (r: real);
  free requires {:note} n != 1;
  modifies heap;
  ensures heap == old(heap);

implementation p(m: int) returns (r: real)
{
  var w: bv8;
outer:
  while (*)
    invariant (lambda i: int :: i)[m] == (var k := m; k);
  {
    if (m == 1) {
      break outer;
    } else if ((m: int) < 2) {
      w, r := w[4:0] ++ 15bv4, 1.5e-3 ** real(int(r)) / 2;
    } else {
      free call r := p(\old(m, 1));
      goto done;
    }
  }
done:
  havoc w;
  assume {:id "one"} !(m > 0 && (m < 5 || true));
  return;
}
"#;

#[test]
fn every_construct_checks_and_prints_as_written() {
    accepts(TOUR);
    assert_eq!(print(&parse(FILE, TOUR).unwrap()), TOUR);
}

#[test]
fn untidy_text_gives_the_same_tree() {
    let untidy = TOUR
        .replace('\n', " // é\r\n")
        .replace("  ", "\t/* a /* nested */ comment */")
        .replace("==>", "⇒");
    assert_eq!(print(&parse(FILE, &format!("#line 7 other.bpl\n{untidy}")).unwrap()), TOUR);
}

#[test]
fn operators_group_as_in_boogie() {
    assert_eq!(shape("a - b - c * d ++ e"), "(((a - b) - (c * d)) ++ e)");
    assert_eq!(shape("a ==> b ==> c <==> d"), "((a ==> (b ==> c)) <==> d)");
    assert_eq!(shape("a <== b <== c"), "((a <== b) <== c)");
    assert_eq!(shape("-a ** b ** c"), "((Negate a) ** (b ** c))");
    assert_eq!(shape("!a == b && c"), "(((Not a) == b) && c)");
    assert_eq!(shape("a * if b then c else d + e"), "(a * (b ? c : (d + e)))");
    refuses("axiom true && true || true;", "||: `||` cannot follow `&&`");
    refuses("axiom 1 < 2 < 3;", "cannot follow");
    refuses("axiom true ==> true <== true;", "cannot follow");
}

#[test]
fn random_expressions_survive_printing() {
    fn random(rng: &mut fastrand::Rng, depth: u32) -> String {
        const OPS: [&str; 13] =
            ["<==>", "==>", "<==", "&&", "||", "==", "<", "++", "+", "-", "*", "div", "**"];
        let (choice, op) =
            (if depth == 0 { 0 } else { rng.u32(0..9) }, OPS[rng.usize(..OPS.len())]);
        let mut part = || random(rng, depth - 1);
        match choice {
            0 => "a".into(),
            1 => format!("(-{})", part()),
            2 => format!("(if {} then {} else {})", part(), part(), part()),
            _ => format!("({} {op} {})", part(), part()),
        }
    }
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let expression = random(&mut rng, 4);
        let printed = print(&parse(FILE, &format!("axiom {expression};")).unwrap());
        assert_eq!(
            shape(&printed["axiom ".len()..printed.len() - 2]),
            shape(&expression),
            "{printed}"
        );
    }
}

#[test]
fn spans_cover_parenthesised_operands() {
    refuses("axiom (1 + 2) * (3);", "(1 + 2) * (3): an axiom must be `bool`, not `int`");
}

#[test]
fn parsing_goes_on_after_an_error() {
    let text =
        "var x int;\nprocedure p() {\n  x := ;\n  x := 1\n  assert true;\n}\naxiom @;\nconst";
    let expected = [
        "int: expected `,` or `:`, found `int`",
        ";: expected `{` or an expression, found `;`",
        "assert: expected `;`, `,` or an operator, found `assert`",
        "@: unexpected character '@'",
        ": expected a name, `unique` or `{`, found the end of the file",
    ];
    assert_eq!(errors(text, Mode::Boogie), expected);
}

#[test]
fn broken_text_never_panics() {
    for end in 0..TOUR.len() {
        let complete = errors(&TOUR[..end], Mode::Boogie).is_empty();
        assert!(
            !complete || end == 0 || TOUR[..end].trim_end().ends_with([';', '}']),
            "{}",
            &TOUR[..end]
        );
        errors(&format!("{}{}", &TOUR[..end], &TOUR[end + 1..]), Mode::Boogie);
    }
    let junk: Vec<u8> = (0..=255).cycle().take(1 << 14).collect();
    assert!((1..=20).contains(&errors(&String::from_utf8_lossy(&junk), Mode::Boogie).len()));
}

#[test]
fn what_kernels_have_no_use_for_is_refused_by_name() {
    refuses("function id<T>(x: T): T;", "type parameters are not supported");
    refuses("var m: <T>[T]int;", "type parameters are not supported");
    refuses("const a: int extends b;", "orders");
    refuses("axiom |{ start: return true; }|;", "code expressions");
    refuses("procedure p() { yield; }", "Civl");
    refuses("var x: float24e8;", "floating-point");
    refuses("type {:datatype} T;", "datatypes");
    refuses("#if FAST\n", "directives");
    refuses("/* /* */", "never ends");
}

#[test]
fn names_follow_boogies_scopes() {
    accepts(
        "axiom f(x) > 0; function f(x: int): int { x } const x: int; type x; procedure x(x: x);",
    );
    accepts("const {:extern} a: int; const a: bool; axiom a;");
    refuses("const a: int; var a: int;", "variable `a` is declared twice");
    refuses("function f(): int; procedure f();", "declared twice");
    refuses("var g: int; axiom g == 0;", "mutable global `g`");
    refuses("procedure p() returns (r: int); requires r > 0;", "undeclared variable `r`");
    refuses("var g: int; procedure p(); requires old(g) > 0;", "`old` is allowed only");
    refuses("implementation p() {}", "undeclared procedure `p`");
    refuses("procedure p(a: int); implementation p(a: bool) {}", "must be `int`, not `bool`");
    refuses("type bv8;", "built-in");
    refuses(&in_body("assert (forall x: int :: true);"), "declared twice");
    refuses(&in_body("L: L:"), "label `L` is declared twice");
    refuses(&in_body("goto L;"), "undeclared label `L`");
    refuses(&in_body("if (*) { break; }"), "not inside a loop");
    refuses(&in_body("L: x := 1; while (*) { break L; }"), "not the label");
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    let program = parse(FILE, "const length: int; axiom lenght > 0;").unwrap();
    assert_eq!(
        check(&program, Mode::Boogie).unwrap_err()[0].help.as_deref(),
        Some("did you mean `length`?")
    );
}

#[test]
fn each_mistake_in_a_statement_gives_one_error() {
    for (statement, words) in [
        ("x := true;", "must be `int`, not `bool`"),
        ("x := (missing + 1) * 2;", "undeclared variable"),
        ("x, r := 1;", "2 targets and 1 value"),
        ("g[0], g[1] := 1, 2;", "assigns `g` twice"),
        ("a := 1;", "parameter `a` cannot be changed"),
        ("havoc c;", "constant `c` cannot be changed"),
        ("h[0] := 1;", "`modifies` clause"),
        ("x := g[1, 2];", "takes 1 subscript"),
        ("x := x[1];", "not a map"),
        ("x := f(1, 2);", "takes 1 argument, not 2"),
        ("x := q(1);", "needs `call`"),
        ("w := w + w;", "`+` does not apply to `bv8` and `bv8`"),
        ("w := w[9:1];", "has no bits [9:1]"),
        ("x := 1 / 2;", "not `real`"),
        ("assert (forall i, j: int :: {f(i)} true);", "does not mention `j`"),
        ("assert (forall i: int :: {f(i) < 1} true);", "cannot hold `<`"),
        ("assert {:id \"a\"} true; assume {:id \"a\"} true;", "declared twice"),
    ] {
        refuses(&in_body(statement), words);
    }
}

#[test]
fn only_boogies_own_mode_checks_frames() {
    let text = "var g: int; procedure q(); modifies g; procedure p() { g := 1; call q(); }";
    assert_eq!(errors(text, Mode::Boogie).len(), 2);
    assert_eq!(errors(text, Mode::Bugle), [""; 0]);
}

#[test]
fn files_join_into_one_program() {
    let mut program = parse(FILE, "type Word = bv32; function f(Word): Word;").unwrap();
    parse_into(&mut program, FileId(1), "axiom f(1bv32) == 2bv32;").unwrap();
    let checked = check(&program, Mode::Boogie).unwrap();
    assert_eq!(checked.types[checked.var_type(program.functions[0].result)], Type::BitVector(32));
    assert_eq!(program.axioms[0].span.file, FileId(1));
}

#[test]
fn synonyms_may_not_be_cyclic_or_explode() {
    refuses("type P = P;", "in terms of itself");
    refuses("type P = [int]Q; type Q = P; var p: P;", "in terms of itself");
    let doubling: String = (0..40).map(|k| format!("type T{} = [T{k}]T{k};", k + 1)).collect();
    refuses(&format!("type T0 = int; {doubling} const m: T40;"), "limit of 2,000 parts");
    let twice: String = (0..60).map(|k| format!("type T{} a = T{k} (T{k} a);", k + 1)).collect();
    accepts(&format!("type T0 a = a; {twice} const m: T60 bool; axiom m;"));
}

#[test]
fn each_limit_admits_its_value_and_no_more() {
    type Text = fn(usize) -> String;
    let cases: [(Text, usize, &str); 6] = [
        (|n| format!("axiom {}true{};", "(".repeat(n), ")".repeat(n)), 2_000, "limit of 2,000"),
        (
            |n| format!("procedure p() {{{}{}", "if (*) {".repeat(n - 1), "}".repeat(n)),
            256,
            "limit of 256",
        ),
        (|n| format!("axiom true{};", " && true".repeat(n)), 100_000, "limit of 100,000"),
        (|n| format!("const w: bv{n};"), 65_536, "limit of 65,536"),
        (
            |n| format!("const w: bv65535; function f(): bv65536 {{ w ++ 0bv{} }}", n - 65_535),
            65_536,
            "65,536",
        ),
        (|n| format!("axiom {} > 0;", "9".repeat(n)), 20_000, "limit of 20,000"),
    ];
    for (text, most, words) in cases {
        accepts(&text(most));
        assert!(!print(&parse(FILE, &text(most)).unwrap()).is_empty());
        refuses(&text(most + 1), words);
    }
    refuses(&format!("const m: {}int;", "[int]".repeat(100_000)), "limit of 2,000");
    refuses("axiom 1bv99999999999999999999 == 1bv1;", "limit of 65,536");
}

#[test]
fn a_habit_from_c_is_one_error_that_says_what_to_write() {
    let in_statements = [
        ("x := a % 2;", "`mod`"),
        ("x := a / 2;", "`div`"),
        ("x := g[-(a / 2)];", "`div`"),
        ("if (x < a / 2) { }", "`div`"),
        ("x = 1;", "write `:=`"),
        ("g[x] = 1;", "write `:=`"),
        ("if (x = 1) { }", "write `==`"),
        ("assert g[x] = 1;", "write `==`"),
        ("x += 1;", "`x := x + 1;`"),
        ("/* é */ g[a] -= x + 1;", "`g[a] := g[a] - (x + 1);`"),
        ("x *= 2;", "`x := x * 2;`"),
        ("x /= 2;", "`x := x div 2;`"),
        ("x %= 2;", "`x := x mod 2;`"),
        ("x >>= 1;", "operators on bits"),
        ("x++;", "`x := x + 1;`"),
        ("g[a]--;", "`g[a] := g[a] - 1;`"),
        ("++r;", "`r := r + 1;`"),
        ("--r;", "`r := r - 1;`"),
        ("g[x++] := 1;", "no `++`"),
        ("assert 0 <= x + 1 < c;", "`0 <= x + 1 && x + 1 < ...`"),
        (
            "x := 0;\nvar y: int;\ny := 1;\nif (y > 0) {\nx := 1;\n}",
            "start of the procedure's body",
        ),
        ("int y;", "`var y: int;`"),
        ("float y;", "`var y: real;`"),
        ("var y: int = 0;", "gives no value"),
        ("var y: int := 0;", "gives no value"),
        ("for (x := 0; x < a; x++) {\ng[x] := 1;\n}", "no `for`"),
        ("for (int i = 0; i < a; i++) {\ng[x] := 1;\n}", "no `for`"),
        ("while (x < a) { continue; }", "no `continue`"),
        ("step();", "`call step(...);`"),
        ("__syncthreads();", "`call {:barrier_id 1} BARRIER();`"),
        ("return x;", "takes no value"),
        ("if (x < a) x := 1;", "needs braces"),
        ("if x < a { }", "in parentheses"),
        ("if (x) { }", "`x != 0`"),
        ("x := a > 0 ? 1 : 2;", "`if c then a else b`"),
        ("x := a & 1;", "operators on bits"),
        ("x := a << 1;", "operators on bits"),
        ("x := a ^ 1;", "operators on bits"),
        ("x := 0x1F;", "decimal"),
    ];
    let in_files = [
        ("const N: int = 4;", "axiom"),
        ("#define N 4", "axiom"),
        ("int n;", "`var n: int;`"),
        ("procedure p(int n);", "`n: int`"),
        ("void f();", "`procedure f"),
    ];
    let whole = in_files.map(|(text, advice)| (text.to_owned(), advice));
    let mut wrong = Vec::new();
    for (text, advice) in in_statements.map(|it| (in_body(it.0), it.1)).into_iter().chain(whole) {
        let found = parse(FILE, &text).and_then(|it| check(&it, Mode::Boogie)).err().unwrap();
        if found.len() != 1 || !found[0].help.as_ref().is_some_and(|it| it.contains(advice)) {
            wrong.push((advice, found));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn other_errors_get_no_advice_meant_for_c() {
    accepts("axiom 1 / 2 < 0.75;");
    for statement in ["x := 1.0 / 2.0;", "x := ;", "x := a\nx := 1;", "var y: int\nx := 1;"] {
        let found = parse(FILE, &in_body(statement)).and_then(|it| check(&it, Mode::Boogie));
        assert_eq!(found.err().unwrap()[0].help, None, "{statement}");
    }
}
