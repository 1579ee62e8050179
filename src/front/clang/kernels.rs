//! Gives each kernel of a compiled unit its IR and its preconditions, or the reason why it has
//! none.

use std::cell::RefCell;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use super::compile::Unit;
use super::outline::Outline;
use super::repair::GAP;
use crate::base::deadline::Deadline;
use crate::base::source::{Diagnostic, FileId, Span};
use crate::base::text::listed;
use crate::front::llvm::host::{Launch, Launches};
use crate::front::llvm::lower::{self, Device, Entry, Request, SameBuffer};
use crate::front::llvm::parse::{Function, Location, Module, NodeId, Operation, Type, base_name};
use crate::front::llvm::{launch, names};
use crate::front::{Failure, Lowered};
use crate::ir::passes::launch_assertions;
use crate::ir::{Assumption, Kernel, LaunchOrigin};

/// What the prelude's model of a function takes on trust.
const MODEL_ASSUMPTIONS: &[(&str, Assumption)] = &[
    ("__mul24", Assumption::CudaMul24Fits),
    ("__umul24", Assumption::CudaMul24Fits),
    ("__rf_surface", Assumption::SurfacesAreDisjoint),
];

/// The most errors that a rejected kernel shows.
const MAX_ERRORS: usize = 20;

/// Turns a module's positions into spans.
pub(super) struct Locator<'a, 't> {
    unit: &'a Unit<'a>,
    pub module: &'a Module<'t>,
    files: RefCell<FxHashMap<NodeId, Option<FileId>>>,
}

/// The launches in host code, with the module that their positions belong to.
pub(super) struct Host<'a, 't> {
    pub launches: Launches<'t>,
    pub locator: Locator<'a, 't>,
}

pub(super) struct Reader<'a, 't> {
    pub device: Locator<'a, 't>,
    pub host: Option<Host<'a, 't>>,
    /// There would be a host, had there been more time.
    pub host_is_late: bool,
    pub deadline: &'a Deadline,
}

impl<'a, 't> Locator<'a, 't> {
    pub fn new(unit: &'a Unit<'a>, module: &'a Module<'t>) -> Self {
        Locator { unit, module, files: RefCell::default() }
    }

    fn span(&self, location: &Location) -> Option<Span> {
        let find = || {
            self.module
                .file(location.file)
                .and_then(|(name, folder)| self.unit.files.find(&folder.join(name)))
        };
        let file = (*self.files.borrow_mut().entry(location.file).or_insert_with(find))?;
        self.unit.span_in(file, location.line, location.column)
    }

    /// A function's name where it is defined.
    pub fn definition(&self, function: &Function, name: &str) -> Span {
        let files = &self.unit.files;
        let location = function.attachment("dbg").and_then(|id| self.module.location(id));
        let Some(line) =
            location.and_then(|location| self.span(&Location { column: 1, ..location }))
        else {
            return files.span_at(files.main(), 0);
        };
        let text = files.text(line.file)[line.start as usize..].lines().next().unwrap_or("");
        let token =
            super::tokens::tokens(text).find(|token| token.text == names::unqualified(name));
        files.span_at(line.file, line.start as usize + token.map_or(0, |token| token.start))
    }
}

/// The verdict on a kernel that does not compile. With a header missing, it may well be valid.
pub(super) fn refused(unit: &Unit, name: String, mut errors: Vec<Diagnostic>) -> Lowered {
    let is_unknown_name = |error: &Diagnostic| {
        [
            "unknown type",
            "undeclared",
            "no member",
            "no template",
            "no type named",
            "undefined template",
        ]
        .iter()
        .any(|phrase| error.message.contains(phrase))
    };
    let lack = match [&unit.missing_headers, &unit.repairs.lost_headers]
        .map(|all| listed(all.iter().cloned()))
    {
        [missing, _] if !missing.is_empty() => {
            Some(format!("was not found ({missing}); give its folder with -I"))
        }
        [_, lost] => (!lost.is_empty()).then(|| format!("racefree cannot compile ({lost})")),
    };
    if let Some(error) = errors.iter().find(|error| is_unknown_name(error))
        && let Some((&(span, _), lack)) = error.labels.first().zip(lack)
    {
        let reason = format!("{}: the kernel may need a header that {lack}", error.message);
        return Lowered::Unsupported { name, span, reason };
    }
    errors.truncate(MAX_ERRORS);
    Lowered::Rejected { name, errors }
}

/// The kernels that have a body in the text but no code, as a template has if nothing instantiates
/// it.
pub(super) fn without_code(unit: &Unit, with_code: &[Span]) -> Vec<(String, Span)> {
    let (mut outlines, mut found) = (FxHashMap::default(), Vec::new());
    for mark in &unit.kernel_marks {
        let outline =
            outlines.entry(mark.file).or_insert_with(|| Outline::new(unit.files.text(mark.file)));
        let Some(token) = outline.token_at(mark.start as usize) else { continue };
        let Some(declaration) = outline.declaration_at(token) else { continue };
        let is_macro =
            outline.text(token + 1) == "(" && unit.repairs.defines_template(outline.text(token));
        let bytes = outline.bytes(&declaration.range);
        let has_code = with_code
            .iter()
            .any(|span| span.file == mark.file && bytes.contains(&(span.start as usize)));
        if (declaration.body.is_some() || is_macro) && !has_code {
            let name = outline.tokens[outline.name(&declaration).unwrap_or(token)];
            found.push((name.text.to_owned(), unit.files.span_at(mark.file, name.start)));
        }
    }
    found.dedup();
    found
}

/// The verdict on a kernel with no code.
pub(super) fn uninstantiated(unit: &Unit, name: String, span: Span) -> Lowered {
    let lost_use = unit
        .repairs
        .gaps
        .iter()
        .find(|gap| gap.words.contains(&name))
        .and_then(|gap| gap.errors.first());
    let reason = match lost_use {
        Some(error) => {
            format!("the code that instantiates this template does not compile: {}", error.message)
        }
        None => {
            "nothing instantiates this template: launch it, or instantiate it explicitly".to_owned()
        }
    };
    Lowered::Unsupported { name, span, reason }
}

impl<'t> Reader<'_, 't> {
    /// One result for each way in which the kernel's launches pass a buffer twice.
    pub fn read(
        &self,
        entry: &Entry<'_, 't>,
        name: &str,
        span: Span,
    ) -> Result<Vec<Lowered>, Failure> {
        let (unit, module) = (self.device.unit, self.device.module);
        let reached = reached(module, entry.function);
        let errors = self.errors_in(&reached);
        if !errors.is_empty() {
            return Ok(vec![refused(unit, name.to_owned(), errors)]);
        }
        let (launches, complete) = self
            .host
            .as_ref()
            .map(|host| host.launches.of(entry.function.name))
            .unwrap_or_default();
        let mut groups: IndexMap<Vec<SameBuffer>, Vec<Launch>> = IndexMap::new();
        for launch in launches {
            let same_buffer = module.body(entry.function).map(|body| launch.same_buffer(body));
            groups.entry(same_buffer.unwrap_or_default()).or_default().push(launch);
        }
        if !complete || groups.is_empty() {
            groups.entry(Vec::new()).or_default();
        }
        let mut results = Vec::new();
        for (same_buffer, launches) in &groups {
            let locate = |location: &Location| self.device.span(location);
            let (language, input, deadline) = (unit.language, unit.input, self.deadline);
            let request = Request {
                name: name.to_owned(),
                span,
                language,
                input,
                same_buffer,
                locate: &locate,
                deadline,
            };
            results.push(match lower::lower(module, entry.function, &request) {
                Ok(mut device) => {
                    crate::ir::passes::thread_copies::resolve(&mut device.kernel);
                    self.constrain_launch(
                        &mut device,
                        entry,
                        launches,
                        complete || !same_buffer.is_empty(),
                    );
                    self.disclose(&mut device.kernel, &reached);
                    self.constrain_arguments(device, entry)
                }
                Err(lower::Error::Unsupported(reason)) => {
                    Lowered::Unsupported { name: request.name, span, reason }
                }
                Err(lower::Error::TimedOut) => return Err(Failure::TimedOut),
            });
        }
        Ok(results)
    }

    /// The errors of the lost code that these functions held.
    fn errors_in(&self, functions: &IndexSet<&'t str>) -> Vec<Diagnostic> {
        let (repairs, module) = (&self.device.unit.repairs, self.device.module);
        let bodies = functions
            .iter()
            .filter(|_| functions.contains(GAP))
            .filter_map(|name| module.body(module.function(name)?));
        let mut errors = Vec::new();
        for instruction in
            bodies.flat_map(|body| body.blocks.iter()).flat_map(|(_, block)| &block.instructions)
        {
            if let Operation::Call(call) = &instruction.operation {
                let new = repairs
                    .gap(call)
                    .into_iter()
                    .flat_map(|gap| &gap.errors)
                    .filter(|error| !errors.contains(*error));
                errors.extend(new.cloned().collect::<Vec<_>>());
            }
        }
        errors
    }

    fn constrain_launch(
        &self,
        device: &mut Device,
        entry: &Entry,
        launches: &[Launch],
        complete: bool,
    ) {
        let (unit, given) = (self.device.unit, &self.device.unit.input.launch);
        let mut cases: Vec<_> =
            launches.iter().flat_map(|launch| launch.cases(device, entry)).collect();
        cases.retain(|case| !case.iter().any(|&condition| device.kernel.terms.is(condition, 0)));
        let is_known = complete && !cases.is_empty();
        if let Some(host) = self.host.as_ref().filter(|_| is_known) {
            let place =
                |launch: &Launch| launch.calls().iter().find_map(|call| host.locator.span(call));
            let places = launches.iter().filter_map(place).collect();
            device
                .kernel
                .assumptions
                .extend([Assumption::OnlyLaunches(places), Assumption::HostLaunchIsBounded]);
        } else {
            cases.push(launch::from_options(device, entry, given));
        }
        device.kernel.launch = match (given.is_given(), is_known) {
            (true, _) => LaunchOrigin::User,
            (false, true) => LaunchOrigin::Host,
            (false, false) if self.host_is_late => LaunchOrigin::Unread,
            (false, false) => LaunchOrigin::Hardware,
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
        if self.host.is_none() && unit.has_launches_to_read() {
            device
                .kernel
                .notes
                .push("the host code could not be read, so its launches were not used".to_owned());
        }
    }

    fn constrain_arguments(&self, mut device: Device, entry: &Entry<'_, 't>) -> Lowered {
        let parameters =
            self.device.module.body(entry.function).into_iter().flat_map(|body| &body.parameters);
        let floats = parameters
            .zip(&device.arguments)
            .filter(|(it, _)| matches!(it.ty.lane(), Type::Float(_)));
        let floats: Vec<_> =
            floats.flat_map(|(_, argument)| argument.scalars()).map(|scalar| scalar.1).collect();
        let input = self.device.unit.input;
        let (name, span) = (device.kernel.name.clone(), device.kernel.span);
        let mut fixed =
            input.kernel_args.iter().filter(|(wanted, _)| names::matches(wanted, &name));
        let bits = input.pointer_bits.unwrap_or(64);
        let outcome = fixed
            .try_for_each(|(_, values)| launch::fix_arguments(&mut device, values))
            .and_then(|()| {
                input.requires.iter().try_for_each(|text| {
                    launch::require_text(&mut device.kernel, text, &floats, bits)
                })
            });
        match outcome {
            Ok(()) => Lowered::Ready(Box::new(device.kernel)),
            Err(message) => Lowered::Rejected { name, errors: vec![Diagnostic::at(span, message)] },
        }
    }

    /// Lists what the prelude and the repairs take on trust.
    fn disclose(&self, kernel: &mut Kernel, reached: &IndexSet<&str>) {
        let unit = self.device.unit;
        let uses = |model: &str| reached.iter().any(|name| base_name(name).0 == model);
        let models = MODEL_ASSUMPTIONS.iter().filter(|(function, _)| uses(function));
        kernel.assumptions.extend(models.map(|(_, assumption)| assumption.clone()));
        if !unit.missing_headers.is_empty() {
            kernel
                .assumptions
                .push(Assumption::MissingHeaders(unit.missing_headers.iter().cloned().collect()));
        }
        if !unit.repairs.lost_declarations.is_empty() {
            kernel
                .assumptions
                .push(Assumption::LostDeclarations(unit.repairs.lost_declarations.to_vec()));
        }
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
