//! An invocation's ids, and the sizes of its dispatch.

use rustc_hash::FxHashMap;

use super::{Machine, Step, Value, invalid};
use crate::ir::{
    Builder, Function, FunctionId, Grid, Op, PreconditionOrigin, Role, Sort, Term, Vocabulary,
};

pub(super) const WORD: Sort = Sort::Bv(32);

#[derive(Clone, Copy)]
pub(in crate::front) enum BuiltIn {
    LocalId,
    LocalIndex,
    GlobalId,
    GroupId,
    GroupSize,
    GroupCount,
    SubgroupId,
    SubgroupLane,
    SubgroupSize,
    SubgroupCount,
}

pub(super) struct Invocation {
    pub grid: Grid,
    /// The sizes of a workgroup, where they are numbers.
    pub size: [Option<u64>; 3],
    /// The same, as the shader declares them.
    declared: Option<[Term; 3]>,
}

impl Invocation {
    pub fn new(ir: &mut Builder, words: &Vocabulary) -> Invocation {
        let mut declare = |name: &str| {
            let function =
                |axis| Function::new(format!("{name}.{axis}"), vec![], WORD, Role::Launch);
            ["x", "y", "z"].map(|axis| ir.declare(function(axis)))
        };
        let grid = Grid {
            local_id: declare(words.local_id),
            group_id: declare(words.group_id),
            group_size: declare(words.group_size),
            num_groups: declare(words.num_groups),
        };
        Invocation { grid, size: [None; 3], declared: None }
    }
}

impl Machine<'_> {
    pub(super) fn ids(&mut self, functions: [FunctionId; 3]) -> [Term; 3] {
        functions.map(|function| self.ir.apply(function, &[]))
    }

    /// Each size is a number, or is made of specialisation constants.
    pub fn declare_group_size(&mut self, sizes: &[Value; 3]) -> Step<()> {
        let mut declared = self.ids(self.invocation.grid.group_size);
        for (axis, value) in sizes.iter().enumerate() {
            let Value::Scalar(_) = value else { continue };
            let size = self.integer(value)?;
            let size = self.ir.terms.resize_unsigned(size, 32);
            if self.ir.terms.mentions(size, |op| matches!(op, Op::Var(_))) {
                continue;
            }
            self.invocation.size[axis] = self.known(&Value::Scalar(size));
            if self.invocation.size[axis] == Some(0) {
                return invalid("the size of a workgroup is 0");
            }
            let is_declared = self.ir.terms.eq(declared[axis], size);
            if self.invocation.size[axis].is_none() {
                self.ir.require(is_declared, PreconditionOrigin::Other);
            }
            declared[axis] = size;
        }
        self.invocation.declared = Some(declared);
        Ok(())
    }

    /// What the preconditions make equal, as replacements. A constant that is the size of the
    /// workgroup becomes that size, which inferred conditions know how to treat.
    pub(super) fn known_in_body(&mut self) -> FxHashMap<Term, Term> {
        let Grid { local_id, group_size, .. } = self.invocation.grid;
        let (ids, sizes, mut known) =
            (self.ids(local_id), self.ids(group_size), FxHashMap::default());
        for (axis, declared) in self.invocation.declared.into_iter().flatten().enumerate() {
            if self.invocation.size[axis].is_some() {
                known.insert(sizes[axis], declared);
            } else if self.arguments.is_constant(declared) {
                known.entry(declared).or_insert(sizes[axis]);
            }
            if self.invocation.size[axis] == Some(1) {
                known.insert(ids[axis], self.ir.terms.constant(WORD, 0));
            }
        }
        known
    }

    /// `x + X * (y + Y * z)`.
    pub(super) fn local_index(&mut self) -> Term {
        let Grid { local_id, group_size, .. } = self.invocation.grid;
        let (ids, sizes) = (self.ids(local_id), self.ids(group_size));
        [1, 0].into_iter().fold(ids[2], |outer, axis| {
            let rows = self.ir.terms.binary(Op::Mul, sizes[axis], outer);
            self.ir.terms.binary(Op::Add, ids[axis], rows)
        })
    }

    pub(super) fn group_threads(&mut self) -> Term {
        let [x, y, z] = self.ids(self.invocation.grid.group_size);
        let plane = self.ir.terms.binary(Op::Mul, x, y);
        self.ir.terms.binary(Op::Mul, plane, z)
    }

    pub fn built_in(&mut self, which: BuiltIn) -> Value {
        let grid = self.invocation.grid.clone();
        let vector = |terms: [Term; 3]| Value::composite(terms.map(Value::Scalar));
        match which {
            BuiltIn::LocalId => vector(self.ids(grid.local_id)),
            BuiltIn::GroupId => vector(self.ids(grid.group_id)),
            BuiltIn::GroupSize => vector(self.ids(grid.group_size)),
            BuiltIn::GroupCount => vector(self.ids(grid.num_groups)),
            BuiltIn::GlobalId => {
                let [local, group, size] =
                    [grid.local_id, grid.group_id, grid.group_size].map(|it| self.ids(it));
                vector([0, 1, 2].map(|axis| {
                    let first = self.ir.terms.binary(Op::Mul, group[axis], size[axis]);
                    self.ir.terms.binary(Op::Add, first, local[axis])
                }))
            }
            BuiltIn::LocalIndex => Value::Scalar(self.local_index()),
            BuiltIn::SubgroupId => Value::Scalar(self.subgroup().id),
            BuiltIn::SubgroupLane => Value::Scalar(self.subgroup().lane),
            BuiltIn::SubgroupCount => Value::Scalar(self.subgroup().count),
            BuiltIn::SubgroupSize => Value::Scalar(self.subgroup().size),
        }
    }
}
