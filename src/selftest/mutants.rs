//! Mutants of verified kernels. One in which the interpreter finds a fault must not be verified.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use rayon::prelude::*;

use super::{deadline, reproduced, search_blindly, setting};

use crate::base::settings::Checks;
use crate::base::source::{SourceMap, Span};
use crate::driver::options::Options;
use crate::driver::{self, Source};
use crate::front;
use crate::front::Lowered;
use crate::ir::{Action, BlockId, Exit, Kernel, Op, Place, Point, Sort, Space, Statement};
use crate::prove::{Conclusion, Request, prove};

pub(super) struct File {
    pub kernels: Vec<Kernel>,
    pub checks: Checks,
    pub sources: SourceMap,
}

/// A kernel file, and the options to check it with besides its header's.
struct Input {
    path: PathBuf,
    options: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
enum Mutation {
    DeleteBarrier(Point),
    /// Adds one element to the index of an access.
    ShiftIndex(Point),
    /// Makes neighbouring elements one.
    HalveIndex(Point),
    /// Gives the condition of a branch a fixed value.
    DropGuard {
        block: BlockId,
        value: bool,
    },
    /// Turns the `<` of a branch into `<=`.
    LoosenGuard(BlockId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    StillVerified,
    Defect,
    Unknown,
    WronglyVerified,
}

/// A file's kernels, under its header and these options.
pub(super) fn lower(source: &Source, options: &[String]) -> Option<File> {
    let mut opened =
        driver::open(source, &Options::parse(&mut Options::command(), options).ok()?).ok()?;
    let settings = opened.plan.ok()?.top.settings().ok()?;
    let lowered = opened
        .front_end
        .lower(opened.file, &mut opened.sources, &settings.input, &deadline())
        .ok()?;
    let ready = |lowered| if let Lowered::Ready(kernel) = lowered { Some(*kernel) } else { None };
    let mut kernels: Vec<Kernel> = lowered.into_iter().filter_map(ready).collect();
    kernels
        .iter_mut()
        .filter(|_| settings.checks.array_bounds)
        .for_each(crate::ir::passes::bounds::assert_bounds);
    Some(File { kernels, checks: settings.checks, sources: opened.sources })
}

/// The kernel files under a folder, or the rows of a manifest that has the columns `path`, `expect`
/// and `options`.
fn inputs(path: &Path) -> Vec<Input> {
    if path.extension().is_none_or(|extension| extension != "tsv") {
        let files = ignore::WalkBuilder::new(path)
            .sort_by_file_path(Path::cmp)
            .build()
            .map(|entry| entry.unwrap().into_path());
        return files
            .filter(|file| front::for_path(file).is_some())
            .map(|path| Input { path, options: Vec::new() })
            .collect();
    }
    let row = |line: &str| {
        let columns: Vec<&str> = line.split('\t').collect();
        let file = path.with_file_name(columns[0]);
        let options = columns.get(2)?.replace("${KERNEL_DIR}", file.parent()?.to_str()?);
        Some(Input { path: file, options: shlex::split(&options)? })
    };
    std::fs::read_to_string(path).unwrap().lines().skip(1).filter_map(row).collect()
}

fn place(statement: &mut Statement) -> Option<&mut Place> {
    match &mut statement.action {
        Action::Load { place, ghost: false, .. }
        | Action::Store { place, .. }
        | Action::Atomic { place, .. } => Some(place),
        _ => None,
    }
}

/// One of each sort is equally likely, however few there are of it.
fn choose(kernel: &Kernel, rng: &mut Rng) -> Option<Mutation> {
    let (mut barriers, mut indices, mut guards) = (Vec::new(), Vec::new(), Vec::new());
    for (id, block) in kernel.blocks.iter() {
        for (point, statement) in kernel.statements(id) {
            let numeric = |place: &Place| {
                place
                    .index
                    .last()
                    .is_some_and(|&at| matches!(kernel.terms.sort(at), Sort::Int | Sort::Bv(_)))
            };
            if matches!(&statement.action, Action::Barrier(barrier) if barrier.count.is_none()) {
                barriers.push(Mutation::DeleteBarrier(point));
            } else if place(&mut statement.clone())
                .is_some_and(|p| numeric(p) && is_written(kernel, p))
            {
                indices.extend([Mutation::ShiftIndex(point), Mutation::HalveIndex(point)]);
            }
        }
        if let Exit::Branch { condition, .. } = block.exit {
            guards.push(Mutation::DropGuard { block: id, value: rng.bool() });
            if matches!(kernel.terms.op(condition), Op::Less | Op::SignedLess) {
                guards.push(Mutation::LoosenGuard(id));
            }
        }
    }
    let sorts: Vec<Vec<Mutation>> =
        [barriers, indices, guards].into_iter().filter(|sort| !sort.is_empty()).collect();
    let sort = rng.choice(sorts)?;
    rng.choice(sort)
}

fn is_written(kernel: &Kernel, place: &Place) -> bool {
    let mut statements = kernel.blocks.iter().flat_map(|(_, block)| &block.statements);
    kernel.objects[place.object].space != Space::Private
        && statements.any(|statement| {
            statement.action.accesses().contains(&(place.object, crate::ir::Mode::Write))
        })
}

/// Returns where the change is.
fn mutate(kernel: &mut Kernel, mutation: Mutation) -> Option<Span> {
    let terms = &mut kernel.terms;
    match mutation {
        Mutation::DeleteBarrier(at) => {
            Some(kernel.blocks[at.block].statements.remove(at.index as usize).span)
        }
        Mutation::ShiftIndex(at) | Mutation::HalveIndex(at) => {
            let statement = &mut kernel.blocks[at.block].statements[at.index as usize];
            let Place { index, size, .. } = place(statement)?;
            let last = index.last_mut()?;
            *last = if matches!(mutation, Mutation::ShiftIndex(_)) {
                terms.offset(*last, *size)
            } else {
                let pair = terms.constant(terms.sort(*last), 2 * *size);
                let within = terms.binary(Op::Rem, *last, pair);
                terms.binary(Op::Sub, *last, within)
            };
            Some(statement.span)
        }
        Mutation::DropGuard { block, .. } | Mutation::LoosenGuard(block) => {
            let Exit::Branch { condition, .. } = &mut kernel.blocks[block].exit else {
                return None;
            };
            *condition = match (mutation, terms.op(*condition), terms.operands(*condition)) {
                (Mutation::DropGuard { value, .. }, ..) => terms.bool(value),
                (_, less, &[left, right]) => terms.at_most(less, left, right),
                _ => return None,
            };
            Some(kernel.blocks[block].span)
        }
    }
}

fn conclude(kernel: &Kernel, file: &File) -> Conclusion {
    prove(kernel, &file.checks, Request::default(), &deadline()).conclusion
}

fn try_mutant(kernel: &Kernel, file: &File, rng: &mut Rng) -> Option<Fate> {
    let (mut mutant, mutation) = (kernel.clone(), choose(kernel, rng)?);
    let span = mutate(&mut mutant, mutation)?;
    let conclusion = conclude(&mutant, file);
    if !matches!(conclusion, Conclusion::Proved(_)) {
        let defects = reproduced(&mutant, &file.checks, conclusion.open(), &file.sources);
        return Some(if defects.is_empty() { Fate::Unknown } else { Fate::Defect });
    }
    let Some(fault) = search_blindly(&mutant, &file.checks, &file.sources).pop() else {
        return Some(Fate::StillVerified);
    };
    let (path, source) = (file.sources.files()[0].path.display(), file.sources.file(span.file));
    let line = source.line_column(span.start).0;
    eprintln!(
        "{path}: {} is verified after {mutation:?} on line {line} of {}, but has {fault:#?}",
        kernel.name,
        source.path.display()
    );
    Some(Fate::WronglyVerified)
}

/// Tries this many mutants of each of a file's verified kernels.
fn try_mutants(input: &Input, per_kernel: usize, mut rng: Rng) -> Vec<Fate> {
    let source = Source { path: input.path.clone(), ..Source::default() };
    let Some(file) = lower(&source, &input.options) else { return Vec::new() };
    let mut fates = Vec::new();
    for kernel in &file.kernels {
        if matches!(conclude(kernel, &file), Conclusion::Proved(_)) {
            for _ in 0..per_kernel {
                fates.extend(try_mutant(kernel, &file, &mut rng));
            }
        }
    }
    fates
}

#[test]
fn no_faulty_mutant_is_verified() {
    let mut inputs = inputs(&setting(
        "KERNELS",
        PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/examples")),
    ));
    let count = setting("COUNT", 24_usize);
    let per_kernel = (2 * count).div_ceil(inputs.len());
    let mut rng = Rng::with_seed(setting("SEED", 0));
    rng.shuffle(&mut inputs);
    let mut fates: Vec<Fate> = Vec::new();
    for batch in inputs.chunks(16) {
        if fates.len() >= count {
            break;
        }
        let rngs: Vec<Rng> = batch.iter().map(|_| rng.fork()).collect();
        let jobs = batch.par_iter().zip(rngs);
        fates.par_extend(jobs.flat_map(|(input, rng)| try_mutants(input, per_kernel, rng)));
    }
    let mut counts = BTreeMap::new();
    fates.iter().for_each(|&fate| *counts.entry(fate).or_insert(0) += 1);
    eprintln!("{} mutants: {counts:?}", fates.len());
    assert!(!fates.contains(&Fate::WronglyVerified));
    assert!(fates.contains(&Fate::Defect), "no mutant was faulty, so nothing was tested");
}
