//! What a precondition can say of a whole table of integers in global memory.
//!
//! A fact is a boolean function with the role [`Role::Table`]. It speaks of the *entries that the
//! kernel reads*: those whose first contents some thread loads. That makes it true of every table
//! that has the property from end to end, whatever its length. And it says nothing of what lies
//! past the end, where no 256 distinct bytes could go on being distinct.

use super::{Exit, Kernel, ObjectId, Op, Pool, Role, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TableFact {
    pub table: IntegerTable,
    pub property: Property,
    /// The second table of [`Property::Disjoint`].
    pub lengths: Option<IntegerTable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct IntegerTable {
    pub object: ObjectId,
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
    /// Each entry starts a run, whose length is at the same index of a second table, and no two runs
    /// share a number. A length that nothing reads counts as 0.
    Disjoint,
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
    pub const ALL: [Property; 5] =
        [Self::Injective, Self::Sorted, Self::Bounded, Self::InjectiveOrNegative, Self::Disjoint];

    pub fn name(self) -> &'static str {
        match self {
            Property::Injective => "__injective",
            Property::InjectiveOrNegative => "__injective_or_negative",
            Property::Sorted => "__sorted",
            Property::Bounded => "__bounded",
            Property::Disjoint => "__disjoint",
        }
    }

    /// How many operands come before the length.
    pub fn operands(self) -> usize {
        if self == Property::Bounded { 2 } else { 0 }
    }
}

impl TableFact {
    pub fn tables(self) -> impl Iterator<Item = IntegerTable> {
        std::iter::once(self.table).chain(self.lengths)
    }

    /// The name of its function. Different facts have different names.
    pub fn name(self) -> String {
        let describe = |IntegerTable { object, size, signed }| {
            format!(" of {object:?} as {}{}", if signed { 'i' } else { 'u' }, 8 * size)
        };
        self.property.name().to_owned() + &String::from_iter(self.tables().map(describe))
    }

    /// Whether each cell of its objects is one entry. If not, no proof uses the fact.
    pub fn fits(self, kernel: &Kernel) -> bool {
        self.tables().all(|it| kernel.objects[it.object].stride == it.size)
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
