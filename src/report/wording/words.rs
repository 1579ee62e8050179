//! Threads, elements, inputs and places, as the user would write them.

use dashu_int::IBig;
use dashu_int::ops::{DivEuclid, RemEuclid};

use crate::base::source::{SourceMap, Span};
use crate::interp::{Event, Key, Launch, Source, ThreadId, Visit};
use crate::ir::cfg::Cfg;
use crate::ir::{
    Action, Completion, Field, Kernel, Mode, ObjectId, Point, Queue, Role, Scope, Sort, Step,
    Threads, Update, eval,
};

pub(super) struct Words<'a> {
    pub kernel: &'a Kernel,
    /// For the loops around a statement. A kernel with an irreducible loop has none.
    pub cfg: Option<Cfg>,
    pub sources: &'a SourceMap,
}

impl Words<'_> {
    pub fn group(&self) -> &'static str {
        self.kernel.vocabulary.group
    }

    /// Whether its threads stand for the elements of blocks.
    pub fn has_blocks(&self) -> bool {
        self.kernel.block_shapes.is_some()
    }

    pub fn is_shader(&self) -> bool {
        self.kernel.vocabulary.subgroup.is_some()
    }

    pub fn barrier(&self) -> &'static str {
        self.kernel.vocabulary.barrier
    }

    pub fn precondition(&self) -> &'static str {
        self.kernel.vocabulary.precondition
    }

    /// As `thread (1, 0, 0)`, with its group if the event's launch has several.
    pub fn thread(&self, id: &ThreadId, event: &Event) -> String {
        if let Threads::Set { .. } = self.kernel.threads {
            return format!("thread {}", id.local[0]);
        }
        if let Some(shapes) = &self.kernel.block_shapes {
            return super::blocks::lane(id, shapes);
        }
        let words = self.kernel.vocabulary;
        let thread = format!("{} {}", words.local_id, triple(&id.local));
        if event.launch.is_some_and(|launch| launch.num_groups != [1; 3]) {
            format!("{thread} in {} {}", words.group_id, triple(&id.group))
        } else {
            thread
        }
    }

    pub fn launch(&self, launch: Launch) -> String {
        let (size, count) = (triple(&launch.group_size), triple(&launch.num_groups));
        let words = self.kernel.vocabulary;
        format!("launch: {} {size}, {} {count}", words.group_size, words.num_groups)
    }

    pub fn access(&self, point: Point, mode: Mode) -> &'static str {
        match (&self.kernel.statement(point).action, mode) {
            (Action::Atomic { .. }, Mode::Read) => "atomic read",
            (Action::Atomic { .. }, Mode::Write) => "atomic update",
            (Action::Counting(counting), _) => match counting.step {
                Step::Init { .. } => "initialisation",
                Step::Invalidate => "invalidation",
                Step::Wait { .. } | Step::WaitForOwn => "wait",
                Step::Arrive(_) | Step::AwaitCopies => "arrival",
                Step::Expect { .. } => "expectation of bytes",
            },
            (Action::Copy(_) | Action::Transfer(_), Mode::Read) => "asynchronous read",
            (Action::Copy(_) | Action::Transfer(_), Mode::Write) => "asynchronous write",
            (Action::Clobber { .. }, _) => "possible write",
            (_, Mode::Read) => "read",
            (_, Mode::Write) => "write",
        }
    }

    /// What a statement is called in a list of steps.
    pub fn step(&self, point: Point) -> &'static str {
        match &self.kernel.statement(point).action {
            Action::Atomic { update: Update::Keep, .. } => self.access(point, Mode::Read),
            Action::Barrier(barrier) => match barrier.scope {
                Scope::Warp(_) => "warp barrier",
                Scope::Cluster => "cluster barrier",
                Scope::Group | Scope::Grid => "barrier",
            },
            Action::Collective(_) => "warp operation",
            Action::Fence(_) => "fence",
            Action::ProxyFence(_) => "proxy fence",
            Action::Commit(_) => "commit",
            Action::Drain(_) => "wait",
            Action::Transfer(transfer) => match transfer.completion {
                Completion::Queue(Queue::Matrices) => "matrix operation",
                _ => "copy",
            },
            _ => self.access(point, Mode::Write),
        }
    }

    /// As `line 7`, or `line 7 from line 30` in a function that is called.
    pub fn line(&self, point: Point) -> String {
        let statement = self.kernel.statement(point);
        let own = self.sources.line(statement.span);
        match statement.callers.as_ref().map(|call| self.sources.line(call.span)) {
            Some(call) if call != own => format!("line {own} from line {call}"),
            _ => format!("line {own}"),
        }
    }

    /// As `tile[3][0]`, or `images[2].pitch`.
    pub fn element(&self, object: ObjectId, index: &[IBig]) -> String {
        let object = &self.kernel.objects[object];
        let layout = &object.layout;
        let mut index: Vec<IBig> = index
            .iter()
            .zip(object.sort.indices())
            .map(|(at, sort)| eval::signed(at, sort))
            .collect();
        let mut member = "";
        if let ([flat], true) = (&index[..], layout.unit_bits > 0 && layout.element_bits > 0) {
            let bit = (flat * layout.unit_bits).rem_euclid(IBig::from(layout.element_bits));
            let byte = u64::try_from(bit).unwrap_or_default() / 8;
            let holds = |it: &&Field| (it.offset..it.offset + u64::from(it.size)).contains(&byte);
            member = layout.fields.iter().find(holds).map_or("", |it| &it.path);
            let mut rest = (flat * layout.unit_bits).div_euclid(IBig::from(layout.element_bits));
            index.clear();
            for extent in
                layout.inner_dimensions.iter().rev().map(|&extent| IBig::from(extent.max(1)))
            {
                index.insert(0, (&rest).rem_euclid(&extent).into());
                rest = rest.div_euclid(extent);
            }
            index.insert(0, rest);
        }
        if layout.scalar && index.iter().all(IBig::is_zero) {
            index.clear();
        }
        index.iter().fold(object.name.clone(), |text, at| format!("{text}[{at}]")) + member
    }

    /// As `N = 4`, unless it means nothing to the user. `who` is the thread that read it.
    pub fn input(&self, key: &Key, value: &IBig, who: &str) -> Option<String> {
        let kernel = self.kernel;
        Some(match key.source {
            Source::Function(function) => {
                let function = &kernel.functions[function];
                let Role::Input { signed } = function.role else { return None };
                let (arguments, indices) =
                    key.at.split_at(function.parameters.len().min(key.at.len()));
                let call = if arguments.is_empty() { String::new() } else { triple(arguments) };
                let indices: String = indices.iter().map(|at| format!("[{at}]")).collect();
                format!(
                    "{}{call}{indices} = {}",
                    function.name,
                    if signed {
                        signed_number(value, function.result)
                    } else {
                        number(value, function.result)
                    }
                )
            }
            Source::Initial(object) if kernel.objects[object].name.is_empty() => return None,
            Source::Initial(object) => {
                format!(
                    "{} = {}",
                    self.element(object, &key.at),
                    signed_number(value, kernel.objects[object].sort)
                )
            }
            Source::Choice(point) => {
                let statement = kernel.statement(point);
                let variable = &kernel.variables[statement.action.target()?];
                let (value, line) =
                    (signed_number(value, variable.sort), self.sources.line(statement.span));
                match &variable.name {
                    Some(name) => format!("{name} = {value} on line {line} in {who}"),
                    None => format!("the arbitrary value on line {line} is {value} in {who}"),
                }
            }
            Source::Unassigned(variable) => {
                let variable = &kernel.variables[variable];
                format!(
                    "uninitialised {} = {} in {who}",
                    variable.name.as_ref()?,
                    signed_number(value, variable.sort)
                )
            }
        })
    }

    /// As `the 2nd iteration of the loop on line 7`, innermost first.
    pub fn iterations(&self, visit: &Visit) -> Option<String> {
        let cfg = self.cfg.as_ref()?;
        let loops = cfg.nest(visit.site.block()).into_iter().zip(&visit.iterations).rev();
        let describe = |(id, &count): (_, &u32)| {
            let line = self.sources.line(self.kernel.blocks[cfg.loops[id].header].span);
            format!("the {} iteration of the loop on line {line}", ordinal(u64::from(count) + 1))
        };
        loops.map(describe).reduce(|inner, outer| format!("{inner}, within {outer}"))
    }

    /// The calls through which a statement was reached.
    pub fn callers(&self, point: Point, what: &str) -> Vec<(Span, String)> {
        let calls = std::iter::successors(self.kernel.statement(point).callers.as_ref(), |call| {
            call.callers.as_ref()
        });
        calls.map(|call| (call.span, format!("the {what} is reached through this call"))).collect()
    }
}

pub(super) fn triple(parts: &[impl ToString]) -> String {
    format!("({})", parts.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
}

fn number(value: &IBig, sort: Sort) -> String {
    if sort.cell() == Sort::Bool { (!value.is_zero()).to_string() } else { value.to_string() }
}

fn signed_number(value: &IBig, sort: Sort) -> String {
    let cell = sort.cell();
    if cell.width() > 1 { eval::signed(value, cell).to_string() } else { number(value, sort) }
}

fn ordinal(number: u64) -> String {
    let suffix = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{number}{suffix}")
}

/// As `read-write`.
pub(super) fn race_name(modes: [Mode; 2]) -> &'static str {
    if modes.contains(&Mode::Read) { "read-write" } else { "write-write" }
}
