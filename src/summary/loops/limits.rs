//! Ends a loop whose constant has passed the largest value that its limit can have. Trusted.
//!
//! ```text
//! if (n != blockDim.x) return;
//! for (run = 2; run <= n; run *= 2)       `2048 <= n` is false, since blockDim.x <= 1024
//! ```

use dashu_int::IBig;

use crate::ir::{Op, Pool, Sort, Term, eval};

/// `low <= high`, or `low < high` if it is strict.
struct Comparison {
    less: Op,
    low: Term,
    high: Term,
    is_strict: bool,
}

fn comparison(terms: &Pool, condition: Term) -> Option<Comparison> {
    let negated = terms.parts(condition, Op::Not).map(|[inner]| inner);
    let plain = negated.unwrap_or(condition);
    let (less @ (Op::Less | Op::SignedLess), &[a, b]) = (terms.op(plain), terms.operands(plain))
    else {
        return None;
    };
    let (low, high) = if negated.is_some() { (b, a) } else { (a, b) };
    Some(Comparison { less, low, high, is_strict: negated.is_none() })
}

/// A constant that has one value whether it is signed or not.
fn number(terms: &Pool, term: Term) -> Option<&IBig> {
    terms.value(term).filter(|&value| eval::signed(value, terms.sort(term)) == *value)
}

/// A limit on a bit-vector in this order, by one fact. An unsigned limit that is a [`number`] is a
/// signed one too.
fn limit(terms: &Pool, fact: Term, term: Term, order: Op) -> Option<IBig> {
    if let Some([own, value]) = terms.parts(fact, Op::Eq) {
        return number(terms, value).filter(|_| own == term).cloned();
    }
    let Comparison { less, low, high, is_strict } = comparison(terms, fact)?;
    let is_about = low == term || terms.parts(low, Op::ToInt) == Some([term]);
    let most = number(terms, high)?;
    let fits = *most < eval::pow2(terms.sort(term).width() - 1);
    (is_about && fits && (less == order || less == Op::Less)).then(|| most - u8::from(is_strict))
}

/// Whether the facts show that some conjunct of the condition puts too large a constant below a
/// bit-vector.
pub(super) fn is_past_limit(terms: &Pool, condition: Term, facts: &[Term]) -> bool {
    let mut comparisons =
        terms.conjuncts(condition).into_iter().filter_map(|it| comparison(terms, it));
    comparisons.any(|Comparison { less, low, high, is_strict }| {
        let (Some(least), Sort::Bv(_)) = (number(terms, low), terms.sort(high)) else {
            return false;
        };
        let equations = facts.iter().filter_map(|&fact| terms.parts::<2>(fact, Op::Eq));
        let same = equations.filter(|sides| sides.contains(&high)).flatten().chain([high]);
        let mut limits =
            same.flat_map(|term| facts.iter().filter_map(move |&it| limit(terms, it, term, less)));
        limits.any(|most| most < least + u8::from(is_strict))
    })
}
