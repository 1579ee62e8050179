//! Guesses at how the sizes and the strides of a launch are related. Not trusted: a claim that rests
//! on a guess states it.
//!
//! With `rows = 8`, `width = 100` and `stride = 100`, the guesses include `width <= stride` and
//! `grid[0] <= rows`. Each holds in the recorded launch.

use indexmap::IndexSet;

use super::recording::{Code, Launch};
use crate::ir::{Exit, Kernel, Op, Pool, Role, Term, Threads};

/// With more symbols, only the sizes that were equal are compared.
const FEW_SYMBOLS: usize = 5;
const MAX_RELATIONS: usize = 96;

/// A launch with symbols for its sizes.
#[derive(Debug)]
pub(crate) struct Generalisation {
    pub kernel: Kernel,
    pub symbols: Vec<String>,
    /// Guesses at the preconditions that it needs, the least likely first.
    pub relations: Vec<Relation>,
}

#[derive(Clone, Debug)]
pub(crate) struct Relation {
    pub text: String,
    pub condition: Term,
}

/// An integer that the guesses speak of, and its value in the recorded launch.
#[derive(Clone)]
struct Quantity {
    text: String,
    term: Term,
    value: i128,
}

impl Quantity {
    fn times(&self, other: &Quantity, terms: &mut Pool) -> Quantity {
        Quantity {
            text: format!("{} * {}", self.text, other.text),
            term: terms.binary(Op::Mul, self.term, other.term),
            value: self.value.saturating_mul(other.value),
        }
    }

    fn at_most(&self, other: &Quantity, terms: &mut Pool) -> Relation {
        let condition = terms.at_most(Op::Less, self.term, other.term);
        Relation { text: format!("{} <= {}", self.text, other.text), condition }
    }
}

/// `kernel` has open sizes. `None` if it has no symbol.
pub(super) fn generalisation(
    mut kernel: Kernel,
    code: &Code,
    launch: &Launch,
) -> Option<Generalisation> {
    let symbols = symbols(&mut kernel, launch);
    let terms = &mut kernel.terms;
    let constants = code.constants.iter().filter(|it| it.is_declared && it.value > 1);
    let constants = Vec::from_iter(constants.map(|it| Quantity {
        text: it.name.clone(),
        term: terms.int(it.value),
        value: it.value,
    }));
    // The guesses that are likeliest to be accidents come first, and so are dropped first.
    let (mut loose, mut tight) = (Vec::new(), Vec::new());
    for (at, a) in symbols.iter().enumerate() {
        let others = symbols.iter().filter(|it| it.term != a.term);
        for b in others.clone().chain(&constants) {
            let is_constant = terms.value(b.term).is_some();
            if a.value == b.value {
                tight.push(a.at_most(b, terms));
                tight.extend(is_constant.then(|| b.at_most(a, terms)));
            } else if a.value < b.value && symbols.len() <= FEW_SYMBOLS {
                loose.push(a.at_most(b, terms));
            } else if is_constant && a.value % b.value == 0 && !a.text.starts_with("grid[") {
                let rest = terms.binary(Op::Rem, a.term, b.term);
                let zero = terms.int(0);
                let text = format!("{} % {} == 0", a.text, b.text);
                loose.push(Relation { text, condition: terms.eq(rest, zero) });
            }
        }
        for b in symbols[at + 1..].iter().chain(&constants) {
            let product = a.times(b, terms);
            for c in others.clone().filter(|it| it.term != b.term) {
                if c.value == product.value && a.value > 1 && b.value > 1 {
                    tight.push(product.at_most(c, terms));
                    tight.extend(c.text.starts_with("grid[").then(|| c.at_most(&product, terms)));
                }
            }
        }
    }
    tight.truncate(MAX_RELATIONS);
    loose.truncate(MAX_RELATIONS - tight.len());
    let names = Vec::from_iter(symbols.into_iter().map(|it| it.text));
    (!names.is_empty()).then(|| Generalisation {
        kernel,
        symbols: names,
        relations: [loose, tight].concat(),
    })
}

/// The arguments that the kernel's accesses depend on, and the sizes of the grid but 1.
fn symbols(kernel: &mut Kernel, launch: &Launch) -> Vec<Quantity> {
    let conditions = kernel.blocks.iter().filter_map(|(_, block)| match block.exit {
        Exit::Branch { condition, .. } => Some(condition),
        _ => None,
    });
    let mut used = IndexSet::new();
    kernel.terms.walk(
        kernel.actions().flat_map(|(_, it)| it.operands()).chain(conditions),
        |term| {
            if let Op::Apply(function) = kernel.terms.op(term) {
                used.insert(function);
            }
            true
        },
    );
    let mut found = Vec::new();
    for argument in &launch.arguments {
        let is_it = |&&id: &&_| {
            let function: &crate::ir::Function = &kernel.functions[id];
            function.name == argument.name && matches!(function.role, Role::Input { .. })
        };
        if let (Some(&function), Some(value)) = (used.iter().find(is_it), argument.integer) {
            used.swap_remove(&function);
            found.push((function, value));
        }
    }
    if let Threads::Grid(grid) = &kernel.threads {
        found.extend(
            grid.num_groups.into_iter().zip(launch.grid.map(i128::from)).filter(|it| it.1 > 1),
        );
    }
    let quantity = |(function, value)| {
        let term = kernel.apply(function, &[]);
        Quantity {
            text: kernel.functions[function].name.clone(),
            term: kernel.terms.as_signed(term),
            value,
        }
    };
    found.into_iter().map(quantity).collect()
}
