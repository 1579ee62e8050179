//! Writes PyTorch's dispatch macros, of which each family of types has a dozen forms.

use std::fmt::Write;

const INTEGRAL: &str = "Byte Char Int Long Short";
const FLOATING: &str = "Double Float";
const COMPLEX: &str = "ComplexDouble ComplexFloat";
const UNSIGNED: &str = "UInt16 UInt32 UInt64";

/// As in `AT_DISPATCH_ALL_TYPES`, with their members.
const FAMILIES: [(&str, &[&str]); 12] = [
    ("FLOATING_TYPES", &[FLOATING]),
    ("FLOATING_TYPES_AND_HALF", &[FLOATING, "Half"]),
    ("REDUCED_FLOATING_TYPES", &["Half BFloat16"]),
    ("COMPLEX_TYPES", &[COMPLEX]),
    ("FLOATING_AND_COMPLEX_TYPES", &[FLOATING, COMPLEX]),
    ("INTEGRAL_TYPES", &[INTEGRAL]),
    ("INTEGRAL_TYPES_V2", &[INTEGRAL, UNSIGNED]),
    ("BAREBONES_UNSIGNED_TYPES", &[UNSIGNED]),
    ("FLOAT8_TYPES", &["Float8_e5m2 Float8_e5m2fnuz Float8_e4m3fn Float8_e4m3fnuz"]),
    ("ALL_TYPES", &[INTEGRAL, FLOATING]),
    ("ALL_TYPES_AND_HALF", &[INTEGRAL, FLOATING, "Half"]),
    ("ALL_TYPES_AND_COMPLEX", &[INTEGRAL, FLOATING, COMPLEX]),
];

/// How a macro's name ends if it takes further types, and how many.
const FORMS: [(&str, usize); 8] = [
    ("", 0),
    ("_AND", 1),
    ("_AND1", 1),
    ("_AND2", 2),
    ("_AND3", 3),
    ("_AND4", 4),
    ("_AND5", 5),
    ("_AND6", 6),
];

/// The most types that `AT_DISPATCH_V2` takes.
const MAX_LISTED: usize = 24;

pub(super) fn macros() -> String {
    let mut text = String::new();
    for (family, members) in FAMILIES {
        let members = members.iter().flat_map(|it| it.split(' '));
        let types: Vec<String> = members.map(|it| format!("::c10::k{it}")).collect();
        let _ = writeln!(text, "#define AT_{family} {}", types.join(","));
        for (end, count) in FORMS {
            let further: Vec<String> = (0..count).map(|it| format!("T{it}")).collect();
            let parameters: String = further.iter().map(|it| format!("{it},")).collect();
            let all = types.iter().chain(&further);
            let cases: String =
                all.map(|it| format!(" AT_DISPATCH_CASE({it},__VA_ARGS__)")).collect();
            let _ = writeln!(
                text,
                "#define AT_DISPATCH_CASE_{family}{end}({parameters}...){cases}\n\
                 #define AT_DISPATCH_{family}{end}({parameters}type,name,...) \
                 AT_DISPATCH_SWITCH(type,name,{cases})"
            );
        }
    }
    // The last form counts its types, and then takes one at a time.
    let numbers = |start: &str| {
        let all: Vec<String> = (1..=MAX_LISTED).rev().map(|it| format!("{start}{it}")).collect();
        all.join(",")
    };
    let _ = writeln!(
        text,
        "#define __RF_NTH({},n,...) n\n\
         #define __RF_CASES(body,...) __RF_NTH(__VA_ARGS__,{},)(body,__VA_ARGS__)\n\
         #define __RF_CASES1(body,type) AT_DISPATCH_CASE(type,body)\n\
         #define AT_DISPATCH_V2(type,name,body,...) \
         AT_DISPATCH_SWITCH(type,name,__RF_CASES((body),__VA_ARGS__))",
        numbers("_"),
        numbers("__RF_CASES"),
    );
    for count in 2..=MAX_LISTED {
        let _ = writeln!(
            text,
            "#define __RF_CASES{count}(body,type,...) \
             AT_DISPATCH_CASE(type,body) __RF_CASES{}(body,__VA_ARGS__)",
            count - 1
        );
    }
    text
}
