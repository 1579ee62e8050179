//! Where a pointer may have come from, when its value was not followed.
//!
//! Pointers of unrelated origin are assumed not to overlap. So it is not enough to make a pointer
//! unknown, as it is for a number: that would make it unrelated to what it most likely still is.
//!
//! ```text
//! job->out = job->in;
//! log(job);                            both fields fade: each is unknown, but may be what it was
//! k<<<1, 64>>>(job->out, job->in);     so the launch is checked with one buffer, and with two
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::{Object, Offset, Source, World};
use crate::ir::{Op, Term};

#[derive(Debug, Default)]
pub(super) struct Lineage<'t> {
    /// The terms that have been loaded or stored as pointers.
    pub pointers: FxHashSet<Term>,
    /// The results of allocators. Each is apart from all that was there before it.
    pub allocations: FxHashSet<Term>,
    /// The faded pointers that nothing has read. Fading one again would tell nothing new.
    pub unobserved: FxHashSet<Term>,
    descents: FxHashMap<Term, Descent<'t>>,
    /// Every pointer that an object has held so far.
    history: FxHashMap<Object<'t>, Vec<Held>>,
}

#[derive(Clone, Debug)]
enum Descent<'t> {
    /// It is this pointer, unless unknown code has replaced it.
    Faded(Term),
    /// It is a variable at the head of a loop.
    Carried(Carried),
    /// It was read from a place where any of these may have been left.
    Read { object: Object<'t>, offset: Offset, candidates: Vec<Held> },
    /// Lost code may have made it from any of these.
    Lost(Vec<Term>),
}

#[derive(Clone, Debug)]
struct Carried {
    /// Stands for the loop, and says whether it has made an even number of turns.
    is_even: Term,
    /// What the variable holds on each way into the head. The first is from outside the loop.
    inputs: Vec<Option<Term>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Held {
    offset: Offset,
    pointer: Term,
    by: Use,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Use {
    Load,
    Store,
}

/// A pointer that is one of two.
pub(super) struct Fork {
    pub condition: Term,
    pub sides: [Term; 2],
}

impl<'t> World<'t> {
    pub fn new_pointer(&mut self, like: Term) -> Term {
        let pointer = self.unknown(self.pool.sort(like), "", Source::Unread);
        self.lineage.pointers.insert(pointer);
        pointer
    }

    /// What a pointer is once unknown code may have replaced it. `None` if it is no pointer into a
    /// buffer.
    pub fn fade(&mut self, pointer: Term) -> Option<Term> {
        if !self.lineage.pointers.contains(&pointer) || self.pool.value(pointer).is_some() {
            return None;
        }
        if self.lineage.unobserved.contains(&pointer) {
            return Some(pointer);
        }
        let (faded, original) = (self.new_pointer(pointer), self.unfaded(pointer));
        self.lineage.descents.insert(faded, Descent::Faded(original));
        self.lineage.unobserved.insert(faded);
        Some(faded)
    }

    pub fn unfaded(&self, pointer: Term) -> Term {
        match self.lineage.descents.get(&pointer) {
            Some(&Descent::Faded(original)) => original,
            _ => pointer,
        }
    }

    /// The pointer that this one is if no unknown code has replaced it.
    pub fn original(&self, pointer: Term) -> Option<Term> {
        match self.lineage.descents.get(&pointer)? {
            &Descent::Faded(original) => Some(original),
            Descent::Carried(Carried { inputs, .. }) => {
                let is_kept =
                    |end: &Option<Term>| end.is_some_and(|it| self.unfaded(it) == pointer);
                inputs[0].filter(|_| inputs[1..].iter().all(is_kept))
            }
            Descent::Read { .. } | Descent::Lost(_) => None,
        }
    }

    /// The two sides of a choice, or of two variables that each turn of a loop swaps.
    pub fn fork(&self, pointer: Term) -> Option<Fork> {
        if let Some([condition, then, otherwise]) = self.pool.parts(pointer, Op::Ite) {
            return Some(Fork { condition, sides: [then, otherwise] });
        }
        let own = self.carried(pointer)?;
        let &[Some(first), Some(partner)] = &own.inputs[..] else { return None };
        let other = self.carried(partner).filter(|it| it.is_even == own.is_even)?;
        let &[Some(second), Some(back)] = &other.inputs[..] else { return None };
        (back == pointer).then_some(Fork { condition: own.is_even, sides: [first, second] })
    }

    fn carried(&self, pointer: Term) -> Option<&Carried> {
        match self.lineage.descents.get(&pointer)? {
            Descent::Carried(carried) => Some(carried),
            _ => None,
        }
    }

    /// Notes that a pointer is a loop's variable, unless its descent is known.
    pub fn note_carried(&mut self, pointer: Term, is_even: Term, first: Option<Term>) {
        let carried = Carried { is_even, inputs: vec![first] };
        self.lineage.descents.entry(pointer).or_insert(Descent::Carried(carried));
    }

    /// Notes what a variable of this loop holds at the end of a turn.
    pub fn note_turn(&mut self, pointer: Term, is_even: Term, next: Option<Term>) {
        if let Some(Descent::Carried(carried)) = self.lineage.descents.get_mut(&pointer)
            && carried.is_even == is_even
        {
            carried.inputs.push(next);
        }
    }

    pub fn note_lost(&mut self, pointer: Term, sources: Vec<Term>) {
        self.lineage.descents.insert(pointer, Descent::Lost(sources));
    }

    /// An object that is reached through a faded pointer has the history of the original.
    fn ancestor(&self, mut object: Object<'t>) -> Object<'t> {
        while let Object::Pointee(base) = object {
            let earlier = match self.lineage.descents.get(&base) {
                Some(&Descent::Faded(original)) => Some(original),
                Some(Descent::Carried(carried)) => carried.inputs[0],
                Some(Descent::Read { candidates, .. }) => candidates.first().map(|it| it.pointer),
                Some(Descent::Lost(_)) | None => None,
            };
            let Some(earlier) = earlier else { break };
            object = Object::Pointee(earlier);
        }
        object
    }

    /// Notes that a pointer is put in a place, or is the name for the unknown that was found there.
    pub fn note_held(&mut self, object: Object<'t>, offset: Offset, pointer: Term, by: Use) {
        self.lineage.pointers.insert(pointer);
        if self.pool.value(pointer).is_some() {
            return;
        }
        let object = self.ancestor(object);
        let history = self.lineage.history.entry(object).or_default();
        if by == Use::Load {
            let may_be_here = |held: &&Held| match (held.offset, offset) {
                (Offset::Constant(_), Offset::Constant(_)) => held.offset == offset,
                _ => held.offset == offset || held.by == Use::Store,
            };
            let candidates: Vec<Held> = history.iter().filter(may_be_here).copied().collect();
            if !candidates.is_empty() {
                self.lineage.descents.insert(pointer, Descent::Read { object, offset, candidates });
            }
        }
        history.push(Held { offset, pointer, by });
    }

    /// The name for what a place held when it was first read, if that is a pointer.
    pub fn first_loaded(&self, object: Object<'t>, offset: u64) -> Option<Term> {
        let history = self.lineage.history.get(&self.ancestor(object))?;
        let first = history.iter().find(|held| held.offset == Offset::Constant(offset))?;
        (first.by == Use::Load).then_some(first.pointer)
    }

    /// Whether two pointers may descend from one. It searches backwards through pairs of values
    /// that they may have had at one time, so two buffers that a loop swaps stay apart.
    pub fn may_be_related(&mut self, first: Term, second: Term) -> bool {
        let (mut pending, mut seen) = (vec![[first, second]], FxHashSet::default());
        while let Some(pair) = pending.pop() {
            let [a, b] = pair.map(|pointer| self.base(pointer));
            if self.pool.value(a).is_some() || self.pool.value(b).is_some() {
                continue;
            }
            if a == b {
                return true;
            }
            // A term is made after those that it comes from.
            let (earlier, later) = (a.min(b), a.max(b));
            if !seen.insert([earlier, later]) {
                continue;
            }
            if let Some(pairs) = self.joint_parents(earlier, later) {
                pending.extend(pairs);
            } else if let Some(parents) = self.parents(later) {
                pending.extend(parents.into_iter().map(|parent| [earlier, parent]));
            } else if !self.lineage.allocations.contains(&later) {
                let parents = self.parents(earlier).unwrap_or_default();
                pending.extend(parents.into_iter().map(|parent| [parent, later]));
            }
        }
        false
    }

    fn parents(&self, pointer: Term) -> Option<Vec<Term>> {
        if let Some([_, then, otherwise]) = self.pool.parts(pointer, Op::Ite) {
            return Some(vec![then, otherwise]);
        }
        Some(match self.lineage.descents.get(&pointer)? {
            &Descent::Faded(original) => vec![original],
            Descent::Carried(carried) => carried.inputs.iter().flatten().copied().collect(),
            Descent::Read { candidates, .. } => candidates.iter().map(|it| it.pointer).collect(),
            Descent::Lost(sources) => sources.clone(),
        })
    }

    /// The pairs that two pointers can come from, if one event chose both.
    fn joint_parents(&self, first: Term, second: Term) -> Option<Vec<[Term; 2]>> {
        if let Some([condition, a, b]) = self.pool.parts(first, Op::Ite)
            && let Some([same, c, d]) = self.pool.parts(second, Op::Ite)
        {
            return (condition == same).then(|| vec![[a, c], [b, d]]);
        }
        match (self.lineage.descents.get(&first)?, self.lineage.descents.get(&second)?) {
            (Descent::Carried(a), Descent::Carried(b))
                if a.is_even == b.is_even && a.inputs.len() == b.inputs.len() =>
            {
                Some(a.inputs.iter().zip(&b.inputs).filter_map(|(&a, &b)| Some([a?, b?])).collect())
            }
            (
                Descent::Read { object, offset, candidates },
                Descent::Read { object: same, offset: other, candidates: others },
            ) if object == same && offset != other => {
                // Two indices that are computed differently are taken to pick different elements.
                // One store fills several only if its own index varies.
                let is_repeated = |held: &Held| {
                    matches!(held.offset, Offset::Variable(_))
                        && !self.lineage.allocations.contains(&held.pointer)
                };
                let mut pairs = Vec::new();
                for a in candidates {
                    let apart = others.iter().filter(|b| a.offset != b.offset || is_repeated(a));
                    pairs.extend(apart.map(|b| [a.pointer, b.pointer]));
                }
                Some(pairs)
            }
            _ => None,
        }
    }
}
