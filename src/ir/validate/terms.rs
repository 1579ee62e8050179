//! The rules for terms: the sorts that each operation takes and gives, and the scope of a bound
//! variable.

use super::{Checked, Problem, Validator, find, is_bit_vector, well_formed};
use crate::ir::{FunctionId, Id, Op, Role, Sort, Term};

/// The things in a term that are allowed only in some places.
#[derive(Clone, Default)]
pub(super) struct Mentions {
    pub variable: bool,
    pub initial: bool,
    /// The bound variables that no quantifier in the term binds.
    unbound: Vec<FunctionId>,
}

impl Validator<'_> {
    /// Checks a term that no quantifier encloses, and all its subterms.
    pub(super) fn closed_term(&mut self, root: Term) -> Checked<&Mentions> {
        let terms = &self.kernel.terms;
        if root.index() >= terms.len() {
            return Err(Problem::undeclared(root));
        }
        let mut unchecked = Vec::new();
        terms.walk([root], |term| {
            let is_new = self.checked[term.index()].is_none();
            if is_new {
                unchecked.push(term);
            }
            is_new
        });
        // Operands have smaller handles than their terms, so this order needs no recursion.
        unchecked.sort_unstable();
        for term in unchecked {
            self.sorts(term)?;
            self.checked[term.index()] = Some(self.gather_mentions(term));
        }
        let mentions = self.mentions(root);
        match mentions.unbound.first() {
            Some(&variable) => Err(Problem::Unbound(variable)),
            None => Ok(mentions),
        }
    }

    fn mentions(&self, term: Term) -> &Mentions {
        self.checked[term.index()].as_ref().expect("operands are checked first")
    }

    fn gather_mentions(&self, term: Term) -> Mentions {
        let terms = &self.kernel.terms;
        let mut all = Mentions {
            variable: matches!(terms.op(term), Op::Var(_)),
            initial: matches!(terms.op(term), Op::Initial(_)),
            unbound: Vec::from_iter(self.as_bound_variable(term)),
        };
        for &operand in terms.operands(term) {
            let part = self.mentions(operand);
            all.variable |= part.variable;
            all.initial |= part.initial;
            all.unbound.extend(&part.unbound);
        }
        all.unbound.sort_unstable();
        all.unbound.dedup();
        if let (Op::Forall, [bound @ .., _]) = (terms.op(term), terms.operands(term)) {
            all.unbound.retain(|&id| !bound.iter().any(|&it| terms.op(it) == Op::Apply(id)));
        }
        all
    }

    fn as_bound_variable(&self, term: Term) -> Option<FunctionId> {
        match self.kernel.terms.op(term) {
            Op::Apply(id) if self.kernel.functions[id].role == Role::Bound => Some(id),
            _ => None,
        }
    }

    /// Checks a term's own operation, given that its operands are well-formed.
    fn sorts(&self, term: Term) -> Checked {
        let (kernel, terms) = (self.kernel, &self.kernel.terms);
        let (op, result) = (terms.op(term), terms.sort(term));
        let operands: Vec<Sort> = terms.operands(term).iter().map(|&it| terms.sort(it)).collect();
        well_formed(result)?;
        let fits = match (op, terms.operands(term)) {
            (Op::Constant(_), []) => match result {
                Sort::Bool => terms.is(term, 0) || terms.is(term, 1),
                Sort::Int | Sort::Bv(_) | Sort::Opaque(_) => true,
                Sort::Map(_) => false,
            },
            (Op::Var(id), []) => find(&kernel.variables, id)?.sort == result,
            (Op::Initial(id), []) => find(&kernel.objects, id)?.sort == result,
            (Op::Apply(id), _) => {
                let function = find(&kernel.functions, id)?;
                function.parameters == operands && function.result == result
            }
            (Op::Forall, [bound @ .., body]) => {
                !bound.is_empty()
                    && bound.iter().all(|&variable| self.as_bound_variable(variable).is_some())
                    && terms.sort(*body) == Sort::Bool
                    && result == Sort::Bool
            }
            _ => takes(op, &operands, result),
        };
        if fits { Ok(()) } else { Err(Problem::IllSorted { op, operands, result }) }
    }
}

/// Whether an operation that names no declaration makes `result` from these operands.
fn takes(op: Op, operands: &[Sort], result: Sort) -> bool {
    use Op::*;
    use Sort::{Bool, Bv, Int, Map};
    let is_number = |sort| matches!(sort, Int | Bv(_));
    match (op, operands, result) {
        (Other, &[a], _) => a == result,
        (Not, [Bool], Bool) | (And | Or, [Bool, Bool], Bool) => true,
        (Ite, &[Bool, a, b], _) => a == result && b == result,
        (Eq, &[a, b], Bool) => a == b,
        (Less, &[a, b], Bool) => a == b && is_number(a),
        (SignedLess, &[a, b], Bool) => a == b && is_bit_vector(a),
        (Add | Sub | Mul | Div | Rem, &[a, b], Int | Bv(_)) => a == result && b == result,
        (
            SignedDiv | SignedRem | Shl | Shr | SignedShr | BitAnd | BitOr | BitXor,
            &[a, b],
            Bv(_),
        ) => a == result && b == result,
        (Extract(low), &[Bv(whole)], Bv(width)) => low + width <= whole,
        (Concat, &[Bv(high), Bv(low)], Bv(width)) => high + low == width,
        (ZeroExtend | SignExtend, &[Bv(narrow)], Bv(width)) => narrow <= width,
        (ToInt | ToSignedInt, [Bv(_)], Int) => true,
        (FromInt | NoSignedWrap, [Int], Bv(_)) => true,
        (Pow2, [Int], Int) => true,
        (Select, &[Map(map), index], _) => index == map.index() && result == map.element(),
        (Store, &[Map(map), index, element], _) => {
            index == map.index() && element == map.element() && result == Map(map)
        }
        _ => false,
    }
}
