//! Holds what a kernel takes of the pointers in device memory against the rest of the file.
//!
//! The lowering takes such a pointer to have a buffer of its own, and the report says so. That is
//! not left to trust where the file itself says otherwise:
//!
//! ```text
//! __global__ void aim() { p = A + 1; }
//! __global__ void use() { p[t] = A[t]; }      refused, since `p` may point into `A`
//! ```
//!
//! Likewise, no witness may rest on the initialiser of a pointer that other code may replace.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::kernels::{Reader, reached};
use super::recovery::HostMentions;
use crate::front::Failure;
use crate::front::llvm::lower::aims::{Accessed, Aim, Holder, Region, Source};
use crate::front::llvm::lower::{self, Device, Request};
use crate::front::llvm::parse::{Module, Operand, Operation, Value};
use crate::front::llvm::{names, textures};
use crate::ir::Role;

/// What all the code of a unit may store in its variables.
pub(super) struct Stores {
    /// Each with the symbol of its kernel.
    by_kernels: Vec<(String, Aim)>,
    /// The symbols of the kernels that may store a pointer in a buffer.
    in_buffers: Vec<String>,
    host: HostMentions,
}

/// `request` is the one that gave `device`, which is the kernel with this symbol.
pub(super) fn check(
    reader: &Reader,
    request: &Request,
    symbol: &str,
    device: &mut Device,
) -> Result<(), Failure> {
    let Device { kernel, aims, .. } = device;
    let is_behind = |it: &Accessed| matches!(it.region, Region::Behind(_));
    let is_loaded = |it: &Accessed| matches!(it.source, Source::Field | Source::Table);
    if !aims.accessed.iter().any(is_loaded) && aims.as_initialised.is_empty() {
        return Ok(());
    }
    let stores = match reader.stores.get() {
        Some(stores) => stores,
        None => {
            let stores = Stores::read(reader, request)?;
            reader.stores.get_or_init(|| stores)
        }
    };
    for (holder, constant) in &aims.as_initialised {
        let is_replaced = |(other, aim): &(String, Aim)| other != symbol && aim.holder == *holder;
        if stores.by_kernels.iter().any(is_replaced)
            || stores.host.named.contains(&source_name(holder))
        {
            kernel.functions[*constant].role = Role::Inexact;
        }
    }
    let module = reader.device.module;
    if reader.unit.mentions("main")
        && let Some(unset) = aims.accessed.iter().find(|it| stores.is_never_set(module, it))
    {
        let message = format!(
            "nothing in this file sets the pointer to `{}`, which starts as null",
            unset.name
        );
        textures::refuse_last(kernel, &message);
        return Ok(());
    }
    let is_set_by_kernel =
        aims.stores_in_buffer_after_use || stores.in_buffers.iter().any(|other| other != symbol);
    let regions: Vec<_> =
        aims.accessed.iter().map(|it| stores.regions(module, symbol, &it.region)).collect();
    let accessed = || aims.accessed.iter().zip(&regions).enumerate();
    for (position, (first, first_regions)) in accessed().filter(|(_, it)| is_loaded(it.0)) {
        for (_, (second, second_regions)) in accessed().filter(|(other, _)| *other != position) {
            // Which of one variable's pointers has which buffer is not known.
            let counts = |region: &Region| {
                first.region != second.region || matches!(region, Region::Variable(_))
            };
            let may_meet = if is_behind(first) {
                first_regions.intersection(second_regions).any(counts)
            } else {
                is_set_by_kernel
            };
            // The memory that holds a pointer is not where that leads.
            let is_holder = matches!(second.source, Source::Argument(it) if first.field.as_ref().is_some_and(|own| own.holder == Holder::Argument(it)));
            if (first.is_written || second.is_written) && may_meet && !is_holder {
                let message = format!(
                    "racefree cannot tell whether `{}` overlaps `{}`, since code in this file may \
                     aim that pointer there",
                    first.name, second.name
                );
                textures::refuse_last(kernel, &message);
                return Ok(());
            }
        }
    }
    Ok(())
}

/// Whether it is a variable that can hold a pointer, or a function that copies memory, makes an
/// integer of a pointer, or stores one other than in a plain local variable.
fn may_store_pointer(module: &Module, name: &str) -> bool {
    let Some(function) = module.function(name) else {
        return module.global(name).is_some_and(|it| !it.constant && it.ty.holds_pointer());
    };
    let Some(body) = module.body(function) else { return name.contains("memcpy") };
    let mut locals = FxHashSet::default();
    body.blocks.iter().flat_map(|(_, block)| &block.instructions).any(|instruction| {
        let is_local = |it: &Operand| it.register().is_some_and(|it| locals.contains(&it));
        let names_local = match &instruction.operation {
            Operation::Store { value, pointer, .. } => {
                return value.ty.holds_pointer() && !is_local(pointer);
            }
            Operation::Cast { value, to, .. } if value.ty.is_pointer() && !to.is_pointer() => {
                return true;
            }
            Operation::Cast { value, .. } => is_local(value),
            other => matches!(other, Operation::Alloca { .. }),
        };
        locals.extend(instruction.result.filter(|_| names_local));
        false
    })
}

fn source_name(symbol: &str) -> String {
    names::unqualified(&names::demangle(symbol)).to_owned()
}

impl Stores {
    fn read(reader: &Reader, request: &Request) -> Result<Stores, Failure> {
        let (module, mut by_kernels, mut in_buffers) =
            (reader.device.module, Vec::new(), Vec::new());
        for entry in lower::kernels(module) {
            if !reached(module, entry.function).iter().any(|name| may_store_pointer(module, name)) {
                continue;
            }
            let symbol = entry.function.name;
            let request = Request {
                name: symbol.to_owned(),
                same_buffer: &[],
                apart: &[],
                nulls: &[],
                ..*request
            };
            match lower::lower(module, entry.function, &request) {
                Ok(device) => {
                    in_buffers.extend(device.aims.stores_in_buffer.then(|| symbol.to_owned()));
                    let own = device.aims.stored.into_iter();
                    by_kernels.extend(own.map(|aim| (symbol.to_owned(), aim)));
                }
                Err(lower::Error::Unsupported(_)) => in_buffers.push(symbol.to_owned()),
                Err(lower::Error::TimedOut) => return Err(Failure::TimedOut),
            }
        }
        Ok(Stores { by_kernels, in_buffers, host: reader.device.host_mentions() })
    }

    /// Whether it lies behind a variable that starts as null and stays so, and the kernel does not ask.
    fn is_never_set(&self, module: &Module, accessed: &Accessed) -> bool {
        let Region::Behind(holder) = &accessed.region else { return false };
        let first = module.global(holder).and_then(|it| it.initializer);
        first.is_some_and(|it| it.value == Value::Zero)
            && !accessed.is_tested
            && !self.host.named.contains(&source_name(holder))
            && self.by_kernels.iter().all(|(_, aim)| aim.holder != *holder)
    }

    /// All that a region may be, when the kernel with this symbol starts.
    fn regions(&self, module: &Module, kernel: &str, start: &Region) -> IndexSet<Region> {
        let (mut found, mut next) = (IndexSet::from([start.clone()]), 0);
        while let Some(region) = found.get_index(next).cloned() {
            next += 1;
            let Region::Behind(holder) = region else { continue };
            for (symbol, aim) in &self.by_kernels {
                if aim.holder == holder && (symbol != kernel || aim.follows_use) {
                    found.insert(aim.target.clone());
                }
            }
            let is_aimed_at = |&variable: &&str| self.host_may_aim(&holder, variable);
            let variables = module.variables().filter(is_aimed_at);
            found.extend(variables.map(|it| Region::Variable(it.to_owned())));
        }
        found
    }

    fn host_may_aim(&self, holder: &str, variable: &str) -> bool {
        let HostMentions { named, addressed, assignments } = &self.host;
        if holder == variable || (addressed.is_empty() && assignments.is_empty()) {
            return false;
        }
        let (holder, variable) = (source_name(holder), source_name(variable));
        (named.contains(&holder) && addressed.contains(&variable))
            || assignments.iter().any(|it| it.contains(&holder) && it.contains(&variable))
    }
}
