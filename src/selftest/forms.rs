//! The choices that a shader has in writing one model, so that each form of its language is tried.

use fastrand::Rng;

use super::model::Array;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Forms {
    layouts: [Layout; 3],
    pub variables: Variables,
    pub loops: Loops,
    /// The inputs are specialisation constants or overrides, and are not in a block.
    pub has_constant_inputs: bool,
    /// The entry point calls a function that does the work.
    pub has_inner_function: bool,
    pub assigns_by_reference: bool,
    /// A test for equality is a `switch`.
    pub has_switches: bool,
    /// An id is the built-in value that holds it, if it could also be computed from others.
    pub has_derived_ids: bool,
    /// A barrier for the group's own memory is written in the longer of two ways.
    pub has_long_barriers: bool,
}

/// Where an array keeps its cell `i`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Layout {
    /// `A[i]`
    #[default]
    Scalars,
    /// `A[i].value`
    Members,
    /// `A[i / 2][i % 2]`, in an array of arrays.
    Rows,
    /// `A[i / 2][i % 2]`, in an array of vectors.
    Components,
    /// `A[i].y`, in a vector that is stored whole.
    Vectors,
}

/// What holds the general variables.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Variables {
    #[default]
    Scalars,
    /// Each thread's own, declared outside any function.
    Globals,
    Vector,
    Struct,
    Array,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Loops {
    #[default]
    For,
    /// The body starts with a `break`.
    Endless,
    /// The test is at the end, and a branch comes before the loop.
    Rotated,
}

impl Forms {
    pub fn random(rng: &mut Rng) -> Forms {
        fn or_default<T: Copy + Default>(rng: &mut Rng, others: &[T]) -> T {
            others.get(rng.usize(..2 * others.len())).copied().unwrap_or_default()
        }
        let layouts = [Layout::Members, Layout::Rows, Layout::Components, Layout::Vectors];
        let holders = [Variables::Globals, Variables::Vector, Variables::Struct, Variables::Array];
        Forms {
            layouts: std::array::from_fn(|_| or_default(rng, &layouts)),
            variables: or_default(rng, &holders),
            loops: or_default(rng, &[Loops::Endless, Loops::Rotated]),
            has_constant_inputs: rng.u8(..3) == 0,
            has_inner_function: rng.u8(..3) == 0,
            assigns_by_reference: rng.u8(..3) == 0,
            has_switches: rng.bool(),
            has_derived_ids: rng.bool(),
            has_long_barriers: rng.u8(..3) == 0,
        }
    }

    pub fn layout(&self, array: Array) -> Layout {
        self.layouts[array as usize]
    }

    /// These forms with one choice made in the plainest way, for each choice.
    pub fn simpler(self) -> [Forms; 9] {
        let plain = Forms::default();
        [
            Forms { layouts: plain.layouts, ..self },
            Forms { variables: plain.variables, ..self },
            Forms { loops: plain.loops, ..self },
            Forms { has_constant_inputs: false, ..self },
            Forms { has_inner_function: false, ..self },
            Forms { assigns_by_reference: false, ..self },
            Forms { has_switches: false, ..self },
            Forms { has_derived_ids: false, ..self },
            Forms { has_long_barriers: false, ..self },
        ]
    }
}
