//! Lowers a kernel from LLVM's IR to ours. All of it is trusted.
//!
//! The lowering is a partial evaluator. It walks each function in reverse postorder, inlines every
//! call, and keeps what each stack slot holds as terms, so constants fold and most pointers resolve
//! to one object. A variable is made only where paths meet or a value comes from memory. So the ten
//! or so instructions of `int i = threadIdx.x; int *p = A + i; *p = 0;` become one statement, a
//! store of 0 to `A` at the offset `4 * threadIdx.x`.
//!
//! A walk is optimistic: it takes each slot to be promotable, and each value to be the same on
//! every iteration of a loop, until it sees otherwise. It then records what it has learned, and
//! another walk starts from there.
//!
//! Why it is sound: only a walk that learns nothing is kept, so all that it relied on was true of
//! the whole kernel. No access to memory that threads share is ever dropped or merged. Whatever we
//! cannot model becomes `Action::Unsupported`, which must be proved unreachable.
//!
//! The state has these owners. Each uses only those above it.
//!
//! | part                     | owns                                                  | lasts for |
//! |--------------------------|-------------------------------------------------------|-----------|
//! | [`Emitter`]              | the shared builder, and the place in the source       | one walk  |
//! | [`Launch`]               | the ids and sizes, and which ids are read             | one walk  |
//! | [`Memories`]             | what can be pointed to, and what is learned of it     | all walks |
//! | [`points_to::PointsTo`]  | which pointer an integer or a loaded value stands for | one walk  |
//! | [`slots::Slots`]         | the contents of the promoted stack slots              | one path  |
//! | [`objects::Objects`]     | the memories that are accessed, and constant tables   | one walk  |
//! | [`Thread`]               | the parts above, and the branches that it has made    | one walk  |
//! | [`Loops`]                | what each loop changes                                | all walks |
//! | [`contracts::Contracts`] | the annotations that are being evaluated              | one walk  |
//! | [`Callees`]              | each function's outline, and each call's context      | all walks |
//! | [`Inliner`]              | the call stack, with each function's registers        | one walk  |
//!
//! The other modules have no state. `access`, `bulk`, `atomics`, `merge`, `flow` and `builtins` are
//! functions on a [`Thread`]. `volatile`, `coherence`, `distances` and `flags` rewrite the finished kernel.

mod access;
pub(crate) mod aims;
mod arguments;
mod arithmetic;
mod atomics;
mod builtins;
mod bulk;
mod coherence;
mod contracts;
mod distances;
mod emitter;
mod entries;
mod evaluate;
mod flags;
mod flow;
mod globals;
mod inliner;
mod invocation;
mod launch;
mod locations;
mod loops;
mod memories;
mod merge;
mod objects;
mod points_to;
mod slots;
mod source_types;
mod stop;
mod strides;
mod tensor_maps;
mod thread;
mod value;
mod volatile;

pub(crate) use arguments::pointer_arguments;
use emitter::Emitter;
pub(crate) use entries::{ClusterAttribute, Entry, kernels};
pub(crate) use flags::Flag;
use inliner::{Callees, Inliner};
use launch::Launch;
use locations::Locations;
use loops::Loops;
use memories::Memories;
use stop::{Step, Stop};
pub(crate) use strides::divisor;
pub(crate) use tensor_maps::{MapPlace, TensorMap};
use thread::Thread;

use crate::base::deadline::Deadline;
use crate::base::settings::Input;
use crate::base::source::Span;
use crate::front::launch::IdsRead;
use crate::front::llvm::parse::{Function, Location, Module};
use crate::front::llvm::{Language, intrinsics};
use crate::front::{cannot_model, cuda, opencl};
use crate::ir::{Assumption, Builder, Exit, FunctionId, Kernel, Op, Role, Sort, Threads, passes};

/// A pointer among a kernel's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PointerArgument {
    /// That of its parameter.
    pub position: usize,
    /// In bytes, inside the parameter.
    pub offset: u64,
}

/// Two arguments that point into one buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SameBuffer {
    pub earlier: PointerArgument,
    pub later: PointerArgument,
    pub distance: Distance,
}

/// How far one pointer is past another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Distance {
    Bytes(i64),
    MultipleOf(u64),
}

pub(crate) struct Request<'a> {
    /// As the user knows the kernel.
    pub name: String,
    pub span: Span,
    pub language: Language,
    /// Gives `wrapv`, the warp's width, and OpenCL's global offset and rank. The sizes are the
    /// caller's to constrain.
    pub input: &'a Input,
    /// See [`Kernel::cluster`].
    pub cluster: Option<[u32; 3]>,
    pub same_buffer: &'a [SameBuffer],
    /// The pairs of pointers that every launch passes in different buffers, the earlier first.
    pub apart: &'a [[PointerArgument; 2]],
    /// The pointers that a launch may pass as null.
    pub nulls: &'a [PointerArgument],
    /// `None` for a position in a prelude or a system header, which reports pass over.
    pub locate: &'a dyn Fn(&Location) -> Option<Span>,
    pub deadline: &'a Deadline,
}

/// A kernel whose launch is not yet constrained.
#[derive(Debug)]
pub(crate) struct Device {
    pub kernel: Kernel,
    /// NVIDIA's limits on each dimension of a launch hold, which are tighter than AMD's.
    pub has_cuda_limits: bool,
    /// One for each parameter.
    pub arguments: Vec<Argument>,
    /// Every constant that the host decides: the arguments, and also where its buffers lie.
    pub inputs: Vec<FunctionId>,
    pub reads: IdsRead,
    pub aims: aims::Aims,
    /// Each pair of [`Request::same_buffer`] whose distance is a multiple, with the constant that
    /// says which.
    pub distances: Vec<(SameBuffer, FunctionId)>,
    /// [`Request::same_buffer`].
    pub shared: Vec<SameBuffer>,
    pub nulls: Vec<NullArgument>,
    /// What it does depends on its cluster, which is not known.
    pub lacks_cluster: bool,
    pub tensor_maps: Vec<TensorMap>,
    pub flags: Vec<Flag>,
    /// The buffers that the host fills, each with the constant that says how far.
    pub fills: Vec<(PointerArgument, FunctionId)>,
}

/// A pointer argument that may be null.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NullArgument {
    pub argument: PointerArgument,
    /// The boolean that says whether it is.
    pub constant: FunctionId,
    /// Whether the kernel itself compares it with null.
    pub is_tested: bool,
}

/// Each constant is a bit-vector with the user's name for it, such as `n` or `size.x`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Argument {
    Scalar(FunctionId),
    Pointer,
    /// A structure or a vector.
    Aggregate(Vec<ScalarArgument>),
}

/// A number among a kernel's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ScalarArgument {
    /// In bytes, inside the parameter.
    pub offset: u64,
    pub constant: FunctionId,
}

impl Argument {
    pub fn scalars(&self) -> Vec<ScalarArgument> {
        match *self {
            Argument::Scalar(constant) => vec![ScalarArgument { offset: 0, constant }],
            Argument::Pointer => Vec::new(),
            Argument::Aggregate(ref scalars) => scalars.clone(),
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Error {
    /// The reason, for a verdict of `unknown`.
    Unsupported(String),
    TimedOut,
}

pub(crate) fn lower<'t>(
    module: &Module<'t>,
    kernel: &Function<'t>,
    request: &Request,
) -> Result<Device, Error> {
    let is_axiom = |function: &&Function| intrinsics::is_axiom(function.name);
    let axioms = module.functions.iter().filter(is_axiom).collect();
    let (callees, loops) = (Callees::new(module), Loops::default());
    let mut walks = Walks { kernel, axioms, request, callees, loops };
    let sub_group_size = entries::required_sub_group_size(module, kernel);
    let mut memories = Memories::new(module, request.language);
    loop {
        let mut thread = new_thread(memories, request, sub_group_size);
        thread.points_to.apart = request.apart;
        let arguments = walks.walk(&mut thread).map_err(|stop| match stop {
            Stop::Unsupported(what) => Error::Unsupported(cannot_model(&what)),
            Stop::GiveUp(reason) => Error::Unsupported(reason),
            Stop::TimedOut => Error::TimedOut,
        })?;
        let memories_are_stale = thread.points_to.memories.take_stale();
        let loops_are_stale = walks.loops.take_stale();
        if !memories_are_stale && !loops_are_stale {
            return Ok(finish(thread, arguments, request));
        }
        memories = thread.points_to.memories;
    }
}

/// What all walks over one kernel share, but for the memories.
struct Walks<'m, 't> {
    kernel: &'m Function<'t>,
    axioms: Vec<&'m Function<'t>>,
    request: &'m Request<'m>,
    callees: Callees<'m, 't>,
    loops: Loops,
}

impl<'m, 't> Walks<'m, 't> {
    fn walk(&mut self, thread: &mut Thread<'m, 't>) -> Step<Vec<Argument>> {
        let Request { language, deadline, same_buffer, nulls, .. } = *self.request;
        let body = self.callees.body(self.kernel)?;
        let arguments = arguments::supply(thread, &mut self.callees, body, same_buffer, nulls)?;
        let mut inliner =
            Inliner::new(thread, &mut self.callees, &mut self.loops, language, deadline);
        for axiom in &self.axioms {
            assume_axiom(&mut inliner, axiom)?;
        }
        inliner.run(self.kernel, arguments.values)?;
        thread.end_path(Exit::Return);
        Ok(arguments.descriptions)
    }
}

fn assume_axiom<'m, 't>(inliner: &mut Inliner<'_, 'm, 't>, axiom: &'m Function<'t>) -> Step<()> {
    inliner.as_mut().ir.is_ghost = true;
    let result = inliner.run(axiom, Vec::new())?;
    let thread = inliner.as_mut();
    if let [holds] = &result[..] {
        let holds = thread.bits(holds, Sort::Bool);
        thread.ir.trust(Assumption::Annotation("__axiom"));
        contracts::require(&mut thread.ir, holds);
    }
    thread.ir.is_ghost = false;
    Ok(())
}

/// A thread at the start of an empty kernel.
fn new_thread<'m, 't>(
    memories: Memories<'m, 't>,
    request: &'m Request<'m>,
    sub_group_size: Option<u32>,
) -> Thread<'m, 't> {
    let vocabulary = match request.language {
        Language::Cuda => &cuda::VOCABULARY,
        Language::OpenCl => &opencl::VOCABULARY,
    };
    let builder = Builder::new(request.name.clone(), request.span, vocabulary);
    let locations = Locations::new(memories.module, request.locate, request.span);
    let mut ir = Emitter::new(builder, locations, request.input);
    let launch = Launch::new(&mut ir, request.language, memories.pointer_bits(), sub_group_size)
        .with_cluster(request.cluster);
    Thread::new(ir, memories, launch)
}

fn finish(mut thread: Thread, arguments: Vec<Argument>, request: &Request) -> Device {
    let mut distances = Vec::new();
    for pair in request.same_buffer {
        if let Some(constant) = arguments::distance_constant(&mut thread, pair) {
            distances.push((*pair, constant));
        }
    }
    let (shared, nulls) = (request.same_buffer.to_vec(), arguments::nulls(&mut thread));
    let Thread { mut ir, mut points_to, objects, launch, tensor_maps, .. } = thread;
    objects.list_assumptions(&mut ir, &points_to.memories);
    points_to.list_alignments(&mut ir);
    objects.declare(&mut ir, &mut points_to);
    let mut kernel = ir.into_builder().finish(Threads::Grid(launch.grid()));
    kernel.cluster = launch.relevant_cluster();
    let memories = &points_to.memories;
    let tensor_maps =
        tensor_maps::describe(&mut kernel, &tensor_maps, &arguments, memories, &objects);
    let aims = aims::Aims::new(&kernel, &objects, &points_to);
    objects.volatile.rewrite(&mut kernel);
    if request.language == Language::Cuda {
        passes::hardware_barriers::resolve(&mut kernel, launch.warp_width());
    }
    objects.coherence.rewrite(&mut kernel);
    let addresses = points_to.bases().values().copied().collect();
    let settled: Vec<Op> = points_to.aligned_shared_bases().map(|it| kernel.terms.op(it)).collect();
    distances::refuse(&mut kernel, &addresses, &objects.addresses(&points_to));
    passes::tidy(&mut kernel);
    if request.input.is_hip {
        passes::fenced_barriers::resolve(&mut kernel);
    }
    if passes::spin_waits::block_on_spins(&mut kernel) {
        passes::tidy(&mut kernel);
    }
    if flags::lift_preconditions(&mut kernel) {
        passes::tidy(&mut kernel);
    }
    let flags = flags::of_host(&kernel, &objects, &points_to.memories);
    let mut inputs = Vec::new();
    for (id, function) in kernel.functions.iter() {
        if matches!(function.role, Role::Input { .. })
            && function.parameters.is_empty()
            && !settled.contains(&Op::Apply(id))
        {
            inputs.push(id);
        }
    }
    Device {
        kernel,
        inputs,
        has_cuda_limits: request.language == Language::Cuda && !request.input.is_hip,
        arguments,
        reads: launch.reads(),
        aims,
        distances,
        shared,
        nulls,
        lacks_cluster: launch.lacks_cluster(),
        tensor_maps,
        flags,
        fills: Vec::new(),
    }
}
