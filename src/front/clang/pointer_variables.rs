//! Holds what a kernel takes of the pointers in device variables against the rest of the file.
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

use super::kernels::{Reader, reached};
use super::recovery::HostMentions;
use crate::front::Failure;
use crate::front::llvm::lower::aims::{Accessed, Aim, Region};
use crate::front::llvm::lower::{self, Device, Request};
use crate::front::llvm::parse::Module;
use crate::front::llvm::{names, textures};
use crate::ir::Role;

/// What all the code of a unit may store in its variables.
pub(super) struct Stores {
    /// Each with the symbol of its kernel.
    by_kernels: Vec<(String, Aim)>,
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
    if !aims.accessed.iter().any(is_behind) && aims.as_initialised.is_empty() {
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
    let regions: Vec<_> =
        aims.accessed.iter().map(|it| stores.regions(module, symbol, &it.region)).collect();
    let accessed = || aims.accessed.iter().zip(&regions).enumerate();
    for (position, (first, first_regions)) in accessed().filter(|(_, it)| is_behind(it.0)) {
        for (_, (second, second_regions)) in accessed().filter(|(other, _)| *other != position) {
            // Which of one variable's pointers has which buffer is not known.
            let counts = |region: &Region| {
                first.region != second.region || matches!(region, Region::Variable(_))
            };
            if (first.is_written || second.is_written)
                && first_regions.intersection(second_regions).any(counts)
            {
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

fn source_name(symbol: &str) -> String {
    names::unqualified(&names::demangle(symbol)).to_owned()
}

impl Stores {
    fn read(reader: &Reader, request: &Request) -> Result<Stores, Failure> {
        let (module, mut by_kernels) = (reader.device.module, Vec::new());
        for entry in lower::kernels(module) {
            let may_be_set = |name: &&str| {
                module.global(name).is_some_and(|it| !it.constant && it.ty.holds_pointer())
            };
            if !reached(module, entry.function).iter().any(may_be_set) {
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
                    let own = device.aims.stored.into_iter();
                    by_kernels.extend(own.map(|aim| (symbol.to_owned(), aim)));
                }
                Err(lower::Error::Unsupported(_)) => {}
                Err(lower::Error::TimedOut) => return Err(Failure::TimedOut),
            }
        }
        Ok(Stores { by_kernels, host: reader.device.host_mentions() })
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
