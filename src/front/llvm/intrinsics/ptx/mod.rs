//! Reads the text of an `asm` statement. `lower::builtins::ptx` gives its instructions their
//! meaning.
//!
//! [`lexer`] and `grammar/ptx.lalrpop` make a [`syntax`] tree. [`resolve`] flattens that to a list
//! of instructions over numbered registers.

mod lexer;
mod resolve;
mod syntax;
#[cfg(test)]
mod tests;

lalrpop_util::lalrpop_mod!(grammar, "/ptx.rs");

pub(crate) use syntax::{Instruction, Operand, Operator};

use crate::front::llvm::Sign;
use crate::front::llvm::parse::unescape;

/// How much of some text that we cannot read a message quotes.
const QUOTED_CHARACTERS: usize = 120;

/// One `asm` statement.
#[derive(Debug)]
pub(crate) struct Program {
    /// The width of each: first the outputs, then the inputs, then those that the text declares.
    /// A predicate has 1, and a register whose value we do not follow has 0.
    pub registers: Vec<u32>,
    pub instructions: Vec<Instruction>,
    pub tied: Vec<Tied>,
}

/// An output that starts with the value of an input, as `"+r"` does. Both are registers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tied {
    pub output: usize,
    pub input: usize,
}

/// An argument of an `asm` statement.
#[derive(Clone, Copy)]
pub(crate) struct Input {
    pub bits: u32,
    pub constant: Option<i64>,
}

/// One of PTX's types, such as `s32`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Format {
    pub bits: u32,
    /// `None` for floats, and for several numbers in one register.
    pub sign: Option<Sign>,
}

impl Format {
    pub fn named(word: &str) -> Option<Format> {
        let (bits, sign) = match word {
            "pred" => (1, Some(Sign::Unsigned)),
            "f16" | "bf16" | "e4m3x2" | "e5m2x2" => (16, None),
            "f32" | "tf32" | "f16x2" | "bf16x2" | "u16x2" | "s16x2" => (32, None),
            "f64" | "f32x2" => (64, None),
            _ => {
                let bits = word.strip_prefix(['b', 'u', 's'])?.parse().ok();
                let bits = bits.filter(|bits| [8, 16, 32, 64, 128].contains(bits))?;
                (bits, Some(Sign::signed_if(word.starts_with('s'))))
            }
        };
        Some(Format { bits, sign })
    }
}

/// `text` and `constraints` are as LLVM prints them, and `outputs` has the width of each result.
/// The error is what we cannot model.
pub(crate) fn read(
    text: &str,
    constraints: &str,
    outputs: &[u32],
    inputs: &[Input],
) -> Result<Program, String> {
    let constraints: Vec<&str> =
        constraints.split(',').filter(|it| !it.is_empty() && !it.starts_with('~')).collect();
    let code = expand(&String::from_utf8_lossy(&unescape(text)), |number| {
        let is_immediate = matches!(*constraints.get(number)?, "n" | "i");
        inputs.get(number.checked_sub(outputs.len())?)?.constant.filter(|_| is_immediate)
    });
    let refusal = || {
        let line = code.split_whitespace().collect::<Vec<_>>().join(" ");
        format!("the assembly `{}`", line.chars().take(QUOTED_CHARACTERS).collect::<String>())
    };
    let has_operand_in_memory = constraints.iter().any(|it| it.contains('*'));
    if has_operand_in_memory || constraints.len() != outputs.len() + inputs.len() {
        return Err(refusal());
    }
    let tokens = lexer::tokens(&code).ok_or_else(refusal)?;
    let statements = grammar::StatementsParser::new().parse(tokens).map_err(|_| refusal())?;
    let widths = outputs.iter().copied().chain(inputs.iter().map(|input| input.bits));
    let mut program = resolve::resolve(statements, widths.collect())?;
    for (input, constraint) in constraints.iter().enumerate() {
        let output = constraint.parse().ok().filter(|&output| output < outputs.len());
        program.tied.extend(output.map(|output| Tied { output, input }));
    }
    Ok(program)
}

/// Takes out LLVM's escapes. An immediate operand is pasted in, since it may be part of a word.
/// Any other becomes `$` and its number.
fn expand(template: &str, immediate: impl Fn(usize) -> Option<i64>) -> String {
    let (mut code, mut rest) = (String::new(), template);
    while let Some((before, escape)) = rest.split_once('$') {
        code += before;
        let digits = escape.bytes().take_while(u8::is_ascii_digit).count();
        let (name, after) = match escape.strip_prefix('{').and_then(|it| it.split_once('}')) {
            Some(braced) => braced,
            None => escape.split_at_checked(digits.max(1)).unwrap_or(("", escape)),
        };
        rest = after;
        match (name, name.parse()) {
            ("(", _) => code.push('{'),
            (")", _) => code.push('}'),
            ("|", _) => code.push('|'),
            // A name may start with either sign, and with this one it is never taken for an operand.
            ("$", _) => code.push('%'),
            (":uid", _) => code.push('0'),
            (_, Ok(number)) if let Some(value) = immediate(number) => code += &value.to_string(),
            (_, Ok(number)) => code += &format!("${number}"),
            _ => code += &format!("?{name}"),
        }
    }
    code + rest
}
