//! What a precondition can say of a whole table of integers in global memory.
//!
//! A fact is a boolean function with the role [`Role::Table`]. It speaks of the *entries that the
//! kernel reads*: those whose first contents some thread loads. That makes it true of every table
//! that has the property from end to end, whatever its length. And it says nothing of what lies
//! past the end, where no 256 distinct bytes could go on being distinct.

use super::{Exit, Kernel, ObjectId, Op, Pool, Role, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TableFact {
    pub object: ObjectId,
    pub property: Property,
    /// The bytes in an entry.
    pub size: u32,
    pub signed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Property {
    /// No two entries are equal.
    Injective,
    /// The same, but for negative entries, with which a table says that there is no place.
    InjectiveOrNegative,
    /// No entry is less than an earlier one.
    Sorted,
    /// Each entry is at least the first operand, and less than the second.
    Bounded,
}

/// A fact with its operands, which are integers, and the same for every thread.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StatedFact {
    pub fact: TableFact,
    /// Whether it holds.
    pub term: Term,
    pub bounds: Option<[Term; 2]>,
    /// If there is one, only the entries from 0 to just below it count. It is the last operand.
    pub length: Option<Term>,
}

impl Property {
    pub const ALL: [Property; 4] =
        [Self::Injective, Self::Sorted, Self::Bounded, Self::InjectiveOrNegative];

    pub fn name(self) -> &'static str {
        match self {
            Property::Injective => "__injective",
            Property::InjectiveOrNegative => "__injective_or_negative",
            Property::Sorted => "__sorted",
            Property::Bounded => "__bounded",
        }
    }

    /// How many operands come before the length.
    pub fn operands(self) -> usize {
        if self == Property::Bounded { 2 } else { 0 }
    }
}

impl TableFact {
    /// The name of its function. Different facts have different names.
    pub fn name(self) -> String {
        let sign = if self.signed { 'i' } else { 'u' };
        format!("{} of {:?} as {sign}{}", self.property.name(), self.object, 8 * self.size)
    }

    /// Whether each cell of the object is one entry. If not, no proof uses the fact.
    pub fn fits(self, kernel: &Kernel) -> bool {
        kernel.objects[self.object].stride == self.size
    }

    /// The operation that orders entries.
    pub fn less(self) -> Op {
        if self.signed { Op::SignedLess } else { Op::Less }
    }
}

impl StatedFact {
    fn new(fact: TableFact, term: Term, terms: &Pool) -> StatedFact {
        let (bounds, rest) = terms.operands(term).split_at(fact.property.operands());
        StatedFact { fact, term, bounds: bounds.try_into().ok(), length: rest.first().copied() }
    }
}

impl Kernel {
    /// Each fact that a precondition or the code mentions.
    pub fn table_facts(&self) -> Vec<StatedFact> {
        let mut found = Vec::new();
        if !self.functions.iter().any(|(_, function)| matches!(function.role, Role::Table(_))) {
            return found;
        }
        let mut roots = Vec::from_iter(self.preconditions.iter().map(|it| it.condition));
        for (_, block) in self.blocks.iter() {
            roots.extend(block.statements.iter().flat_map(|it| it.action.operands()));
            if let Exit::Branch { condition, .. } = block.exit {
                roots.push(condition);
            }
        }
        self.terms.walk(roots, |term| {
            if let Op::Apply(function) = self.terms.op(term)
                && let Role::Table(fact) = self.functions[function].role
            {
                found.push(StatedFact::new(fact, term, &self.terms));
            }
            true
        });
        found
    }
}
