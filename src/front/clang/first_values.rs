//! Gives a kernel's flags and counters the values that they start with.
//!
//! Those come from the host's last write before each launch, or else from an initialiser. Either is
//! listed as an assumption. Neither is used where the file shows that it may no longer hold:
//!
//! ```text
//! __device__ int ready = 0;
//! k<<<2, 1>>>();
//! k<<<2, 1>>>();        nothing is known of `ready`, unless k has a statement that resets it
//! ```

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::kernels::{Reader, reached};
use crate::base::text::template_name;
use crate::front::llvm::host::{Filling, FirstValues, Launch, Start};
use crate::front::llvm::lower::aims::Holder;
use crate::front::llvm::lower::{Device, Flag};
use crate::front::llvm::names;
use crate::front::llvm::parse::{Operand, Value};
use crate::ir::{
    Action, Assumption, Fill, FillSize, Function, Kernel, ObjectId, Op, Precondition,
    PreconditionOrigin, Role, Sort, Update,
};
use dashu_int::{IBig, UBig};

/// The most bytes of an initialiser that are spelt out.
const MAX_BYTES: u64 = 1024;

/// A variable that is all zeros and no longer than this is spelt out too.
const MAX_ZEROS: u64 = 64;

/// The launches that a kernel is checked for.
#[derive(Clone, Copy)]
pub(super) struct Known<'a, 't> {
    pub launches: &'a [Launch<'a, 't>],
    /// It may have others, which were not read.
    pub is_partial: bool,
    /// The launches give its sizes and arguments, so that a length may be stated in their terms.
    pub binds_arguments: bool,
}

/// `symbol` is the kernel's own.
pub(super) fn state(reader: &Reader, device: &mut Device, symbol: &str, known: Known) {
    for flag in device.flags.clone() {
        // What the user says of it comes first, and cannot then be contradicted.
        if device.kernel.has_first_values(flag.object) {
            continue;
        }
        let Some(starts) = starts(reader, &flag, symbol, known) else { continue };
        let is_own = |other: &String| {
            template_name(&names::demangle(other)) == template_name(&names::demangle(symbol))
        };
        let mut launched = starts.iter().flat_map(|it| &it.launched);
        let is_repeated = launched.clone().next().is_some();
        if !launched.all(is_own) {
            continue;
        }
        let (cells, byte) =
            (common_cells(&device.kernel, flag.object, &starts), common_byte(&starts));
        let stride = device.kernel.objects[flag.object].stride;
        let filled = byte.map(|byte| number(&vec![byte; stride as usize]));
        let mut values = cells.values().chain(&filled);
        if is_repeated && !values.all(|value| resets(&device.kernel, flag.object, value)) {
            continue;
        }
        let fill = filled
            .and_then(|cell| Some(Fill { cell, size: fill_size(device, &flag, &starts, known)? }));
        let kernel = &mut device.kernel;
        if fill.is_some() || !cells.is_empty() {
            let name = kernel.objects[flag.object].name.clone();
            kernel.assumptions.push(Assumption::FirstValues { name, is_repeated });
        }
        kernel.objects[flag.object].fill = fill;
        for (offset, value) in cells {
            let (index, sort) = (kernel.terms.int(offset), Sort::Bv(8 * stride));
            let (cell, value) = (
                kernel.first_value(flag.object, index, stride),
                kernel.terms.constant(sort, value),
            );
            let condition = kernel.terms.eq(cell, value);
            kernel
                .preconditions
                .push(Precondition { condition, origin: PreconditionOrigin::Other });
        }
    }
}

/// What each launch starts with. Of the kernels that were launched since, only those are kept that
/// may reach the flag. `None` if nothing is known for one of the launches.
fn starts(reader: &Reader, flag: &Flag, kernel: &str, known: Known) -> Option<Vec<FirstValues>> {
    let symbol = match &flag.holder {
        Holder::Argument(_) if known.is_partial || known.launches.is_empty() => return None,
        Holder::Argument(argument) => {
            return known.launches.iter().map(|it| it.first_values(*argument).cloned()).collect();
        }
        Holder::Variable(symbol) => symbol,
    };
    let module = reader.device.module;
    let initialised = |launched| {
        Some(FirstValues { launched, ..initial_contents(&module.global(symbol)?.initializer?) })
    };
    let mut starts = Vec::new();
    for launch in known.launches {
        starts.push(match launch.start_of(symbol)? {
            Start::Initialised(launched) => initialised(launched)?,
            Start::Written(values) => values,
        });
    }
    if known.is_partial || known.launches.is_empty() {
        let is_never_written = match &reader.host {
            Some(host) => host.launches.never_writes(symbol),
            None => {
                let name = names::demangle(symbol);
                !reader.device.host_mentions().named.contains(names::unqualified(&name))
            }
        };
        let unread = IndexSet::from_iter(known.is_partial.then(|| kernel.to_owned()));
        starts.push(initialised(unread).filter(|_| is_never_written)?);
    }
    for start in &mut starts {
        start.launched.retain(|other| {
            let function = module.function(other).filter(|it| it.is_defined());
            function.is_none_or(|it| reached(module, it).contains(symbol.as_str()))
        });
    }
    Some(starts)
}

fn initial_contents(initializer: &Operand) -> FirstValues {
    let (mut values, size) = (FirstValues::default(), initializer.ty.size());
    if initializer.value == Value::Zero && size > MAX_ZEROS {
        values.fill = Some(Filling::new(0, size));
    } else if size <= MAX_BYTES {
        add_bytes(initializer, 0, &mut values.bytes);
    }
    values
}

fn add_bytes(constant: &Operand, start: u64, bytes: &mut BTreeMap<u64, u8>) {
    let offsets = start..start + constant.ty.size();
    match &constant.value {
        Value::Zero => bytes.extend(offsets.map(|at| (at, 0))),
        Value::Bits(bits) => bytes.extend(offsets.zip(bits.to_le_bytes())),
        Value::Bytes(text) => bytes.extend(offsets.zip(text.iter().copied())),
        Value::Aggregate(elements) => {
            for (index, element) in (0..).zip(elements) {
                if let Some((offset, _)) = constant.ty.element(index) {
                    add_bytes(element, start + offset, bytes);
                }
            }
        }
        _ => {}
    }
}

fn number(bytes: &[u8]) -> IBig {
    UBig::from_le_bytes(bytes).into()
}

/// The cells that are spelt out for some launch and the same for all, by their offset.
fn common_cells(kernel: &Kernel, object: ObjectId, starts: &[FirstValues]) -> BTreeMap<u64, IBig> {
    let stride = u64::from(kernel.objects[object].stride);
    let byte_of = |start: &FirstValues, at: u64| {
        let fill = start.fill.filter(|it| it.constant_size().is_some_and(|size| at < size));
        start.bytes.get(&at).copied().or(fill.map(|it| it.byte))
    };
    let common =
        |at| starts.iter().map(|it| byte_of(it, at)).reduce(|a, b| a.filter(|_| a == b))?;
    let offsets = starts.iter().flat_map(|it| it.bytes.keys()).filter(|&&at| at % stride == 0);
    let cell = |&at: &u64| {
        Some((at, number(&(at..at + stride).map(common).collect::<Option<Vec<u8>>>()?)))
    };
    offsets.filter_map(cell).collect()
}

fn common_byte(starts: &[FirstValues]) -> Option<u8> {
    starts.iter().map(|it| it.fill.map(|fill| fill.byte)).reduce(|a, b| a.filter(|_| a == b))?
}

/// Each launch has a fill. Unless all have one size, that is a constant which each launch binds.
fn fill_size(
    device: &mut Device,
    flag: &Flag,
    starts: &[FirstValues],
    known: Known,
) -> Option<FillSize> {
    let sizes = starts.iter().map(|it| it.fill?.constant_size());
    if let Some(sizes) = sizes.collect::<Option<Vec<u64>>>() {
        return sizes.into_iter().min().map(FillSize::Bytes);
    }
    let Holder::Argument(argument) = flag.holder else { return None };
    let sort = Sort::Bv(known.launches.first().filter(|_| known.binds_arguments)?.pointer_bits());
    let constant = device.kernel.functions.push(Function {
        name: format!(
            "the bytes that the host sets in {}",
            device.kernel.objects[flag.object].name
        ),
        parameters: Vec::new(),
        result: sort,
        role: Role::Input { signed: false },
        is_internal: true,
    });
    device.inputs.push(constant);
    device.fills.push((argument, constant));
    Some(FillSize::Constant(constant))
}

/// Whether the kernel has a statement that may put this value back, as `atomicInc` does with 0.
fn resets(kernel: &Kernel, object: ObjectId, value: &IBig) -> bool {
    let terms = &kernel.terms;
    let mut statements = kernel.blocks.iter().flat_map(|(_, block)| &block.statements);
    statements.any(|statement| match &statement.action {
        Action::Store { place, value: stored }
        | Action::Atomic { place, update: Update::Set(stored), .. } => {
            let sides = terms.parts(*stored, Op::Ite).map_or([*stored; 2], |[_, a, b]| [a, b]);
            place.object == object && sides.iter().any(|&it| terms.value(it) == Some(value))
        }
        _ => false,
    })
}
