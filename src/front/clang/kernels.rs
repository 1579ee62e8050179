//! Gives each kernel of a compiled unit its IR and its preconditions, or the reason why it has
//! none.

use indexmap::{IndexMap, IndexSet};

use super::locator::Locator;
use super::recovery::{Cause, CompileError, Losses};
use super::unit::Unit;
use super::wording;
use crate::base::deadline::Deadline;
use crate::base::source::{Diagnostic, Span};
use crate::front::llvm::gaps::{self, GAP};
use crate::front::llvm::host::{Coverage, Launch, Launches};
use crate::front::llvm::lower::{self, Device, Entry, Request, SameBuffer};
use crate::front::llvm::parse::{Function, Location, Module, Operation, Type, base_name};
use crate::front::llvm::{launch, names};
use crate::front::{Failure, Lowered};
use crate::ir::passes::{launch_assertions, thread_copies};
use crate::ir::{Assumption, FunctionId, LaunchOrigin};

/// What the prelude's model of a function takes on trust.
const MODEL_ASSUMPTIONS: &[(&str, Assumption)] = &[
    ("__mul24", Assumption::CudaMul24Fits),
    ("__umul24", Assumption::CudaMul24Fits),
    ("__rf_surface", Assumption::SurfacesAreDisjoint),
];

/// The launches in host code, with the module that their positions belong to.
pub(super) struct Host<'a, 't> {
    pub launches: Launches<'t>,
    pub locator: Locator<'a, 't>,
}

pub(super) struct Reader<'a, 't> {
    pub unit: &'a Unit<'a>,
    pub device: Locator<'a, 't>,
    pub host: Option<Host<'a, 't>>,
    pub losses: &'a Losses,
    pub deadline: &'a Deadline,
}

/// The launches of a kernel in which the same pairs of arguments share a buffer. They are checked
/// together.
struct Variant<'a, 't> {
    same_buffer: Vec<SameBuffer>,
    launches: Vec<Launch<'a, 't>>,
    /// Whether it must allow for launches other than these.
    coverage: Coverage,
}

impl<'t> Reader<'_, 't> {
    /// One result for each way in which the kernel's launches pass a buffer twice.
    pub fn read(
        &self,
        entry: &Entry<'_, 't>,
        name: &str,
        span: Span,
    ) -> Result<Vec<Lowered>, Failure> {
        let module = self.device.module;
        let reached = reached(module, entry.function);
        let errors = self.errors_in(&reached);
        if !errors.is_empty() {
            return Ok(vec![wording::refused_kernel(self.losses, name, &errors)]);
        }
        let mut results = Vec::new();
        for variant in self.variants(entry) {
            let request = Request {
                name: name.to_owned(),
                span,
                language: self.unit.language,
                input: self.unit.input,
                same_buffer: &variant.same_buffer,
                locate: &|location: &Location| self.device.span(location),
                deadline: self.deadline,
            };
            let mut device = match lower::lower(module, entry.function, &request) {
                Ok(device) => device,
                Err(lower::Error::Unsupported(reason)) => {
                    results.push(Lowered::Unsupported { name: request.name, span, reason });
                    continue;
                }
                Err(lower::Error::TimedOut) => return Err(Failure::TimedOut),
            };
            thread_copies::resolve(&mut device.kernel);
            self.constrain_launch(&mut device, entry, &variant);
            for (model, assumption) in MODEL_ASSUMPTIONS {
                if reached.iter().any(|name| base_name(name).0 == *model) {
                    device.kernel.assumptions.push(assumption.clone());
                }
            }
            wording::disclose(self.losses, &mut device.kernel);
            results.push(match self.constrain_arguments(&mut device, entry) {
                Ok(()) => Lowered::Ready(Box::new(device.kernel)),
                Err(message) => {
                    let error = Diagnostic::at(device.kernel.span, message);
                    Lowered::Rejected { name: device.kernel.name, errors: vec![error] }
                }
            });
        }
        Ok(results)
    }

    /// The errors of the lost code that these functions held.
    fn errors_in(&self, functions: &IndexSet<&'t str>) -> Vec<CompileError> {
        let (module, mut errors) = (self.device.module, Vec::new());
        if !functions.contains(GAP) {
            return errors;
        }
        for body in functions.iter().filter_map(|name| module.body(module.function(name)?)) {
            for instruction in body.blocks.iter().flat_map(|(_, block)| &block.instructions) {
                if let Operation::Call(call) = &instruction.operation
                    && let Some(gap) = gaps::number(call).and_then(|it| self.losses.gap(it))
                {
                    let new = gap.errors().iter().filter(|error| !errors.contains(*error));
                    errors.extend(new.cloned().collect::<Vec<_>>());
                }
            }
        }
        errors
    }

    /// There is at least one. A launch that was not followed is taken to share no buffer.
    fn variants(&self, entry: &Entry<'_, 't>) -> Vec<Variant<'_, 't>> {
        let (mut groups, mut coverage) = (IndexMap::<_, Vec<Launch>>::new(), Coverage::Partial);
        if let Some(host) = &self.host {
            coverage = host.launches.coverage(entry.function.name);
            for launch in host.launches.of(entry.function.name) {
                let body = self.device.module.body(entry.function);
                let same_buffer = body.map(|body| launch.same_buffer(body)).unwrap_or_default();
                groups.entry(same_buffer).or_default().push(launch);
            }
        }
        if coverage == Coverage::Partial || groups.is_empty() {
            groups.entry(Vec::new()).or_default();
        }
        let mut variants = Vec::new();
        for (same_buffer, launches) in groups {
            let coverage = if same_buffer.is_empty() { coverage } else { Coverage::Complete };
            variants.push(Variant { same_buffer, launches, coverage });
        }
        variants
    }

    /// The kernel runs with one of the host's launches. Unless those are known to be all, it may
    /// also run with any that the options and the hardware allow.
    fn constrain_launch(&self, device: &mut Device, entry: &Entry, variant: &Variant) {
        let given = &self.unit.input.launch;
        let mut cases = Vec::new();
        for launch in &variant.launches {
            cases.extend(launch.cases(device, entry));
        }
        cases.retain(|case| !case.iter().any(|&condition| device.kernel.terms.is(condition, 0)));
        let is_known = variant.coverage == Coverage::Complete && !cases.is_empty();
        if let Some(host) = self.host.as_ref().filter(|_| is_known) {
            let place = |it: &Launch| it.calls().iter().find_map(|call| host.locator.span(call));
            let places = variant.launches.iter().filter_map(place).collect();
            device.kernel.assumptions.push(Assumption::OnlyLaunches(places));
            device.kernel.assumptions.push(Assumption::HostLaunchIsBounded);
        } else {
            cases.push(launch::from_options(device, entry, given));
        }
        device.kernel.launch = if given.is_given() {
            LaunchOrigin::User
        } else if is_known {
            LaunchOrigin::Host
        } else if matches!(self.losses.host_code(), Some(Cause::TimedOut)) {
            LaunchOrigin::Unread
        } else {
            LaunchOrigin::Hardware
        };
        if matches!(device.kernel.launch, LaunchOrigin::Hardware | LaunchOrigin::Unread) {
            let places = launch_assertions::assume(&mut device.kernel);
            if !places.is_empty() {
                device.kernel.assumptions.push(Assumption::LaunchAssertions(places));
            }
        }
        if is_known && cases.len() > 1 {
            launch::require_hardware_limits(device, entry);
        }
        launch::require_one_of(&mut device.kernel, cases);
    }

    /// `--kernel-args` and `--requires`.
    fn constrain_arguments(
        &self,
        device: &mut Device,
        entry: &Entry<'_, 't>,
    ) -> Result<(), String> {
        let input = self.unit.input;
        for (wanted, values) in &input.kernel_args {
            if names::matches(wanted, &device.kernel.name) {
                launch::fix_arguments(device, values)?;
            }
        }
        let floats = self.float_arguments(device, entry);
        let pointer_bits = input.pointer_bits.unwrap_or(64);
        for text in &input.requires {
            launch::require_text(&mut device.kernel, text, &floats, pointer_bits)?;
        }
        Ok(())
    }

    fn float_arguments(&self, device: &Device, entry: &Entry<'_, 't>) -> Vec<FunctionId> {
        let mut floats = Vec::new();
        let Some(body) = self.device.module.body(entry.function) else { return floats };
        for (parameter, argument) in body.parameters.iter().zip(&device.arguments) {
            if matches!(parameter.ty.lane(), Type::Float(_)) {
                floats.extend(argument.scalars().iter().map(|scalar| scalar.constant));
            }
        }
        floats
    }
}

/// A function, and all that it names, directly or not.
fn reached<'t>(module: &Module<'t>, function: &Function<'t>) -> IndexSet<&'t str> {
    let (mut found, mut next) = (IndexSet::from([function.name]), 0);
    while let Some(&name) = found.get_index(next) {
        found.extend(module.aliasee(name));
        found.extend(module.function(name).into_iter().flat_map(Function::mentions));
        next += 1;
    }
    found
}
