//! `__injective(t)`, `__bounded(t, low, high)` and their kin, each with or without a length.

use super::Error;
use super::lower::Scope;
use super::syntax::Expr;
use crate::ir::{Function, IntegerTable, Op, Property, Role, Sort, TableFact, Term, Threads};

/// The longest array among the arguments whose entries are compared with each other.
const MAX_FIELD_ENTRIES: usize = 64;

impl Scope<'_> {
    pub fn table_fact(
        &mut self,
        property: Property,
        table: &str,
        operands: &[Expr],
    ) -> Result<Term, Error> {
        let (name, count) = (property.name(), property.operands());
        let malformed = |why: &str| Err(Error::Malformed(format!("`{name}` {why}")));
        let (lengths, operands) = match (property, operands) {
            (Property::Disjoint, [Expr::Name(lengths), rest @ ..]) => (Some(lengths), rest),
            (Property::Disjoint, _) => {
                return malformed("takes a table of starts and one of lengths");
            }
            _ => (None, operands),
        };
        let operands: Vec<_> =
            operands.iter().map(|it| self.value(it)).collect::<Result<_, _>>()?;
        if !(count..=count + 1).contains(&operands.len()) {
            let bounds = if count > 0 { ", two bounds" } else { "" };
            return malformed(&format!("takes a table{bounds} and perhaps a length"));
        }
        let terms = &mut self.kernel.terms;
        let operands = Vec::from_iter(operands.iter().map(|it| terms.as_int(it.term, it.signed)));
        if let [low, high, ..] = operands[..]
            && let (Some(low), Some(high)) = (terms.value(low), terms.value(high))
            && low >= high
        {
            return malformed("leaves no value from its lower bound to just below its upper one");
        }
        if operands.iter().any(|&operand| self.varies(operand)) {
            return malformed("takes only numbers that are the same for every thread");
        }
        if self.array(table).is_none() && lengths.is_none() {
            return self.fact_of_field(property, table, &operands);
        }
        let whole = |table: &str| {
            let object = self.array(table).ok_or_else(|| Error::UnknownName(table.to_owned()))?;
            let (size, signed) = self.entry_type(object)?;
            let why = if self.kernel.objects[object].stride != size {
                format!("needs the kernel to read `{table}` in whole entries")
            } else if self.kernel.objects[object].layout.has_aliases && operands.len() == count {
                format!("needs a length, as another pointer leads into `{table}`")
            } else {
                return Ok(IntegerTable { object, size, signed });
            };
            Err(Error::Malformed(format!("`{name}` {why}")))
        };
        let lengths = lengths.map(|it| whole(it)).transpose()?;
        let fact = TableFact { table: whole(table)?, property, lengths };
        let parameters = vec![Sort::Int; operands.len()];
        let is_it = |it: &Function| it.role == Role::Table(fact) && it.parameters == parameters;
        let known = self.kernel.functions.iter().find(|(_, it)| is_it(it)).map(|(id, _)| id);
        let function = Function::new(fact.name(), parameters, Sort::Bool, Role::Table(fact));
        let function = Function { is_internal: true, ..function };
        let function = known.unwrap_or_else(|| self.kernel.functions.push(function));
        let (fact, terms) = (self.kernel.apply(function, &operands), &mut self.kernel.terms);
        // Bounds that leave no value would rule out every read, and so prove anything.
        let (Property::Bounded, &[low, high, ..]) = (property, &operands[..]) else {
            return Ok(fact);
        };
        let has_values = terms.less(low, high);
        Ok(terms.and(fact, has_values))
    }

    fn varies(&self, term: Term) -> bool {
        let Threads::Grid(grid) = &self.kernel.threads else { return true };
        let is_id = |id| grid.local_id.contains(&id) || grid.group_id.contains(&id);
        self.kernel.terms.mentions(term, |op| matches!(op, Op::Apply(id) if is_id(id)))
    }

    /// An array in a structure that is passed by value is a few arguments, so the fact is spelt
    /// out, for all of them that are within the length.
    fn fact_of_field(
        &mut self,
        property: Property,
        table: &str,
        operands: &[Term],
    ) -> Result<Term, Error> {
        let mut entries = Vec::new();
        while let Ok(entry) = self.scalar(&format!("{table}[{}]", entries.len())) {
            entries.push(self.kernel.terms.as_int(entry.term, entry.signed));
            if entries.len() > MAX_FIELD_ENTRIES {
                let why = format!("`{table}` has more than {MAX_FIELD_ENTRIES} entries");
                return Err(Error::Malformed(why));
            }
        }
        if entries.is_empty() {
            return Err(Error::UnknownName(table.to_owned()));
        }
        let (terms, mut laws) = (&mut self.kernel.terms, Vec::new());
        for (index, &entry) in entries.iter().enumerate() {
            let own = match (property, operands) {
                (Property::Bounded, &[low, high, ..]) => {
                    vec![terms.at_most(Op::Less, low, entry), terms.less(entry, high)]
                }
                (Property::Sorted, _) => {
                    let before = entries[..index].last();
                    Vec::from_iter(before.map(|&before| terms.at_most(Op::Less, before, entry)))
                }
                _ => {
                    let equal =
                        Vec::from_iter(entries[..index].iter().map(|&it| terms.eq(it, entry)));
                    let (is_repeated, zero) = (terms.any(equal), terms.int(0));
                    let may_be_negative = terms.bool(property == Property::InjectiveOrNegative);
                    let is_negative = terms.less(entry, zero);
                    let is_exempt = terms.and(may_be_negative, is_negative);
                    vec![terms.implies(is_repeated, is_exempt)]
                }
            };
            let (own, index) = (terms.all(own), terms.int(index));
            laws.push(match operands.get(property.operands()) {
                Some(&length) => {
                    let counts = terms.less(index, length);
                    terms.implies(counts, own)
                }
                None => own,
            });
        }
        Ok(terms.all(laws))
    }
}
