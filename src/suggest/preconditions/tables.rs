//! Guesses at facts about the tables that a race's addresses are looked up in.
//!
//! ```text
//! out[order[i]] = x;                                  __injective(order)
//! for (j = start[i]; j < start[i + 1]; j++) a[j] = x;  __sorted(start)
//! for (j = 0; j < size[i]; j++) a[start[i] + j] = x;   __disjoint(start, size)
//! count[i * bins + data[i]] += 1;                      __bounded(data, 0, bins)
//! if (i < length[row]) a[row * width + i] = x;          __bounded(length, 0, width + 1)
//! ```
//!
//! Any race through a table goes away if the table is injective, so that is guessed only where no
//! other table would make sense. `bins[data[i]] += 1`, `seen[data[i]] = 1` and a store to each
//! neighbour of a vertex are meant for tables with duplicates.

use indexmap::IndexSet;

use super::candidates::{Guess, Kind};
use super::target::Target;
use crate::ir::{Kernel, Mode, ObjectId, Op, Role, Space, Term};
use crate::prove::Fault;
use crate::summary::{Access, LoopSummary, Origin, Summary, Uniformity};

/// An entry below this can be multiplied by a size, and not wrap around.
const SMALL: u32 = 1 << 15;
/// A step can be added to an entry below this, and not wrap around.
const LARGE: u32 = 1 << 30;
/// A fact asks more of a host than the plain conditions on its sizes do.
const LEAST_COST: u32 = 17;
/// The most upper bounds that are guessed for one table.
const MAX_BOUNDS: usize = 2;

/// A read of first contents that not all threads make at one index.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Lookup {
    table: ObjectId,
    index: Term,
}

/// The kinds of guess, from the one that hosts are likeliest to meet.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Rank {
    Sorted,
    NoWrap,
    WithinRow,
    Partial,
    Injective,
    Disjoint,
    Small,
}

struct Reader<'a> {
    kernel: &'a Kernel,
    summary: &'a Summary,
}

/// No counterexample points to one of these, so a search starts with them all, and drops those that
/// it can do without.
pub(super) fn guess(target: &Target, kernel: &Kernel, summary: &Summary) -> Vec<Guess> {
    let Fault::Race(sides) = target.fault else { return Vec::new() };
    let (reader, points) = (Reader { kernel, summary }, target.points());
    let accesses = Vec::from_iter(summary.accesses.iter().filter(|it| points.contains(&it.point)));
    let overwrites = sides.iter().all(|side| side.mode == Mode::Write);
    let mut found = IndexSet::new();
    for access in &accesses {
        for lookup in reader.lookups(&access.footprint.index) {
            let Some(name) = reader.name(lookup.table) else { continue };
            let scatters = |access: &&Access| reader.scatters(access, lookup.table);
            if reader.starts_range(lookup, access) {
                found.insert((Rank::Sorted, format!("__sorted({name})")));
                found.insert((Rank::Injective, format!("__injective({name})")));
                found.insert(match reader.last_end(lookup.table, access) {
                    Some(end) => (Rank::WithinRow, format!("__bounded({name}, 0, {end} + 1)")),
                    None => (Rank::NoWrap, format!("__bounded({name}, 0, {LARGE})")),
                });
            } else if overwrites
                && kernel.objects[lookup.table].stride > 1
                && accesses.iter().all(scatters)
            {
                if reader.reads(access.site.guard, lookup.table) {
                    found.insert((Rank::Partial, format!("__injective_or_negative({name})")));
                }
                found.insert((Rank::Injective, format!("__injective({name})")));
            }
            if let Some(lengths) = reader.lengths(lookup, access) {
                found.insert((Rank::Disjoint, format!("__disjoint({name}, {lengths})")));
                let bounded = |it| (Rank::NoWrap, format!("__bounded({it}, 0, {LARGE})"));
                found.extend([name, lengths].map(bounded));
            }
            for (rank, limit) in reader.limits(access, lookup.table) {
                found.insert((rank, format!("__bounded({name}, 0, {limit})")));
            }
        }
    }
    for access in &accesses {
        for table in reader.counts(access) {
            let Some(name) = reader.name(table) else { continue };
            let rows =
                reader.limits(access, table).into_iter().filter(|it| it.0 == Rank::WithinRow);
            found
                .extend(rows.map(|(rank, row)| (rank, format!("__bounded({name}, 0, {row} + 1)"))));
        }
    }
    found.sort_by_key(|(rank, _)| *rank);
    let guess = |(cost, (rank, text))| {
        let kind = match rank {
            Rank::NoWrap | Rank::Small => Kind::OverflowBound,
            Rank::Partial | Rank::Injective | Rank::Disjoint => Kind::Injective,
            Rank::Sorted | Rank::WithinRow => Kind::Other,
        };
        Guess { kind, ..Guess::new(cost, text) }
    };
    (LEAST_COST..).zip(found).map(guess).collect()
}

/// Whether both accesses of a race overwrite the place that some table names for them.
pub(super) fn is_scatter(target: &Target, kernel: &Kernel, summary: &Summary) -> bool {
    let Fault::Race(sides) = target.fault else { return false };
    let (reader, points) = (Reader { kernel, summary }, target.points());
    let scatters = |store: &Access| {
        let mut lookups = reader.lookups(&store.footprint.index).into_iter();
        let is_own = |it: &Lookup| summary.uniformity(it.index) > Uniformity::Launch;
        lookups.any(|it| is_own(&it) && reader.scatters(store, it.table))
    };
    sides.iter().all(|side| side.mode == Mode::Write)
        && summary.accesses.iter().filter(|it| points.contains(&it.point)).all(scatters)
}

/// The indices of the entries from which the accesses of a race count on, if the kernel only stores
/// there and no fact can say how far. So does a thread that writes its outputs after a prefix sum.
pub(super) fn starts_of_open_runs(
    target: &Target,
    kernel: &Kernel,
    summary: &Summary,
) -> Vec<Term> {
    let (reader, points) = (Reader { kernel, summary }, target.points());
    let is_only_stored = target.fault.object(kernel).is_some_and(|object| {
        summary.accesses.iter().all(|it| it.object != object || it.mode == Mode::Write)
    });
    let start = |store: &Access| {
        let loops = summary.nest(&store.site).into_iter().map(|it| &summary.loops[it]);
        let places = loops.flat_map(|it| &it.carried).filter(|place| {
            store.footprint.index.iter().any(|&it| summary.terms.contains(it, place.value))
        });
        let firsts = Vec::from_iter(places.map(|it| it.first));
        let mut starts = reader.lookups(&firsts).into_iter();
        starts.find(|it| reader.name(it.table).is_some() && !reader.starts_range(*it, store))
    };
    let stores = summary.accesses.iter().filter(|it| is_only_stored && points.contains(&it.point));
    stores.map(|it| Some(start(it)?.index)).collect::<Option<_>>().unwrap_or_default()
}

impl Reader<'_> {
    /// The outermost lookups in some terms.
    fn lookups(&self, roots: &[Term]) -> Vec<Lookup> {
        let (terms, mut found) = (&self.summary.terms, Vec::new());
        terms.walk(roots.iter().copied(), |term| {
            let Some([map, index]) = terms.parts(term, Op::Select) else { return true };
            if let Some(Origin::Initial(table)) = self.summary.origin(map)
                && self.varies(index)
            {
                found.push(Lookup { table, index });
            }
            false
        });
        found
    }

    fn varies(&self, term: Term) -> bool {
        self.summary.uniformity(term) > Uniformity::Launch || self.summary.varies_in_loops(term)
    }

    fn reads(&self, term: Term, table: ObjectId) -> bool {
        self.summary.terms.contains(term, self.summary.first_contents[table])
    }

    /// The name of a table that only the host writes.
    fn name(&self, table: ObjectId) -> Option<&str> {
        let object = &self.kernel.objects[table];
        let is_written = self.summary.accesses.iter().any(|it| it.object == table);
        (object.space == Space::Global && !is_written).then_some(object.name.as_str())
    }

    /// Whether the access, or a branch to it, also uses another entry of the table.
    fn starts_range(&self, start: Lookup, access: &Access) -> bool {
        let roots = [&access.footprint.index[..], &[access.site.guard]].concat();
        let is_end = |it: &Lookup| it.table == start.table && it.index != start.index;
        self.lookups(&roots).iter().any(is_end)
    }

    /// The argument that stands for the entry after a table's last, as in `i + 1 < n ? t[i + 1] : total`.
    fn last_end(&self, table: ObjectId, access: &Access) -> Option<String> {
        let (terms, mut end) = (&self.summary.terms, None);
        terms.walk([access.site.guard], |term| {
            if let Some([_, a, b]) = terms.parts(term, Op::Ite) {
                let mut sides = [(a, b), (b, a)].into_iter().filter(|it| self.reads(it.0, table));
                end = end.take().or_else(|| sides.find_map(|(_, other)| self.argument(other)));
            }
            true
        });
        end
    }

    /// The other table that ends the loop in which an access goes on from a looked-up start.
    fn lengths(&self, start: Lookup, access: &Access) -> Option<&str> {
        let summary = self.summary;
        let is_own = |it: &Lookup| self.lookups(&[it.index]).is_empty();
        let loops = summary.nest(&access.site).into_iter().map(|it| &summary.loops[it]);
        let moves = |it: &&LoopSummary| {
            let is_moved = |term: &Term| {
                summary.terms.contains(*term, it.counter)
                    || it.carried.iter().any(|it| summary.terms.contains(*term, it.value))
            };
            access.footprint.index.iter().any(is_moved) && !is_moved(&start.index)
        };
        let tests = Vec::from_iter(loops.filter(moves).map(|it| it.continues));
        let is_length = |it: &Lookup| {
            it.table != start.table && is_own(it) && !self.is_in_turns(it.index, access)
        };
        let length = self.lookups(&tests).into_iter().find(is_length).filter(|_| is_own(&start))?;
        self.name(length.table)
    }

    /// The tables, not in the address, whose entries say how many cells of a row are in use.
    fn counts(&self, access: &Access) -> Vec<ObjectId> {
        let (terms, index) = (&self.summary.terms, &access.footprint.index);
        let mut tables = Vec::new();
        terms.walk([access.site.guard], |term| {
            if let (Op::Less | Op::SignedLess, &[place, count]) =
                (terms.op(term), terms.operands(term))
                && self.varies(place)
                && self.lookups(&[place]).is_empty()
                && self.lookups(index).is_empty()
            {
                tables.extend(self.lookups(&[count]).iter().map(|it| it.table));
            }
            matches!(terms.op(term), Op::And | Op::Or | Op::Not)
        });
        tables
    }

    /// Whether a term changes from one turn of the innermost loop around an access to the next.
    fn is_in_turns(&self, term: Term, access: &Access) -> bool {
        let innermost = self.summary.nest(&access.site).pop();
        innermost
            .is_some_and(|it| self.summary.terms.contains(term, self.summary.loops[it].counter))
    }

    /// Whether a store puts a value in the place that a table names for it, with no regard to what
    /// is there.
    fn scatters(&self, store: &Access, table: ObjectId) -> bool {
        let terms = &self.summary.terms;
        let mut own = self.lookups(&store.footprint.index);
        own.retain(|it| it.table == table);
        let is_edge = |it: &Lookup| !self.lookups(&[it.index]).is_empty();
        let is_mark = store.value.is_none_or(|it| terms.value(it).is_some() && !terms.is(it, 0));
        let looks_there = |read: &Access| {
            read.mode == Mode::Read && read.footprint.index.iter().any(|&it| self.reads(it, table))
        };
        let tests_there =
            self.lookups(&[store.site.guard]).iter().any(|it| self.reads(it.index, table));
        // An entry of a byte tells too few threads apart.
        own.len() > usize::from(self.kernel.objects[table].stride == 1)
            && !own.iter().any(is_edge)
            && !is_mark
            && !tests_there
            && !self.summary.accesses.iter().any(looks_there)
    }

    /// What an entry must stay below: the length of the row that it picks a column in, or a number
    /// that keeps the start of its own row from wrapping around.
    fn limits(&self, access: &Access, table: ObjectId) -> Vec<(Rank, String)> {
        let (terms, mut limits) = (&self.summary.terms, IndexSet::new());
        let (mut numbers, mut is_scaled) = (Vec::new(), false);
        terms.walk(access.footprint.index.iter().copied(), |term| {
            if let Some([left, right]) = terms.parts(term, Op::Mul) {
                for (row, length) in [(left, right), (right, left)] {
                    if self.reads(row, table) {
                        is_scaled |= terms.value(length).is_none();
                    } else if self.varies(row) {
                        limits.extend(self.argument(length));
                        numbers.extend(terms.value(length).and_then(|it| u64::try_from(it).ok()));
                    }
                }
            }
            terms.op(term) != Op::Select
        });
        // An address counts bytes, so a constant may or may not have an element's size in it.
        let size = u64::from(self.kernel.objects[access.object].stride);
        numbers.retain(|&number| number > 1 && number != size);
        if let Some(&least) = numbers.iter().min() {
            limits.insert(least.to_string());
            limits.extend((least.is_multiple_of(size)).then(|| (least / size).to_string()));
        }
        limits.truncate(MAX_BOUNDS);
        let rows = limits.into_iter().map(|limit| (Rank::WithinRow, limit));
        rows.chain(is_scaled.then(|| (Rank::Small, SMALL.to_string()))).collect()
    }

    /// The name of the argument that a term is, but for conversions.
    fn argument(&self, mut term: Term) -> Option<String> {
        let terms = &self.summary.terms;
        while let (None, &[inner]) = (self.summary.function_of(term), terms.operands(term)) {
            term = inner;
        }
        let symbol = self.summary.function_of(term)?;
        let is_given = self.summary.origin(term) == Some(Origin::Given);
        let function = is_given.then(|| &self.kernel.functions[symbol])?;
        (matches!(function.role, Role::Input { .. }) && !function.is_internal)
            .then(|| function.name.clone())
    }
}
