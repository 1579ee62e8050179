//! Records a launch: its kernel, its sizes and its arguments.

use super::case::is_product;
use super::counters::Counting;
use super::escapes::Overlaps;
use super::load::Wanted;
use super::memory::{Cells, Offset, State, Value};
use super::program::{ADD_NODE, stub_kernel};
use super::walk::Walk;
use super::writes::Change;
use super::{InvalidPointers, Site, buffers};
use crate::base::settings::cluster_shape;
use crate::front::llvm::parse::Location;
use crate::ir::{Op, Term};

use super::calls::MAX_ARGUMENTS;

/// The layout of a `cudaLaunchAttribute`, and the ids of those that shape a cluster.
const ATTRIBUTE_BYTES: u64 = 72;
const ATTRIBUTE_VALUE: u64 = 8;
const CLUSTER: u64 = 4;
const PREFERRED_CLUSTER: u64 = 11;
const MAX_ATTRIBUTES: u64 = 32;

/// No device gives a group more.
pub(super) const MAX_SHARED_KIB: u64 = 227;

pub(super) struct LaunchCall<'a, 't> {
    pub stub: &'a Value<'t>,
    /// It points to a `dim3`, as `block` does.
    pub grid: &'a Value<'t>,
    pub block: &'a Value<'t>,
    /// It points to an array of pointers, one to each argument.
    pub arguments: &'a Value<'t>,
    pub shared_bytes: &'a Value<'t>,
    /// It points to an array of `cudaLaunchAttribute`.
    pub attributes: &'a Value<'t>,
    pub attribute_count: &'a Value<'t>,
}

impl<'m, 't> Walk<'m, 't> {
    pub fn launch(&mut self, state: &mut State<'t>, call: &LaunchCall<'_, 't>) {
        let group_size = self.dim3(state, call.block);
        let num_groups = self.dim3(state, call.grid);
        let cluster = self.cluster(state, call);
        let shared_fits = self.shared_fits(call.shared_bytes, group_size);
        let mut arguments = Vec::new();
        // An unknown argument may be a pointer that is passed twice, so it gets a name here.
        let mut named = state.clone();
        let pointer_size = u64::from(self.module.pointer_bits(0) / 8);
        for (offset, pointer) in self.world.read_cells(state, call.arguments, MAX_ARGUMENTS * 8) {
            // An argument whose pointer is unknown has no known cells.
            arguments.resize((offset / pointer_size) as usize, Cells::new());
            if self.world.read_cells(&named, &pointer.value, pointer_size).is_empty() {
                let wanted = Wanted { size: pointer_size, is_pointer: true, name: "" };
                self.world.load(&mut named, &pointer.value, wanted);
            }
            arguments.push(self.world.read_cells(&named, &pointer.value, u64::MAX));
        }
        let lost_slots = self.lost_slots(state, call.arguments);
        let pointers = buffers::pointers(&arguments, self.module.pointer_bits(0));
        let invalid =
            InvalidPointers { fields: self.world.null_fields(&pointers), past_null: Vec::new() };
        // The kernel may write to whatever it is given, but has no address that lost code kept.
        for cells in &arguments {
            self.world.escape_cells(cells);
        }
        let lent = std::mem::take(&mut self.world.lent);
        self.world.log.keeps_pointers = true;
        self.world.forget_exposed_but_nulls(state);
        self.world.log.keeps_pointers = false;
        self.world.lent = lent;

        let (time, mut kernels) = (self.world.log.events.len(), Vec::new());
        let mut pending = vec![(call.stub, [&state.path[..], shared_fits.as_slice()].concat())];
        while let Some((stub, path)) = pending.pop() {
            match stub {
                Value::Either(choice) => {
                    let fails = self.world.pool.not(choice.condition);
                    pending.push((&choice.otherwise, [&path[..], &[fails]].concat()));
                    pending.push((&choice.then, [&path[..], &[choice.condition]].concat()));
                }
                Value::Function(name) if let Some(kernel) = stub_kernel(name) => {
                    kernels.push(kernel.clone());
                    self.sites.push(Site {
                        kernel,
                        calls: self.calls_up_to_stub(),
                        path,
                        group_size,
                        num_groups,
                        cluster,
                        shared_fits,
                        time,
                        first_values: Vec::new(),
                        arguments: arguments.clone(),
                        restricted: self.restricted.clone(),
                        counting: Counting::default(),
                        stops: self.stops.len(),
                        is_supposed: self.may_never_happen(),
                        sharing: Vec::new(),
                        apart: Vec::new(),
                        nulls: Vec::new(),
                        null_tests: self.world.nulls.tested.len(),
                        lost_slots: lost_slots.clone(),
                        overlaps: Overlaps::default(),
                        invalid: invalid.clone(),
                    });
                }
                _ => {
                    kernels.push(String::new());
                    self.world.escape(stub);
                }
            }
        }
        let given = pointers.iter().flat_map(|it| self.world.places(&it.value)).collect();
        self.world.log.push(state, Change::Launch { kernels, given });
    }

    /// A launch that asks for too much shared memory fails. That is left unsaid where it tells little
    /// or would burden the prover: of the group's own size, and of a product of unknowns.
    fn shared_fits(&mut self, bytes: &Value<'t>, group_size: [Term; 3]) -> Option<Term> {
        let bytes = bytes.term().filter(|&it| !self.world.is_unread(it))?;
        let bounded = self.world.unknowns_in(group_size);
        let tells = self.world.unknowns_in([bytes]).iter().any(|it| !bounded.contains(it));
        let (pool, mut is_linear) = (&mut self.world.pool, true);
        pool.walk([bytes], |term| {
            is_linear &= !is_product(pool, term);
            is_linear
        });
        let limit = pool.constant(pool.sort(bytes), MAX_SHARED_KIB << 10);
        (tells && is_linear).then(|| pool.at_most(Op::Less, bytes, limit))
    }

    /// `None` unless every attribute is read, and the shape is constant.
    fn cluster(&mut self, state: &mut State<'t>, call: &LaunchCall<'_, 't>) -> Option<[u32; 3]> {
        let count = self.constant(call.attribute_count).filter(|&it| it <= MAX_ATTRIBUTES)?;
        let mut word = |offset| {
            let term = self.word(state, call.attributes, offset);
            self.constant(&Value::Bits(term))
        };
        let mut found = None;
        for start in (0..count).map(|index| index * ATTRIBUTE_BYTES) {
            match word(start)? {
                CLUSTER if found.is_none() => {
                    let [x, y, z] = [0, 4, 8].map(|at| word(start + ATTRIBUTE_VALUE + at));
                    found = Some(cluster_shape(&[x?, y?, z?])?);
                }
                CLUSTER | PREFERRED_CLUSTER => return None,
                _ => {}
            }
        }
        found.or(Some([1; 3]))
    }

    /// Each may point to any variable whose address has been dropped, and so to another argument.
    fn lost_slots(&self, state: &State<'t>, arguments: &Value<'t>) -> Vec<usize> {
        let &Value::Address { object, offset: Offset::Constant(start) } = arguments else {
            return Vec::new();
        };
        let size = u64::from(self.module.pointer_bits(0) / 8);
        let slots =
            self.world.types.get(&object).map_or(0, |ty| ty.size().saturating_sub(start) / size);
        let is_lost = |&slot: &usize| {
            let cell = state.cell(object, start + slot as u64 * size);
            cell.is_none_or(|it| it.value.term().is_some_and(|it| self.world.is_unread(it)))
        };
        (0..slots.min(MAX_ARGUMENTS) as usize).filter(is_lost).collect()
    }

    /// Whether a launch that is made here may never run.
    fn may_never_happen(&self) -> bool {
        let (program, root) = (self.program, self.stack[0].function);
        let is_new_node = self.stack.iter().any(|it| it.function.contains(ADD_NODE));
        program.is_called_back(root)
            || program.may_be_private(root)
            || program.is_only_stored(root)
            || (is_new_node && program.replaces_nodes())
    }

    fn dim3(&mut self, state: &mut State<'t>, pointer: &Value<'t>) -> [Term; 3] {
        [0, 4, 8].map(|offset| self.word(state, pointer, offset))
    }

    /// The positions of the running calls, innermost first. Those inside a stub are clang's own.
    fn calls_up_to_stub(&self) -> Vec<Location> {
        let mut calls = Vec::new();
        for running in &self.stack {
            calls.extend(running.called_at.and_then(|id| self.module.location(id)));
            if stub_kernel(running.function).is_some() {
                break;
            }
        }
        calls.reverse();
        calls
    }
}
