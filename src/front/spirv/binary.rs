//! Cuts a SPIR-V module into instructions, by the grammar that `rspirv` carries.
//!
//! The operands stay words until an instruction is lowered. So a module with a capability, a
//! decoration or an opcode that is newer than that grammar can still be read.

use std::fmt::Write;

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind, OperandQuantifier};
use rspirv::spirv::{MAGIC_NUMBER, Op};
use rustc_hash::FxHashMap;

use crate::front::shader::{Step, invalid};

const HEADER_WORDS: usize = 5;

pub(super) type Id = u32;

pub(super) struct Instruction {
    /// Its position in the module, and so its line in the [`listing`], from 0.
    pub index: usize,
    pub opcode: u32,
    /// `None` if the grammar does not have it. It then has neither a type nor a result.
    pub op: Option<Op>,
    pub ty: Option<Id>,
    pub result: Option<Id>,
    /// The operands after those two.
    pub words: Vec<u32>,
}

impl Instruction {
    pub fn name(&self) -> String {
        match self.op {
            Some(op) => format!("Op{op:?}"),
            None => format!("opcode {}", self.opcode),
        }
    }

    pub fn word(&self, position: usize) -> Step<u32> {
        match self.words.get(position) {
            Some(&word) => Ok(word),
            None => invalid(format!("`{}` has too few operands", self.name())),
        }
    }

    pub fn rest(&self, position: usize) -> &[u32] {
        self.words.get(position..).unwrap_or_default()
    }

    /// The string that starts at this operand.
    pub fn text(&self, position: usize) -> String {
        String::from_utf8_lossy(&self.bytes(position)).into_owned()
    }

    pub fn bytes(&self, position: usize) -> Vec<u8> {
        let bytes = self.rest(position).iter().flat_map(|word| word.to_le_bytes());
        bytes.take_while(|&byte| byte != 0).collect()
    }
}

/// The error says why these bytes are no module.
pub(super) fn parse(bytes: &[u8]) -> Result<Vec<Instruction>, String> {
    let (chunks, rest) = bytes.as_chunks::<4>();
    let read = match chunks.first() {
        Some(&first) if u32::from_le_bytes(first) == MAGIC_NUMBER => u32::from_le_bytes,
        Some(&first) if u32::from_be_bytes(first) == MAGIC_NUMBER => u32::from_be_bytes,
        _ => return Err("it does not start with SPIR-V's magic number".into()),
    };
    if !rest.is_empty() || chunks.len() < HEADER_WORDS {
        return Err(format!("it is cut short, after {} bytes", bytes.len()));
    }
    let words = Vec::from_iter(chunks.iter().map(|&chunk| read(chunk)));
    let (mut instructions, mut at, mut grammars) = (Vec::new(), HEADER_WORDS, FxHashMap::default());
    while let Some(&first) = words.get(at) {
        let (count, opcode) = ((first >> 16) as usize, first & 0xFFFF);
        let grammar =
            *grammars.entry(opcode).or_insert_with(|| INSTRUCTION_TABLE.lookup_opcode(opcode));
        let expected = grammar.map_or(&[][..], |it| it.operands);
        let least = expected.iter().filter(|it| it.quantifier == OperandQuantifier::One).count();
        if count <= least {
            return Err(format!("the instruction at byte {} has too few words", 4 * at));
        }
        let Some(operands) = words.get(at + 1..at + count) else {
            return Err(format!("it is cut short, in the instruction at byte {}", 4 * at));
        };
        let mut operands = operands.iter().copied();
        let mut take = |kind| expected.iter().any(|it| it.kind == kind).then(|| operands.next())?;
        let (ty, result) = (take(OperandKind::IdResultType), take(OperandKind::IdResult));
        let (index, op) = (instructions.len(), grammar.map(|it| it.opcode));
        instructions.push(Instruction { index, opcode, op, ty, result, words: operands.collect() });
        at += count;
    }
    Ok(instructions)
}

/// One line for each instruction. It is what reports point into where a module names no source.
pub(super) fn listing(instructions: &[Instruction]) -> String {
    let mut text = String::new();
    for instruction in instructions {
        if let Some(result) = instruction.result {
            _ = write!(text, "%{result} = ");
        }
        text += &instruction.name();
        if let Some(ty) = instruction.ty {
            _ = write!(text, " %{ty}");
        }
        let operands = instruction.op.map_or(&[][..], |op| INSTRUCTION_TABLE.get(op).operands);
        let is_result = |kind| matches!(kind, OperandKind::IdResultType | OperandKind::IdResult);
        let kinds = Vec::from_iter(operands.iter().map(|it| it.kind).filter(|&it| !is_result(it)));
        for (position, word) in instruction.words.iter().enumerate() {
            match kinds.get(position).or(kinds.last()) {
                Some(OperandKind::LiteralString) => {
                    // A whole source text may follow, whose comments are not this file's.
                    if matches!(instruction.op, Some(Op::Name | Op::MemberName | Op::EntryPoint)) {
                        _ = write!(text, " {:?}", instruction.text(position));
                    }
                    break;
                }
                Some(
                    OperandKind::IdRef
                    | OperandKind::IdScope
                    | OperandKind::IdMemorySemantics
                    | OperandKind::PairIdRefIdRef,
                ) => {
                    _ = write!(text, " %{word}");
                }
                _ => _ = write!(text, " {word}"),
            }
        }
        text.push('\n');
    }
    text
}
