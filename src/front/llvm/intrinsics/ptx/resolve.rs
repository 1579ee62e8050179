//! Flattens the blocks of inline PTX, and finds what each name means.

use rustc_hash::FxHashMap;

use super::Program;
use super::syntax::{Declared, Instruction, Operand, Statement};

const MAX_REGISTERS: usize = 1 << 12;

#[derive(Clone, Copy)]
enum Meaning {
    Register(usize),
    Label(usize),
}

struct Resolver {
    program: Program,
    /// The names of each open block. The outermost holds the operands of the `asm` statement.
    scopes: Vec<FxHashMap<String, Meaning>>,
}

/// `operands` has the width of `$0`, `$1` and so on. The error is what we cannot model.
pub(super) fn resolve(statements: Vec<Statement>, operands: Vec<u32>) -> Result<Program, String> {
    let names = (0..operands.len()).map(|number| (format!("${number}"), Meaning::Register(number)));
    let scopes = vec![names.collect()];
    let program = Program { registers: operands, instructions: Vec::new(), tied: Vec::new() };
    let mut resolver = Resolver { program, scopes };
    resolver.block(statements)?;
    Ok(resolver.program)
}

fn count_instructions(statement: &Statement) -> usize {
    match statement {
        Statement::Block(inner) => inner.iter().map(count_instructions).sum(),
        Statement::Instruction(_) => 1,
        Statement::Label(_) | Statement::Declaration { .. } => 0,
    }
}

impl Resolver {
    fn block(&mut self, statements: Vec<Statement>) -> Result<(), String> {
        // A label is known in all its block, and a register from its declaration on.
        self.scopes.push(FxHashMap::default());
        let mut position = self.program.instructions.len();
        for statement in &statements {
            if let Statement::Label(name) = statement {
                self.define((*name).to_owned(), Meaning::Label(position))?;
            }
            position += count_instructions(statement);
        }
        for statement in statements {
            match statement {
                Statement::Block(inner) => self.block(inner)?,
                Statement::Label(_) => {}
                Statement::Declaration { words, names } => self.declare(&words.concat(), &names)?,
                Statement::Instruction(instruction) => self.instruction(instruction),
            }
        }
        self.scopes.pop();
        Ok(())
    }

    fn define(&mut self, name: String, meaning: Meaning) -> Result<(), String> {
        let scope = self.scopes.last_mut().expect("a block is open");
        match scope.insert(name.clone(), meaning) {
            None => Ok(()),
            Some(_) => Err(format!("PTX that declares `{name}` twice")),
        }
    }

    fn declare(&mut self, directives: &str, names: &[Declared]) -> Result<(), String> {
        let width = match directives.strip_prefix(".reg.") {
            None => return Err(format!("the PTX declaration `{directives}`")),
            Some("pred") => 1,
            Some(ty) => super::Format::named(ty).map_or(0, |format| format.bits),
        };
        for &Declared { name, count } in names {
            for number in 0..count.unwrap_or(1) {
                let register = self.program.registers.len();
                if register >= MAX_REGISTERS {
                    return Err(format!("PTX with more than {MAX_REGISTERS} registers"));
                }
                let name = if count.is_some() { format!("{name}{number}") } else { name.into() };
                self.define(name, Meaning::Register(register))?;
                self.program.registers.push(width);
            }
        }
        Ok(())
    }

    fn instruction(&mut self, mut instruction: Instruction) {
        for operand in instruction.guard.iter_mut().chain(&mut instruction.operands) {
            self.operand(operand);
        }
        self.program.instructions.push(instruction);
    }

    fn operand(&self, operand: &mut Operand) {
        let inner = match operand {
            Operand::Name(name) => {
                let whole = name.split('.').next().unwrap_or_default();
                *operand = match self.scopes.iter().rev().find_map(|scope| scope.get(whole)) {
                    Some(&Meaning::Register(number)) if whole == name => Operand::Register(number),
                    Some(&Meaning::Register(number)) => Operand::Part(number),
                    Some(&Meaning::Label(position)) => Operand::Label(position),
                    None => return,
                };
                return;
            }
            Operand::Not(inner) => std::slice::from_mut(&mut **inner),
            Operand::Binary(_, both) => &mut both[..],
            Operand::Vector(inner) | Operand::Address(inner) => inner,
            _ => return,
        };
        inner.iter_mut().for_each(|operand| self.operand(operand));
    }
}
