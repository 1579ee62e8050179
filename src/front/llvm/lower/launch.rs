//! A thread's ids and the sizes of its launch, as terms.

use std::cell::Cell;

use super::emitter::{Emitter, Symbol};
use crate::base::settings::Input;
use crate::front::launch::IdsRead;
use crate::front::llvm::Language;
use crate::front::llvm::intrinsics::{Extent, LaunchValue};
use crate::ir::{Assumption, Grid, Op, PreconditionOrigin, Role, Scope, Sort, Term};

const DEFAULT_WARP_WIDTH: u32 = 32;

pub(super) struct Launch {
    language: Language,
    grid: Grid,
    /// That of every id and size.
    sort: Sort,
    warp_width: u32,
    cluster: Option<[u32; 3]>,
    is_cluster_used: Cell<bool>,
    reads: IdsRead,
}

impl Launch {
    /// `required_width` is that of a sub-group, if the kernel has an attribute for it.
    pub fn new(
        ir: &mut Emitter,
        language: Language,
        pointer_bits: u32,
        required_width: Option<u32>,
    ) -> Launch {
        let sort = match language {
            Language::Cuda => Sort::Bv(32),
            Language::OpenCl => Sort::Bv(pointer_bits),
        };
        let mut declare = |cuda: &str, opencl: &str| {
            [0, 1, 2].map(|dimension| {
                let name = match language {
                    Language::Cuda => format!("{cuda}.{}", ["x", "y", "z"][dimension]),
                    Language::OpenCl => format!("{opencl}({dimension})"),
                };
                ir.new_constant(Symbol::named(name, Role::Launch), sort)
            })
        };
        let grid = Grid {
            local_id: declare("threadIdx", "get_local_id"),
            group_id: declare("blockIdx", "get_group_id"),
            group_size: declare("blockDim", "get_local_size"),
            num_groups: declare("gridDim", "get_num_groups"),
        };
        let warp_width =
            required_width.or(ir.input.sub_group_size).unwrap_or(DEFAULT_WARP_WIDTH).max(1);
        Launch {
            language,
            grid,
            sort,
            warp_width,
            cluster: None,
            is_cluster_used: Cell::new(false),
            reads: IdsRead::default(),
        }
    }

    /// A cluster tells its groups apart, so it counts as reading their ids.
    pub fn with_cluster(mut self, cluster: Option<[u32; 3]>) -> Launch {
        self.cluster = cluster;
        self.reads.group = cluster.unwrap_or([1; 3]).map(|size| size > 1);
        self
    }

    /// How many groups a cluster has in each dimension, if that is known.
    pub fn cluster(&self) -> Option<[u32; 3]> {
        self.is_cluster_used.set(true);
        self.cluster
    }

    /// Clusters of one group count only if the kernel has asked.
    pub fn relevant_cluster(&self) -> Option<[u32; 3]> {
        self.cluster.filter(|&shape| shape != [1; 3] || self.is_cluster_used.get())
    }

    /// Whether the kernel has asked for a cluster that is not known.
    pub fn lacks_cluster(&self) -> bool {
        self.cluster.is_none() && self.is_cluster_used.get()
    }

    /// A cluster that is not known holds at least the group.
    pub fn cluster_scope(&self) -> Scope {
        if self.cluster().is_some_and(|it| it != [1; 3]) { Scope::Cluster } else { Scope::Group }
    }

    pub fn grid(&self) -> Grid {
        self.grid.clone()
    }

    pub fn reads(&self) -> IdsRead {
        self.reads
    }

    pub fn warp_width(&self) -> u32 {
        self.warp_width
    }

    pub fn value(&mut self, ir: &mut Emitter, value: LaunchValue) -> Term {
        match value {
            LaunchValue::Extent { extent, dimension } => self.extent(ir, extent, dimension),
            LaunchValue::FlatLocalId => {
                self.trust_uniform_groups(ir);
                self.flatten(ir, Extent::LocalId, Extent::GroupSize)
            }
            LaunchValue::PositionInGroup => self.position_in_group(ir),
            LaunchValue::ThreadsInGroup => self.threads_in_group(ir),
            LaunchValue::FlatGlobalId => self.flatten(ir, Extent::GlobalId, Extent::GlobalSize),
            LaunchValue::WarpSize => ir.terms.constant(Sort::Bv(32), self.warp_width),
            LaunchValue::Lane => self.lane(ir),
            LaunchValue::Rank => rank(ir),
        }
    }

    /// An id or a size in any dimension. Past the third, a size is 1 and anything else is 0.
    pub fn extent_at(&mut self, ir: &mut Emitter, extent: Extent, dimension: Term) -> Term {
        let is_size = matches!(extent, Extent::GroupSize | Extent::NumGroups | Extent::GlobalSize);
        if is_size {
            self.trust_uniform_groups(ir);
        }
        let has_offset = matches!(extent, Extent::GlobalId | Extent::GlobalOffset);
        if has_offset && ir.input.launch.global_offset.is_none() {
            ir.trust(Assumption::GlobalOffsetIsZero);
        }
        let mut value = ir.terms.constant(self.sort, u8::from(is_size));
        for candidate in (0..3).rev() {
            let is_it = ir.equals(dimension, candidate);
            if !ir.terms.is(is_it, 0) {
                let then = self.extent(ir, extent, candidate);
                value = ir.terms.ite(is_it, then, value);
            }
        }
        value
    }

    /// From OpenCL 2.0 on, the last group in a dimension may be smaller, which its sizes show.
    fn trust_uniform_groups(&self, ir: &mut Emitter) {
        if self.language == Language::OpenCl && is_opencl_2_or_later(ir.input) {
            ir.trust(Assumption::GroupsAreUniform);
        }
    }

    /// An id or a size in a dimension below 3.
    fn extent(&mut self, ir: &mut Emitter, extent: Extent, dimension: usize) -> Term {
        match extent {
            Extent::LocalId => {
                self.reads.local[dimension] = true;
                ir.apply(self.grid.local_id[dimension], &[])
            }
            Extent::GroupId => {
                self.reads.group[dimension] = true;
                ir.apply(self.grid.group_id[dimension], &[])
            }
            Extent::GroupSize => {
                self.reads.local[dimension] = true;
                ir.apply(self.grid.group_size[dimension], &[])
            }
            Extent::NumGroups => {
                self.reads.group[dimension] = true;
                ir.apply(self.grid.num_groups[dimension], &[])
            }
            Extent::GlobalOffset => {
                let offsets = ir.input.launch.global_offset.as_deref().unwrap_or_default();
                ir.terms.constant(self.sort, offsets.get(dimension).copied().unwrap_or(0))
            }
            Extent::GlobalSize => self.times_group_size(ir, Extent::NumGroups, dimension),
            Extent::GlobalId => {
                let first = self.times_group_size(ir, Extent::GroupId, dimension);
                let local = self.extent(ir, Extent::LocalId, dimension);
                let offset = self.extent(ir, Extent::GlobalOffset, dimension);
                let id = ir.terms.binary(Op::Add, first, local);
                ir.terms.binary(Op::Add, id, offset)
            }
        }
    }

    fn times_group_size(&mut self, ir: &mut Emitter, extent: Extent, dimension: usize) -> Term {
        let groups = self.extent(ir, extent, dimension);
        let size = self.extent(ir, Extent::GroupSize, dimension);
        ir.terms.binary(Op::Mul, groups, size)
    }

    /// `x + X * (y + Y * z)` for some ids and their sizes.
    fn flatten(&mut self, ir: &mut Emitter, id: Extent, size: Extent) -> Term {
        let x = self.id_from_zero(ir, id, 0);
        let y = self.id_from_zero(ir, id, 1);
        let mut flat = self.id_from_zero(ir, id, 2);
        for (dimension, id) in [(1, y), (0, x)] {
            let size = self.extent(ir, size, dimension);
            let rows = ir.terms.binary(Op::Mul, size, flat);
            flat = ir.terms.binary(Op::Add, id, rows);
        }
        flat
    }

    /// The flat local id, as the hardware uses it to form warps. That says nothing of the shape
    /// that the kernel is written for, so it does not count as a read.
    fn position_in_group(&mut self, ir: &mut Emitter) -> Term {
        let reads = self.reads;
        let flat = self.flatten(ir, Extent::LocalId, Extent::GroupSize);
        self.reads = reads;
        flat
    }

    /// An id without any global offset.
    fn id_from_zero(&mut self, ir: &mut Emitter, id: Extent, dimension: usize) -> Term {
        let value = self.extent(ir, id, dimension);
        let offset = self.extent(ir, Extent::GlobalOffset, dimension);
        if id == Extent::GlobalId { ir.terms.binary(Op::Sub, value, offset) } else { value }
    }

    /// Like [`Launch::position_in_group`], it does not count as a read.
    pub fn threads_in_group(&self, ir: &mut Emitter) -> Term {
        self.trust_uniform_groups(ir);
        let [x, y, z] = self.grid.group_size.map(|size| ir.apply(size, &[]));
        let plane = ir.terms.binary(Op::Mul, x, y);
        ir.terms.binary(Op::Mul, plane, z)
    }

    /// The thread's position in its warp.
    pub fn lane(&mut self, ir: &mut Emitter) -> Term {
        self.divide_by_warp(ir, Op::Rem)
    }

    /// The position of the thread's warp in its group.
    pub fn warp(&mut self, ir: &mut Emitter) -> Term {
        self.divide_by_warp(ir, Op::Div)
    }

    fn divide_by_warp(&mut self, ir: &mut Emitter, op: Op) -> Term {
        let flat = self.position_in_group(ir);
        let width = ir.like(flat, self.warp_width);
        ir.terms.binary(op, flat, width)
    }
}

/// OpenCL's `get_work_dim()`: that of the given launch, or else an input from 1 to 3.
fn rank(ir: &mut Emitter) -> Term {
    let launch = &ir.input.launch;
    if let Some(sizes) = launch.num_groups.as_ref().or(launch.global_size.as_ref()) {
        return ir.terms.constant(Sort::Bv(32), sizes.len());
    }
    let symbol = Symbol::named("get_work_dim()", Role::Input { signed: false });
    let rank = ir.apply_symbol(symbol, &[], Sort::Bv(32));
    let less_one = ir.terms.offset(rank, -1);
    let three = ir.like(rank, 3);
    let is_in_range = ir.terms.less(less_one, three);
    ir.require(is_in_range, PreconditionOrigin::Other);
    rank
}

/// Whether OpenCL C is compiled as a version after 1.2.
pub(super) fn is_opencl_2_or_later(input: &Input) -> bool {
    input.cl_std.as_ref().is_some_and(|version| !version.to_uppercase().starts_with("CL1."))
}
