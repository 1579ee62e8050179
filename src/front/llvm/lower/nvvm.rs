//! NVIDIA's intrinsics, `llvm.nvvm.*`.

use super::atomics::{Atomic, Change};
use super::builtins::{Invocation, is_in};
use super::emit::{Lowering, Step, unsupported};
use super::integers::Integer;
use super::launch::Extent;
use super::value::{Value, of_term};
use crate::ir::{Action, Exit, Op, Scope, Sort, Term};

/// They exchange values in a warp or read the machine's state, and order no memory.
const GUESSED: &str = "shfl vote match redux activemask elect isspacep istypep texsurf tex tld4 txq suq nanosleep reflect";

impl Lowering<'_, '_> {
    /// The value of one of PTX's special registers, if we model it.
    pub fn special_register(&mut self, name: &str) -> Option<Term> {
        let (name, axis) = name.split_once('.').unwrap_or((name, ""));
        let dimension = ["x", "y", "z"].iter().position(|&known| known == axis);
        Some(match name {
            "tid" => self.extent(Extent::LocalId, dimension?),
            "ctaid" => self.extent(Extent::GroupId, dimension?),
            "ntid" => self.extent(Extent::GroupSize, dimension?),
            "nctaid" => self.extent(Extent::NumGroups, dimension?),
            "warpsize" => self.terms.constant(Sort::Bv(32), self.warp_width()),
            "laneid" => self.in_warps(Op::Rem),
            _ => return None,
        })
    }

    /// `name` has no prefix.
    pub fn nvvm(&mut self, name: &str, call: &Invocation) -> Step<Option<Value>> {
        if let Some(register) = name.strip_prefix("read.ptx.sreg.") {
            return self
                .special_register(register)
                .map(of_term)
                .map_or_else(|| self.guess(call), Ok)
                .map(Some);
        }
        let words: Vec<&str> = name.split('.').collect();
        Ok(Some(match words[..] {
            ["bar", "warp", "sync"] => self.warp_barrier(call).map(|()| Value::new())?,
            ["barrier0" | "barrier" | "bar", ..] => self.nvvm_barrier(&words, call)?,
            ["membar" | "fence", ..] => {
                self.emit(Action::Fence);
                Value::new()
            }
            ["ldg" | "ldu", "global", ..] => {
                self.pointer_at(call, 0).and_then(|from| self.load(&from, call.result))?
            }
            ["atomic", "load", op, ..] | ["atomic", op, ..]
                if let Some(change) = Change::named(op, true) =>
            {
                let scope = if words.contains(&"cta") { Scope::Group } else { Scope::Grid };
                let (pointer, expected) = (self.pointer_at(call, 0)?, self.term_at(call, 1)?);
                let operand = self.term_at(call, call.arguments.len() - 1)?;
                // One intrinsic serves for signed and unsigned cells.
                let change = if is_in("min max", op) { Change::Inexact("extreme") } else { change };
                of_term(self.atomic(
                    &pointer,
                    Atomic { expected, ..Atomic::relaxed(change, call.result, operand, scope) },
                )?)
            }
            [root @ ("mul24" | "mulhi"), kind] => {
                let function = if root == "mul24" {
                    Integer::Mul24 { truncates: true }
                } else {
                    Integer::MulHigh
                };
                self.lanewise(call, |this, lane| {
                    this.integer(function, !kind.starts_with('u'), lane)
                })?
            }
            ["ptr", ..] => return Ok(call.arguments.first().cloned()),
            ["exit"] => {
                self.end_path(Exit::Return);
                Value::new()
            }
            [root, ..] if is_in(GUESSED, root) => self.guess(call)?,
            _ => return Ok(None),
        }))
    }

    /// From clang 21 on, these name their barrier in a first argument.
    fn nvvm_barrier(&mut self, words: &[&str], call: &Invocation) -> Step<Value> {
        let reduction = words.iter().copied().find(|word| is_in("and or popc", word));
        let plain =
            matches!(words, ["barrier0", ..] | ["bar" | "barrier", "sync"] | ["barrier", "n"]);
        let whole_group = plain
            || (words.contains(&"cta") && words.contains(&"all") && !words.contains(&"arrive"));
        if !whole_group {
            return unsupported("a barrier that is not for one whole group");
        }
        let Some(reduction) = reduction else {
            self.full_barrier(Scope::Group, None);
            return Ok(Value::new());
        };
        let vote = self.term_at(call, call.arguments.len().saturating_sub(1))?;
        Ok(of_term(if reduction == "popc" {
            self.count_votes(vote, true)
        } else {
            self.poll(vote, reduction == "and", true)
        }))
    }
}
