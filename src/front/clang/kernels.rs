//! Gives each kernel of a compiled unit its IR and its preconditions, or the reason why it has
//! none.

use std::cell::OnceCell;

use indexmap::{IndexMap, IndexSet};

use super::boxes;
use super::first_values::{self, Known};
use super::instances;
use super::locator::Locator;
use super::overlaps;
use super::pointer_variables::{self, Stores};
use super::recovery::{self, CompileError, Losses};
use super::unit::Unit;
use super::wording;
use crate::base::deadline::Deadline;
use crate::base::source::{Diagnostic, Span};
use crate::base::text::template_name;
use crate::front::launch::{self, OtherSizes};
use crate::front::llvm::gaps::{self, GAP};
use crate::front::llvm::host::{Coverage, Launch, Launches};
use crate::front::llvm::launch::{declared, fix_arguments};
use crate::front::llvm::lower::{
    self, ClusterAttribute, Device, Distance, Entry, Request, SameBuffer,
};
use crate::front::llvm::parse::{Function, Location, Module, Operation, Type, base_name};
use crate::front::llvm::{names, textures};
use crate::front::{Failure, Lowered};
use crate::ir::passes::launch_assertions;
use crate::ir::{Assumption, FunctionId, HostLaunch, LaunchOrigin, Unread};

/// What the prelude's model of a function takes on trust.
const MODEL_ASSUMPTIONS: &[(&str, Assumption)] = &[
    ("__rf_fetch", Assumption::TexturesAreNotWritten),
    ("__rf_surface", Assumption::SurfacesAreDisjoint),
];

/// The words of the ways to give a launch a cluster that are not followed.
const OTHER_CLUSTER_WORDS: [&str; 3] =
    ["cluster_dims", "cudaGraphKernelNodeSetAttribute", "cudaFuncAttributeRequiredClusterWidth"];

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
    /// What every kernel of the unit rests on.
    pub assumptions: Vec<Assumption>,
    /// Why no kernel of the unit can be checked.
    pub refusal: Option<String>,
    pub deadline: &'a Deadline,
    /// Read when the first kernel needs them.
    pub stores: OnceCell<Stores>,
}

/// The launches of a kernel that have one cluster, and in which the same pairs of arguments share a
/// buffer. They are checked together.
struct Variant<'a, 't> {
    same_buffer: Vec<SameBuffer>,
    cluster: Option<[u32; 3]>,
    launches: Vec<Launch<'a, 't>>,
    /// The host's launches whose sizes and arguments the user's launch replaces.
    replaced: Vec<Launch<'a, 't>>,
    others: OtherLaunches,
    /// The kernel may have launches that were not read.
    is_partial: bool,
}

/// What a variant allows beside its launches from the host code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OtherLaunches {
    None,
    /// A launch may exist that was not read.
    Unread,
    /// Any that the options and the hardware allow: the user gave the launch, or the unit has none.
    Any,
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
            return Ok(vec![wording::refused_kernel(self.unit, self.losses, name, &errors)]);
        }
        if let Some(reason) = self.refusal.clone() {
            return Ok(vec![Lowered::Unsupported { name: name.to_owned(), span, reason }]);
        }
        // Clang makes a kernel of each block that is passed to OpenCL's `enqueue_kernel`.
        if let Some((parent, _)) =
            name.strip_prefix("__").and_then(|it| it.split_once("_block_invoke"))
        {
            let reason = "the sizes that `enqueue_kernel` gives a block are not read".to_owned();
            return Ok(vec![Lowered::Unsupported {
                name: format!("a block in {parent}"),
                span,
                reason,
            }]);
        }
        if recovery::is_for_lost_type(name) {
            return Ok(vec![wording::lost_instances(template_name(name), span)]);
        }
        let mut results = Vec::new();
        for variant in self.variants(entry, name) {
            let is_known = variant.others == OtherLaunches::None;
            let known = if is_known { &variant.launches[..] } else { &[] };
            let nulls: Vec<_> = known.iter().flat_map(Launch::null_arguments).collect();
            let mut apart = known.first().map_or(&[][..], Launch::apart).to_vec();
            apart.retain(|pair| known.iter().all(|launch| launch.apart().contains(pair)));
            let request = Request {
                name: name.to_owned(),
                span,
                language: self.unit.language,
                input: self.unit.input,
                cluster: variant.cluster,
                same_buffer: &variant.same_buffer,
                apart: &apart,
                nulls: &nulls,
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
            if let Some(function) = self.lost_body(&device) {
                let reason = format!("the body of `{function}` may be in code that was not read");
                results.push(Lowered::Unsupported { name: request.name, span, reason });
                continue;
            }
            pointer_variables::check(self, &request, entry.function.name, &mut device)?;
            overlaps::check(&mut device, variant.launches.iter().map(Launch::overlaps));
            overlaps::check_validity(
                &mut device,
                variant.launches.iter().map(Launch::invalid_pointers),
            );
            let launches = [&variant.launches[..], &variant.replaced].concat();
            let known = Known {
                launches: &launches,
                is_partial: variant.is_partial,
                binds_arguments: is_known && !launches.is_empty(),
            };
            first_values::state(self, &mut device, entry.function.name, known);
            self.constrain_launch(&mut device, entry, &variant);
            launch::require_whole_clusters(&mut device.kernel);
            if device.lacks_cluster && (variant.is_partial || !launches.is_empty()) {
                device.kernel.unread.push(Unread::Cluster);
            }
            for (model, assumption) in MODEL_ASSUMPTIONS {
                if reached.iter().any(|name| base_name(name).0 == *model) {
                    device.kernel.assumptions.push(assumption.clone());
                }
            }
            device.kernel.assumptions.extend(self.assumptions.iter().cloned());
            if instances::are_named(self.unit.input, name)
                && self.losses.may_hide_instance(names::unqualified(name))
            {
                device.kernel.assumptions.push(Assumption::InstancesAreNamed);
            }
            let host = self.host.as_ref().map(|host| host.locator.module);
            textures::refuse_if_bound(&mut device.kernel, host, |word| {
                self.unit.mentions(word) && (self.unit.input.is_hip || self.device.is_used(word))
            });
            results.push(match self.constrain_arguments(&mut device, entry) {
                Ok(()) => {
                    boxes::settle(&mut device, known);
                    Lowered::Ready(Box::new(device.kernel))
                }
                Err(message) => {
                    let error = Diagnostic::at(device.kernel.span, message);
                    Lowered::Rejected { name: device.kernel.name, errors: vec![error] }
                }
            });
        }
        Ok(results)
    }

    /// A function that the lowering took to be in another file, if it may be in this one after all.
    /// It could then reach the kernel's memory.
    fn lost_body<'d>(&self, device: &'d Device) -> Option<&'d str> {
        let is_all_read =
            self.losses.declarations().is_empty() && self.losses.missing_headers().is_empty();
        device.kernel.assumptions.iter().find_map(|assumption| match assumption {
            Assumption::FunctionIsHarmless(name) if !is_all_read => Some(name.as_str()),
            _ => None,
        })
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

    /// There is at least one. A launch that was not read is taken to share no buffer, unless one has
    /// escaped twice.
    fn variants(&self, entry: &Entry<'_, 't>, name: &str) -> Vec<Variant<'_, 't>> {
        let mut is_partial = self.losses.may_hide_launch(names::unqualified(name));
        let mut launches = Vec::new();
        if let Some(host) = &self.host {
            is_partial |= host.launches.coverage(entry.function.name) == Coverage::Partial;
            launches = host.launches.of(entry.function.name);
        }
        let given = match entry.cluster {
            ClusterAttribute::Shape(shape) => Some(shape),
            _ => self.unit.input.launch.cluster,
        };
        let are_clusters_read = given.is_none()
            && !is_partial
            && !OTHER_CLUSTER_WORDS.iter().any(|word| self.unit.mentions(word))
            && launches.iter().all(|launch| match launch.cluster() {
                Some([1, 1, 1]) => entry.cluster == ClusterAttribute::Absent,
                other => other.is_some(),
            });
        let is_given = self.unit.input.launch.is_complete();
        let others = if is_given || (launches.is_empty() && !is_partial) {
            OtherLaunches::Any
        } else if is_partial {
            OtherLaunches::Unread
        } else {
            OtherLaunches::None
        };
        let mut groups = IndexMap::<_, Vec<Launch>>::new();
        let mut clusters = IndexSet::new();
        for launch in launches {
            let body = self.device.module.body(entry.function);
            let same_buffer = body.map(|body| launch.same_buffer(body)).unwrap_or_default();
            let cluster = if are_clusters_read { launch.cluster() } else { given };
            groups.entry((same_buffer, cluster)).or_default().push(launch);
            clusters.insert(cluster);
        }
        if others != OtherLaunches::None {
            clusters.extend(clusters.is_empty().then_some(given));
            for cluster in clusters {
                groups.entry((Vec::new(), cluster)).or_default();
            }
        }
        let mut variants = Vec::new();
        for ((same_buffer, cluster), mut launches) in groups {
            let is_general = same_buffer.is_empty();
            let others = if is_general { others } else { OtherLaunches::None };
            let replaced =
                if is_general && is_given { std::mem::take(&mut launches) } else { Vec::new() };
            variants.push(Variant { same_buffer, cluster, launches, replaced, others, is_partial });
        }
        if others == OtherLaunches::Unread
            && self.host.as_ref().is_some_and(|host| host.launches.unread_code_may_share())
            && let Some(body) = self.device.module.body(entry.function)
            && let [earlier, rest @ ..] = &lower::pointer_arguments(body)[..]
            && !rest.is_empty()
        {
            let distance = Distance::MultipleOf(1);
            let pair = |&later| SameBuffer { earlier: *earlier, later, distance };
            let same_buffer = rest.iter().map(pair).collect();
            variants.push(Variant {
                same_buffer,
                cluster: given,
                launches: Vec::new(),
                replaced: Vec::new(),
                others,
                is_partial,
            });
        }
        variants
    }

    /// A variant's launches, with the user's sizes in place of the host's.
    fn host_launches(
        &self,
        device: &mut Device,
        entry: &Entry,
        variant: &Variant,
    ) -> Vec<HostLaunch> {
        let Some(host) = &self.host else { return Vec::new() };
        let given = &self.unit.input.launch;
        let declared = declared(device, entry);
        let given_sizes = launch::given_sizes(&mut device.kernel, given);
        let from_user =
            launch::from_options(&mut device.kernel, &declared, given, OtherSizes::FromHost);
        let mut launches = Vec::new();
        for launch in &variant.launches {
            let mut cases = launch.cases(device, entry, &given_sizes);
            cases.retain(|case| !case.iter().any(|&it| device.kernel.terms.is(it, 0)));
            for case in &mut cases {
                case.extend(&from_user);
            }
            let place = launch.calls().iter().find_map(|call| host.locator.span(call));
            launches.push(HostLaunch { place, cases });
        }
        launches
    }

    /// The kernel runs with one of the host's launches, or with one of the others that the variant
    /// allows.
    fn constrain_launch(&self, device: &mut Device, entry: &Entry, variant: &Variant) {
        let given = &self.unit.input.launch;
        let launches = self.host_launches(device, entry, variant);
        let mut cases: Vec<_> = launches.iter().flat_map(|it| it.cases.clone()).collect();
        let seen = launches.iter().zip(&variant.launches).filter(|(_, it)| !it.is_supposed());
        let seen: Vec<_> = seen.flat_map(|(it, _)| it.cases.clone()).collect();
        let is_all_seen = cases.iter().all(|case| seen.contains(case));
        if !seen.is_empty() && (!is_all_seen || variant.others == OtherLaunches::Unread) {
            device.kernel.read_launches = Some(launch::one_of(&mut device.kernel, seen));
        }
        let declared = declared(device, entry);
        let origin = match variant.others {
            OtherLaunches::None if !cases.is_empty() => {
                let places = launches.iter().filter_map(|it| it.place).collect();
                device.kernel.assumptions.push(Assumption::OnlyLaunches(places));
                device.kernel.assumptions.push(Assumption::HostLaunchIsBounded);
                if cases.len() > 1 {
                    launch::require_hardware_limits(&mut device.kernel, &declared);
                }
                if is_all_seen { LaunchOrigin::Host } else { LaunchOrigin::Unread }
            }
            OtherLaunches::Unread => {
                cases.push(launch::from_options(
                    &mut device.kernel,
                    &declared,
                    given,
                    OtherSizes::Open,
                ));
                if !variant.same_buffer.is_empty() {
                    device.kernel.unread.push(Unread::SharedBuffer);
                }
                device.kernel.notes.push(wording::UNREAD_LAUNCH.to_owned());
                LaunchOrigin::Unread
            }
            OtherLaunches::None | OtherLaunches::Any => {
                cases.push(launch::from_options(
                    &mut device.kernel,
                    &declared,
                    given,
                    OtherSizes::Flat,
                ));
                let is_dead = |it: &Host| it.launches.is_launched_by_dead_code(entry.function.name);
                if !given.is_complete()
                    && !instances::are_named(self.unit.input, &device.kernel.name)
                    && self.host.as_ref().is_some_and(is_dead)
                {
                    device.kernel.unread.push(Unread::DeadLaunch);
                }
                LaunchOrigin::Hardware
            }
        };
        let has_group_size = given.local_size.is_some() || entry.required_size.is_some();
        let kernel = &mut device.kernel;
        kernel.launch =
            if has_group_size && given.has_count() { LaunchOrigin::User } else { origin };
        if !launches.is_empty() && self.losses.may_change_launch(names::unqualified(&kernel.name)) {
            (kernel.launch, kernel.read_launches) = (LaunchOrigin::Unread, None);
        }
        if kernel.launch == LaunchOrigin::Hardware {
            let places = launch_assertions::assume(kernel);
            if !places.is_empty() {
                kernel.assumptions.push(Assumption::LaunchAssertions(places));
            }
        }
        let preconditions = launch::one_of(kernel, cases);
        kernel.preconditions.extend(preconditions);
        kernel.host_launches = launches.into_iter().filter(|it| !it.cases.is_empty()).collect();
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
                fix_arguments(device, values)?;
            }
        }
        let floats = self.float_arguments(device, entry);
        let pointer_bits = input.pointer_bits.unwrap_or(64);
        let kernel = &mut device.kernel;
        for text in &input.requires {
            launch::require_text(kernel, text, &floats, pointer_bits)?;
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
pub(super) fn reached<'t>(module: &Module<'t>, function: &Function<'t>) -> IndexSet<&'t str> {
    let (mut found, mut next) = (IndexSet::from([function.name]), 0);
    while let Some(&name) = found.get_index(next) {
        found.extend(module.aliasee(name));
        found.extend(module.function(name).into_iter().flat_map(Function::mentions));
        next += 1;
    }
    found
}
