//! Writes sums of arguments and sizes as `--requires` takes them.

use dashu_int::IBig;
use dashu_int::ops::Abs;

use super::{flatten, if_defined, is_size_of_launch};
use crate::ir::polynomial::{Atom, Polynomial};
use crate::ir::{Kernel, Object, Op, Role, Sort, Term, Threads};
use crate::summary::{Origin, Summary};

/// Nobody would write a longer sum.
const MAX_MONOMIALS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arithmetic {
    /// That of `__no_overlap`, which needs no casts.
    Unbounded,
    /// Each product is made in 64 bits.
    Long,
}

pub(super) struct Speller<'a> {
    pub kernel: &'a Kernel,
    pub summary: &'a Summary,
}

/// An integer that all threads read from one place in global memory.
pub(super) struct Cell {
    pub name: String,
    pub is_signed: bool,
}

pub(super) fn cell(term: Term, kernel: &Kernel, summary: &Summary) -> Option<Cell> {
    let [map, at] = summary.terms.parts(term, Op::Select)?;
    let Origin::Initial(object) = summary.origin(map)? else { return None };
    let (Object { name, layout, .. }, at) = (&kernel.objects[object], summary.terms.value(at)?);
    let bits = summary.terms.sort(term).width();
    if let Some(field) =
        layout.fields.iter().find(|it| *at == it.offset.into() && 8 * it.size == bits)
    {
        let name = format!("{name}->{}", field.path.trim_start_matches('.'));
        return Some(Cell { name, is_signed: field.is_signed });
    }
    let index = at / (layout.element_bits / 8).max(1);
    let name = if layout.scalar { name.clone() } else { format!("{name}[{index}]") };
    Some(Cell { name, is_signed: layout.is_signed? })
}

impl Speller<'_> {
    /// `None` if the user has no words for it.
    pub fn sum(&self, sum: &Polynomial, arithmetic: Arithmetic) -> Option<String> {
        let mut summands = Vec::from_iter(sum.iter());
        summands.sort_by_key(|(it, by)| (**by < IBig::ZERO, std::cmp::Reverse(it.len())));
        let mut text = String::new();
        for (monomial, by) in summands {
            text += match (text.is_empty(), *by < IBig::ZERO) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            if arithmetic == Arithmetic::Long && !monomial.is_empty() {
                text += "(long)";
            }
            text += &self.product(
                monomial,
                by.abs(),
                sum.iter().count() == 1 && arithmetic == Arithmetic::Unbounded,
            )?;
        }
        (sum.iter().count() <= MAX_MONOMIALS)
            .then(|| if text.is_empty() { "0".into() } else { text })
    }

    /// The same, in brackets unless it is one word.
    pub fn operand(&self, sum: &Polynomial, arithmetic: Arithmetic) -> Option<String> {
        let text = self.sum(sum, arithmetic)?;
        Some(if text.contains(' ') { format!("({text})") } else { text })
    }

    pub fn at_most(&self, size: &Polynomial, limit: &Polynomial) -> Option<String> {
        let alone = |sum: &Polynomial| {
            sum.atoms().next().filter(|&it| *sum == Polynomial::atom(it)).map(|it| it.term)
        };
        let side = |sum: &Polynomial| match alone(sum) {
            Some(_) => self.sum(sum, Arithmetic::Unbounded),
            None => self.sum(sum, Arithmetic::Long),
        };
        // A cast keeps a negative argument from being compared as unsigned.
        let is_unsigned =
            alone(size).is_some_and(|it| is_size_of_launch(it, self.kernel, self.summary));
        let is_int = alone(limit).is_some_and(|it| self.summary.terms.sort(it).width() <= 32);
        let cast = if is_unsigned && is_int { "(int)" } else { "" };
        Some(format!("{cast}{} <= {}", side(size)?, side(limit)?))
    }

    fn product(&self, atoms: &[Atom], mut by: IBig, is_whole: bool) -> Option<String> {
        let (terms, mut factors) = (&self.summary.terms, Vec::new());
        for atom in atoms {
            // `n / 4 * 4` stands for an `n` that is a multiple of 4.
            if let Some([a, b]) =
                terms.parts(atom.term, Op::Div).filter(|_| terms.sort(atom.term) == Sort::Int)
                && let Some(divisor) = terms.value(b).filter(|&it| (&by % it).is_zero())
                && let dividend = flatten(a, self.summary)
                && dividend.coefficient(&[]).is_zero()
            {
                by /= divisor;
                factors.push(self.operand(&dividend, Arithmetic::Unbounded)?);
                continue;
            }
            let text = self.term(atom.term)?;
            let is_bare = !text.contains(' ') || (is_whole && atoms.len() == 1 && by.is_one());
            factors.push(if is_bare { text } else { format!("({text})") });
        }
        for names in self.kernel.vocabulary.sizes.iter().flatten() {
            let find = |name| factors.iter().position(|it| it == name);
            if let (Some(count), Some(size)) = (find(names.num_groups), find(names.group_size)) {
                names.global_size.clone_into(&mut factors[count.min(size)]);
                factors.remove(count.max(size));
            }
        }
        factors.extend((!by.is_one() || atoms.is_empty()).then(|| by.to_string()));
        Some(factors.join(" * "))
    }

    fn term(&self, term: Term) -> Option<String> {
        let (kernel, terms) = (self.kernel, &self.summary.terms);
        let term = if_defined(term, kernel, self.summary);
        let operand = |it| self.operand(&flatten(it, self.summary), Arithmetic::Unbounded);
        let infix = |a, symbol, b| Some(format!("{} {symbol} {}", operand(a)?, operand(b)?));
        match (terms.op(term), terms.operands(term)) {
            (Op::Apply(id), []) => {
                let function = kernel.functions.get(id)?;
                if matches!(function.role, Role::Input { .. }) {
                    return (!function.is_internal).then(|| function.name.clone());
                }
                let Threads::Grid(grid) = &kernel.threads else { return None };
                let name = |(axis, names): (usize, &crate::ir::SizeExpressions)| match id {
                    _ if id == grid.group_size[axis] => Some(names.group_size.to_owned()),
                    _ => (id == grid.num_groups[axis]).then(|| names.num_groups.to_owned()),
                };
                kernel.vocabulary.sizes.iter().flatten().enumerate().find_map(name)
            }
            (Op::Select, _) => Some(cell(term, kernel, self.summary)?.name),
            (Op::Div | Op::SignedDiv, &[a, b]) => infix(a, "/", b),
            (Op::Rem | Op::SignedRem, &[a, b]) => infix(a, "%", b),
            (Op::Shr | Op::SignedShr, &[a, b]) => infix(a, ">>", b),
            (Op::Shl, &[a, b]) => infix(a, "<<", b),
            (Op::BitAnd, &[a, b]) => infix(a, "&", b),
            (Op::Ite, &[test, a, b]) if matches!(terms.op(test), Op::Less | Op::SignedLess) => {
                let name = match terms.operands(test) {
                    sides if sides == [a, b] => "min",
                    sides if sides == [b, a] => "max",
                    _ => return None,
                };
                Some(format!("{name}({}, {})", operand(a)?, operand(b)?))
            }
            _ => None,
        }
    }
}
