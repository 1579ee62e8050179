//! Parses a function's parameters and instructions.

use super::cursor::attachment;
use super::operand::Parser;
use super::{
    Atomicity, BinaryOp, Block, Body, Call, CastOp, Cursor, Instruction, Label, Module, Operand,
    Operation, Order, Parameter, Predicate, Type, Value,
};
use crate::ir::{Id, Table};

pub(super) fn parse<'t>(module: &Module<'t>, header: &'t str, text: &'t str) -> Option<Body<'t>> {
    let mut parser = Parser::new(module, &header[header.find('@')?..]);
    parser.cursor.name('@')?;
    parser.cursor.expect('(')?;
    let parameters: Vec<Parameter> =
        parser.list(')', Parser::parameter)?.into_iter().flatten().collect();
    let lines = statements(text);
    let is_label = |line: &str| !line.starts_with(' ');

    // A branch may go forwards, so the labels are numbered first. The entry may have none.
    let mut blocks: Table<Label, Block> = Table::default();
    let mut current = None;
    if !lines.first().is_some_and(|first| is_label(first)) {
        current = Some(blocks.push(Block::default()));
    }
    for line in lines.iter().filter(|line| is_label(line)) {
        let name = Cursor::new(line).label()?;
        parser.labels.insert(name, blocks.push(Block::default()));
    }
    for line in lines {
        if is_label(line) {
            current = Some(current.map_or(Body::entry(), |label| Label::new(label.index() + 1)));
        } else {
            parser.instruction(line, &mut blocks[current?].instructions);
        }
    }
    Some(Body { parameters, registers: parser.registers, blocks })
}

/// The text of each label and instruction. A `switch` or an `invoke` takes several lines.
fn statements(text: &str) -> Vec<&str> {
    let (mut found, mut start, mut at) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        // An instruction is indented by two, and the rest of one by more. So is a debug record.
        let is_record = line.starts_with("    #");
        let continues = line.starts_with("  ]") || (line.starts_with("   ") && !is_record);
        if !continues {
            found.push(&text[start..at]);
            start = at;
        }
        at += line.len();
    }
    found.push(&text[start..]);
    found.retain(|line| !matches!(line.trim_ascii_start().bytes().next(), None | Some(b';')));
    found
}

fn binary_op(word: &str) -> Option<BinaryOp> {
    Some(match word {
        "add" => BinaryOp::Add,
        "sub" => BinaryOp::Sub,
        "mul" => BinaryOp::Mul,
        "udiv" => BinaryOp::UDiv,
        "sdiv" => BinaryOp::SDiv,
        "urem" => BinaryOp::URem,
        "srem" => BinaryOp::SRem,
        "shl" => BinaryOp::Shl,
        "lshr" => BinaryOp::LShr,
        "ashr" => BinaryOp::AShr,
        "and" => BinaryOp::And,
        "or" => BinaryOp::Or,
        "xor" => BinaryOp::Xor,
        "fadd" => BinaryOp::FAdd,
        "fsub" => BinaryOp::FSub,
        "fmul" => BinaryOp::FMul,
        "fdiv" => BinaryOp::FDiv,
        "frem" => BinaryOp::FRem,
        _ => return None,
    })
}

fn cast_op(word: &str) -> Option<CastOp> {
    Some(match word {
        "trunc" | "zext" | "sext" => CastOp::Integer { signed: word == "sext" },
        "fptrunc" | "fpext" => CastOp::Float,
        "fptoui" | "fptosi" => CastOp::FloatToInt { signed: word == "fptosi" },
        "uitofp" | "sitofp" => CastOp::IntToFloat { signed: word == "sitofp" },
        "ptrtoint" | "ptrtoaddr" => CastOp::PointerToInt,
        "inttoptr" => CastOp::IntToPointer,
        "bitcast" | "addrspacecast" => CastOp::Bits,
        _ => return None,
    })
}

/// The predicate of an `icmp` or an `fcmp`, such as `slt` or `oeq`.
fn predicate(opcode: &str, word: &str) -> Option<Predicate> {
    let (prefix, relation) = match word {
        "eq" | "ne" => ("u", word),
        "ord" => ("o", "any"),
        "true" => ("u", "any"),
        "uno" => ("u", "none"),
        "false" => ("o", "none"),
        _ => word.split_at_checked(1)?,
    };
    let (less, equal, greater) = match relation {
        "eq" => (false, true, false),
        "ne" => (true, false, true),
        "lt" => (true, false, false),
        "le" => (true, true, false),
        "gt" => (false, false, true),
        "ge" => (false, true, true),
        "any" => (true, true, true),
        "none" => (false, false, false),
        _ => return None,
    };
    let order = match prefix {
        "o" | "u" if opcode == "fcmp" => Order::Float { true_if_unordered: prefix == "u" },
        "u" => Order::Unsigned,
        "s" => Order::Signed,
        _ => return None,
    };
    Some(Predicate { order, less, equal, greater })
}

impl<'t> Parser<'_, 't> {
    /// The inner `None` is `...`.
    fn parameter(&mut self) -> Option<Option<Parameter>> {
        if self.cursor.keyword("...") {
            return Some(None);
        }
        let (ty, passing) = (self.ty()?, self.passing()?);
        let name = self.cursor.name('%')?;
        Some(Some(Parameter { register: self.register(name), ty, passing }))
    }

    fn instruction(&mut self, line: &'t str, into: &mut Vec<Instruction<'t>>) {
        self.cursor = Cursor::new(line);
        if let Some(record) = self.cursor.name('#') {
            if record == "dbg_declare" {
                into.extend(self.declare_record());
            }
            return;
        }
        let result = self.cursor.name('%').map(|name| self.register(name));
        self.cursor.eat('=');
        let opcode = self.cursor.word().unwrap_or("");
        let operation = self.operation(opcode).unwrap_or(Operation::Unknown(line.trim_ascii()));
        let location = attachment(line, "dbg");
        into.push(Instruction { result, operation, location });
        if opcode == "invoke" {
            let (_, destinations) = line.rsplit_once(" to label").unwrap_or_default();
            self.cursor = Cursor::new(destinations);
            let operation =
                self.bare_label().map_or(Operation::Unknown(line.trim_ascii()), Operation::Jump);
            into.push(Instruction { result: None, operation, location });
        }
    }

    /// `(address, variable, expression, location)`.
    fn declare_record(&mut self) -> Option<Instruction<'t>> {
        self.cursor.expect('(')?;
        let address = self.operand()?;
        let mut node = || self.cursor.expect(',').and_then(|()| self.value(&Type::Void));
        let (Value::Node(variable), _, Value::Node(location)) = (node()?, node()?, node()?) else {
            return None;
        };
        Some(Instruction {
            result: None,
            operation: Operation::Declare { address, variable },
            location: Some(location),
        })
    }

    fn bare_label(&mut self) -> Option<Label> {
        let name = self.cursor.name('%')?;
        // An entry block with no name has a number, which only a phi can mention.
        let is_number = || name.parse::<u32>().is_ok();
        self.labels.get(name).copied().or_else(|| is_number().then(Body::entry))
    }

    fn label(&mut self) -> Option<Label> {
        self.cursor.eat(',');
        self.cursor.expect_keyword("label")?;
        self.bare_label()
    }

    /// The operands of a constant expression are in brackets, and each has a type.
    pub fn constant_expression(&mut self, opcode: &str) -> Option<Operation<'t>> {
        let mut last_flag = "";
        while let Some(flag) = self.cursor.word() {
            last_flag = flag;
            if flag == "inrange" {
                self.cursor.group()?;
            }
        }
        self.cursor.expect('(')?;
        let operation = if let Some(op) = binary_op(opcode) {
            Operation::Binary {
                op,
                no_signed_wrap: false,
                left: self.operand()?,
                right: self.next_operand()?,
            }
        } else if opcode == "icmp" {
            let predicate = predicate(opcode, last_flag)?;
            Operation::Compare { predicate, left: self.operand()?, right: self.next_operand()? }
        } else {
            self.operation(opcode)?
        };
        self.cursor.expect(')').map(|()| operation)
    }

    fn operation(&mut self, opcode: &str) -> Option<Operation<'t>> {
        Some(match opcode {
            "load" => {
                let is_atomic = self.cursor.keyword("atomic");
                let is_volatile = self.has_flag("volatile");
                Operation::Load {
                    ty: self.ty()?,
                    pointer: self.next_operand()?,
                    atomic: is_atomic.then(|| self.atomicity()),
                    is_volatile,
                }
            }
            "store" => {
                let is_atomic = self.cursor.keyword("atomic");
                let is_volatile = self.has_flag("volatile");
                Operation::Store {
                    value: self.operand()?,
                    pointer: self.next_operand()?,
                    atomic: is_atomic.then(|| self.atomicity()),
                    is_volatile,
                }
            }
            "alloca" => Operation::Alloca { ty: self.ty()?, count: self.next_operand() },
            "getelementptr" => self.address()?,
            "call" | "invoke" | "tail" | "musttail" | "notail" => self.call()?,
            "br" if let Some(target) = self.label() => Operation::Jump(target),
            "br" => Operation::Branch {
                condition: self.operand()?,
                then: self.label()?,
                otherwise: self.label()?,
            },
            "switch" => self.switch()?,
            "ret" if self.cursor.keyword("void") && !self.cursor.at('(') => Operation::Return(None),
            "ret" => Operation::Return(Some(self.operand()?)),
            "unreachable" => Operation::Unreachable,
            "fence" => Operation::Fence(self.atomicity()),
            "icmp" | "fcmp" => {
                let predicate = std::iter::from_fn(|| self.cursor.word())
                    .find_map(|word| predicate(opcode, word))?;
                let (left, right) = self.pair()?;
                Operation::Compare { predicate, left, right }
            }
            "phi" => self.phi()?,
            "atomicrmw" => {
                self.cursor.keyword("volatile");
                Operation::Modify {
                    op: self.cursor.word()?,
                    pointer: self.operand()?,
                    value: self.next_operand()?,
                    atomic: self.atomicity(),
                }
            }
            "cmpxchg" => Operation::CompareExchange {
                weak: self.has_flag("weak"),
                pointer: self.operand()?,
                expected: self.next_operand()?,
                new: self.next_operand()?,
                atomic: self.atomicity(),
            },
            _ if let Some(op) = binary_op(opcode) => {
                let no_signed_wrap = self.has_flag("nsw");
                let (left, right) = self.pair()?;
                Operation::Binary { op, no_signed_wrap, left, right }
            }
            _ => {
                self.skip_flags();
                let first = self.operand()?;
                self.operation_on(opcode, first)?
            }
        })
    }

    /// The operations that start with one operand.
    fn operation_on(&mut self, opcode: &str, first: Operand<'t>) -> Option<Operation<'t>> {
        Some(match opcode {
            "fneg" => Operation::Negate(first),
            "freeze" => Operation::Cast { op: CastOp::Bits, to: first.ty.clone(), value: first },
            "select" => Operation::Select {
                condition: first,
                then: self.next_operand()?,
                otherwise: self.next_operand()?,
            },
            "extractvalue" => Operation::ExtractValue { aggregate: first, path: self.path() },
            "insertvalue" => Operation::InsertValue {
                aggregate: first,
                element: self.next_operand()?,
                path: self.path(),
            },
            "extractelement" => {
                Operation::ExtractElement { vector: first, index: self.next_operand()? }
            }
            "insertelement" => Operation::InsertElement {
                vector: first,
                element: self.next_operand()?,
                index: self.next_operand()?,
            },
            "shufflevector" => {
                Operation::Shuffle { left: first, right: self.next_operand()?, mask: self.mask()? }
            }
            _ => {
                let op = cast_op(opcode)?;
                self.cursor.expect_keyword("to")?;
                Operation::Cast { op, value: first, to: self.ty()? }
            }
        })
    }

    /// Two values of one type.
    fn pair(&mut self) -> Option<(Operand<'t>, Operand<'t>)> {
        let left = self.operand()?;
        self.cursor.expect(',')?;
        let right = self.value_of(left.ty.clone())?;
        Some((left, right))
    }

    fn path(&mut self) -> Vec<u64> {
        std::iter::from_fn(|| self.cursor.expect(',').and_then(|()| self.cursor.number())).collect()
    }

    fn mask(&mut self) -> Option<Vec<Option<u32>>> {
        let Operand { ty: Type::Vector(lanes, _), value } = self.next_operand()? else {
            return None;
        };
        Some(match value {
            Value::Aggregate(lanes) => {
                lanes.iter().map(|lane| lane.integer()?.try_into().ok()).collect()
            }
            other => vec![(other == Value::Zero).then_some(0); lanes as usize],
        })
    }

    fn address(&mut self) -> Option<Operation<'t>> {
        self.skip_flags();
        let element = self.ty()?;
        let base = self.next_operand()?;
        let mut indices = Vec::new();
        while self.cursor.eat(',') && !self.cursor.at('!') {
            self.cursor.keyword("inrange");
            indices.push(self.operand()?);
        }
        Some(Operation::Address { element, base, indices })
    }

    fn phi(&mut self) -> Option<Operation<'t>> {
        self.skip_flags();
        let ty = self.ty()?;
        let mut incoming = Vec::new();
        while self.cursor.eat('[') {
            let value = self.value_of(ty.clone())?;
            self.cursor.expect(',')?;
            incoming.push((self.bare_label()?, value));
            self.cursor.expect(']')?;
            self.cursor.eat(',');
        }
        Some(Operation::Phi(incoming))
    }

    fn switch(&mut self) -> Option<Operation<'t>> {
        let value = self.operand()?;
        let default = self.label()?;
        let mut cases = Vec::new();
        self.cursor.expect('[')?;
        while !self.cursor.eat(']') {
            cases.push((self.operand()?.integer()?, self.label()?));
        }
        Some(Operation::Switch { value, default, cases })
    }

    fn atomicity(&mut self) -> Atomicity<'t> {
        let scope = self.cursor.keyword("syncscope").then(|| self.cursor.group()).flatten();
        let orders = [self.cursor.word(), self.cursor.word()];
        let has = |order| {
            orders.iter().flatten().any(|word| [order, "acq_rel", "seq_cst"].contains(word))
        };
        Atomicity {
            scope: scope.unwrap_or("").trim_matches('"'),
            is_sequential: orders.contains(&Some("seq_cst")),
            acquires: has("acquire"),
            releases: has("release"),
        }
    }

    fn call(&mut self) -> Option<Operation<'t>> {
        self.skip_flags();
        let result = self.ty()?;
        let callee = self.value(&Type::Void)?;
        self.cursor.expect('(')?;
        let arguments = self.list(')', |parser| {
            let wrapped = parser.cursor.keyword("metadata");
            let ty = if wrapped && parser.cursor.at('!') { Type::Void } else { parser.ty()? };
            let passing = parser.passing()?;
            Some((parser.value_of(ty)?, passing))
        })?;
        let (arguments, passing): (Vec<_>, _) = arguments.into_iter().unzip();
        if callee == Value::Global("llvm.dbg.declare")
            && let [address, Operand { value: Value::Node(variable), .. }, ..] = &arguments[..]
        {
            return Some(Operation::Declare { address: address.clone(), variable: *variable });
        }
        let mut unwind = None;
        if let Some((_, handler)) = self.cursor.rest().rsplit_once(" unwind label") {
            self.cursor = Cursor::new(handler);
            unwind = Some(self.bare_label()?);
        }
        Some(Operation::Call(Call { result, callee, arguments, passing, unwind }))
    }
}
