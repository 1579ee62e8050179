//! Names for `group id * group size + local id` and for `group size * number of groups`, where
//! sizes are open. Trusted.
//!
//! With these defined, the arithmetic can treat a global id as one number, where it would otherwise
//! have to reason about products in every index:
//!
//! ```text
//! id1 == g1 * size + t1      id2 == g2 * size + t2      all == size * groups
//! 0 <= id1 < all             0 <= id2 < all             id1 != id2
//! ```
//!
//! Each fact follows from the definitions, since an id is below its size. All are over the
//! integers, so nothing here says that the kernel's own arithmetic does not wrap.

use crate::ir::{Op, Sort, Term};
use crate::prove::encode::builder::{Builder, THREADS};
use crate::prove::obligations::Relation;

/// Returns that two distinct threads differ in some global id, if any was named.
pub(in crate::prove) fn name_global_ids(builder: &mut Builder) -> Option<Term> {
    let geometry = builder.context.geometry;
    if builder.relation == Relation::SameThread {
        return None;
    }
    let (mut same, mut unnamed) = (Vec::new(), Vec::new());
    for (at, (&local, &group)) in geometry.local_ids.iter().zip(&geometry.group_ids).enumerate() {
        let (size, count) = (geometry.sizes[at], geometry.sizes[at + 3]);
        if !builder.mentions(size) || !(builder.mentions(group) || builder.mentions(count)) {
            unnamed.extend([local, group]);
            continue;
        }
        let number = |builder: &mut Builder, frame, term| {
            let term = builder.term(frame, term);
            builder.terms.as_unsigned(term)
        };
        let [size, count] = [size, count].map(|term| number(builder, THREADS[0], term));
        let all = builder.terms.binary(Op::Mul, size, count);
        let all = define(builder, all);
        let (mut ids, mut start) = (Vec::new(), None);
        for &frame in builder.actors() {
            let [local, group] = [local, group].map(|term| number(builder, frame, term));
            let product = builder.terms.binary(Op::Mul, group, size);
            let id = builder.terms.binary(Op::Add, start.unwrap_or(product), local);
            let id = if start.is_some() { id } else { define(builder, id) };
            let terms = &mut builder.terms;
            if builder.relation == Relation::SameGroup {
                start = Some(terms.binary(Op::Sub, id, local));
            }
            let zero = terms.int(0);
            let bounds = [
                terms.at_most(Op::Less, zero, id),
                terms.at_most(Op::Less, local, id),
                terms.less(id, all),
            ];
            bounds.into_iter().for_each(|bound| builder.assert(bound));
            ids.push(id);
        }
        same.extend(ids.get(1).map(|&second| builder.terms.eq(ids[0], second)));
    }
    (!same.is_empty()).then(|| {
        same.push(builder.agree(&unnamed));
        let same = builder.terms.all(same);
        builder.terms.not(same)
    })
}

fn define(builder: &mut Builder, value: Term) -> Term {
    let name = builder.fresh(Sort::Int);
    let definition = builder.terms.eq(name, value);
    builder.assert(definition);
    name
}
