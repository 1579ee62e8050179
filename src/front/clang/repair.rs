//! Takes out the code that clang refuses, so that the kernels that do not depend on it can still be
//! checked.
//!
//! Executable code gives way to a call of [`GAP`]. A kernel that can reach such a call is rejected,
//! and the reader of host code takes it to change whatever the lost text named. A declaration is
//! blanked, which makes errors of its uses in turn.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use super::dialect;
use super::edits::Edits;
use super::files::Files;
use super::outline::{Declaration, Outline, Piece};
use super::tokens::{tokens, words};
use crate::base::source::{Diagnostic, FileId, Span};
use crate::front::llvm::Language;
use crate::front::llvm::parse::Call;

/// The function that stands for lost code. Its argument is an index into [`Repairs::gaps`].
pub(crate) const GAP: &str = "__racefree_gap";

/// The prelude's type for a host value whose own type is unknown.
const ANY_TYPE: &str = "__racefree_any";

#[derive(Clone, Debug)]
pub(crate) struct Gap {
    pub errors: Vec<Diagnostic>,
    /// Every word of the lost code, and of the macros that it used.
    pub words: FxHashSet<String>,
}

impl Gap {
    /// Whether the lost code may have left the statement that it was.
    pub fn may_jump(&self) -> bool {
        ["return", "break", "continue", "goto"].iter().any(|&word| self.words.contains(word))
    }

    /// Whether it may name the variable that clang calls so, with a suffix such as `.addr` or `12`.
    pub fn may_name(&self, slot: &str) -> bool {
        let name = slot.split('.').next().unwrap_or(slot);
        let shortest = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
        shortest == 0
            || name == "this"
            || (shortest..=name.len()).any(|end| self.words.contains(&name[..end]))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Repairs {
    language: Language,
    macros: Vec<(String, Vec<String>)>,
    /// The keywords that mark kernels and device code, and the macros that hold one.
    kernel_words: FxHashSet<String>,
    device_words: FxHashSet<String>,
    pub(super) edits: FxHashMap<FileId, Edits>,
    pub gaps: Vec<Gap>,
    /// Kernels that were blanked whole.
    pub lost_kernels: Vec<(String, Span, Vec<Diagnostic>)>,
    /// Blanked declarations that device code might have preferred to one that is left, such as an
    /// overload.
    pub lost_declarations: Vec<Span>,
    /// The headers whose `#include` was blanked.
    pub lost_headers: IndexSet<String>,
    /// Every word of all that was cut.
    pub lost_words: FxHashSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Cut {
    Body,
    Statement,
    Condition,
    LoopHead,
    Type,
    HostDeclaration,
    Declaration,
    Kernel(String),
    Directive,
}

/// Each macro's name, and the words of its definition.
fn macros(files: &Files) -> Vec<(String, Vec<String>)> {
    let mut found = Vec::new();
    for file in files.ids() {
        for (_, definition) in
            tokens(files.text(file)).filter_map(|t| t.directive()).filter(|d| d.0 == "define")
        {
            let mut words = words(definition).map(str::to_owned);
            found.extend(words.next().map(|name| (name, words.collect())));
        }
    }
    found
}

fn with_macros(keywords: &[&str], macros: &[(String, Vec<String>)]) -> FxHashSet<String> {
    let mut found: FxHashSet<String> = keywords.iter().map(|&word| word.to_owned()).collect();
    loop {
        let before = found.len();
        for (name, words) in macros {
            if words.iter().any(|word| found.contains(word)) {
                found.insert(name.clone());
            }
        }
        if found.len() == before {
            return found;
        }
    }
}

impl Repairs {
    pub(super) fn new(language: Language, files: &Files) -> Self {
        let macros = macros(files);
        let kernel: &[&str] =
            if language == Language::Cuda { &["__global__"] } else { &["__kernel", "kernel"] };
        Repairs {
            language,
            kernel_words: with_macros(kernel, &macros),
            device_words: with_macros(&["__global__", "__device__", "__constant__"], &macros),
            macros,
            edits: FxHashMap::default(),
            gaps: Vec::new(),
            lost_kernels: Vec::new(),
            lost_declarations: Vec::new(),
            lost_headers: IndexSet::new(),
            lost_words: FxHashSet::default(),
        }
    }

    /// The gap that a call stands for, if it stands for one.
    pub fn gap(&self, call: &Call) -> Option<&Gap> {
        let number =
            call.arguments.first().filter(|_| call.callee.global() == Some(GAP))?.integer()?;
        self.gaps.get(usize::try_from(number).ok()?)
    }

    pub fn defines_template(&self, name: &str) -> bool {
        self.macros
            .iter()
            .any(|(own, words)| own == name && words.iter().any(|word| word == "template"))
    }

    fn expanded_words(&self, text: &str) -> FxHashSet<String> {
        let (mut found, mut pending) = (FxHashSet::default(), words(text).collect::<Vec<_>>());
        while let Some(word) = pending.pop() {
            if found.insert(word.to_owned()) {
                let definitions = self.macros.iter().filter(|(name, _)| name == word);
                pending.extend(definitions.flat_map(|(_, words)| words).map(String::as_str));
            }
        }
        found
    }

    /// Cuts out the code at the first label of each error. False if nothing more can be cut.
    pub(super) fn cut(&mut self, files: &Files, errors: &[Diagnostic]) -> bool {
        let (mut outlines, mut mended) = (FxHashMap::default(), false);
        let mut cuts: IndexMap<(FileId, Range<usize>, Cut), Vec<Diagnostic>> = IndexMap::new();
        for error in errors {
            let Some(&(span, _)) = error.labels.first() else { continue };
            let text = files.text(span.file);
            let outline = outlines.entry(span.file).or_insert_with(|| Outline::new(text));
            if dialect::translate(
                &error.message,
                text,
                span.start as usize,
                self.edits.entry(span.file).or_default(),
            ) {
                mended = true;
                continue;
            }
            let is_new = |range: &Range<usize>| {
                !self.edits.get(&span.file).is_some_and(|edits| edits.covers(range))
            };
            let choices = self.choices(text, outline, span.start as usize, &error.message);
            if let Some((range, cut)) = choices.into_iter().find(|(range, _)| is_new(range)) {
                cuts.entry((span.file, range, cut)).or_default().push(error.clone());
            }
        }
        let progress = mended || !cuts.is_empty();
        // A cut overrides those that it holds.
        cuts.sort_by_key(|(_, range, _), _| range.len());
        for ((file, range, cut), errors) in cuts {
            self.apply(
                files,
                Span { file, start: range.start as u32, end: range.end as u32 },
                cut,
                errors,
            );
        }
        progress
    }

    /// The cuts that would remove an error, smallest first, as ranges of bytes.
    fn choices(
        &self,
        text: &str,
        outline: &Outline,
        offset: usize,
        message: &str,
    ) -> Vec<(Range<usize>, Cut)> {
        let cuda = self.language == Language::Cuda;
        let between_tokens =
            outline.token_at(offset).is_none_or(|token| outline.tokens[token].end() < offset);
        let holder =
            between_tokens.then(|| tokens(text).find(|token| offset <= token.end())).flatten();
        if let Some((directive, (name, _))) =
            holder.and_then(|token| Some((token, token.directive()?)))
        {
            return if cuda && name == "include" {
                vec![(directive.range(), Cut::Directive)]
            } else {
                Vec::new()
            };
        }
        let Some(target) = outline.token_at(offset) else { return Vec::new() };
        let Some(declaration) = outline.declaration_at(target) else { return Vec::new() };
        let head = declaration.range.start..declaration.body.unwrap_or(declaration.range.end);
        let on_device = !cuda || outline.words(head).any(|word| self.device_words.contains(word));
        let body = declaration.body.filter(|&brace| brace <= target);
        let mut choices = Vec::new();
        if !on_device {
            choices.extend(host_choices(outline, &declaration, target, message));
        }
        choices.extend(body.map(|brace| (brace..declaration.range.end, Cut::Body)));
        if cuda
            || (declaration.body.is_some() && self.holds_kernel(outline, declaration.range.clone()))
        {
            choices.push(self.whole(outline, &declaration, on_device));
        }
        // A kernel is never lost in silence, as it would be inside a function that lacks its
        // closing brace.
        let keeps_kernels = |(range, cut): &(Range<usize>, Cut)| {
            matches!(cut, Cut::Kernel(_) | Cut::HostDeclaration)
                || !self.holds_kernel(outline, range.clone())
        };
        choices
            .into_iter()
            .filter(keeps_kernels)
            .map(|(range, cut)| (outline.bytes(&range), cut))
            .collect()
    }

    fn holds_kernel(&self, outline: &Outline, range: Range<usize>) -> bool {
        outline.words(range).any(|word| self.kernel_words.contains(word))
    }

    /// Blanks a declaration, or its class if that would otherwise change its layout or its special
    /// members.
    fn whole(
        &self,
        outline: &Outline,
        declaration: &Declaration,
        on_device: bool,
    ) -> (Range<usize>, Cut) {
        let is_function = declaration.parameters.is_some();
        let class = declaration.class.clone().filter(|_| on_device || !is_function);
        let range = class.unwrap_or(declaration.range.clone());
        let name = outline.text(outline.name(declaration).unwrap_or(range.start));
        let is_prototype =
            is_function && !outline.tokens[range.clone()].iter().any(|token| token.text == "{");
        let cut = match self.holds_kernel(outline, range.clone()) {
            true if is_prototype && !self.kernel_words.contains(name) => Cut::HostDeclaration,
            true => Cut::Kernel(name.to_owned()),
            false if on_device || outline.text(range.start) == "template" => Cut::Declaration,
            false => Cut::HostDeclaration,
        };
        (range, cut)
    }

    fn apply(&mut self, files: &Files, span: Span, cut: Cut, errors: Vec<Diagnostic>) {
        let mut words = self.expanded_words(files.sources.text(span));
        self.lost_words.extend(words.iter().cloned());
        words.extend((cut == Cut::Body).then(|| "return".to_owned()));
        let call = format!("{GAP}({})", self.gaps.len());
        let replacement = match &cut {
            Cut::Body => format!("{{{call};}}"),
            // Later uses of a lost variable must fail too, not find an outer one of its name.
            Cut::Statement if let Some(name) = declared_variable(files.sources.text(span)) => {
                format!("{call};typedef void {name};")
            }
            Cut::Statement => format!("{call};"),
            Cut::Condition => call,
            Cut::LoopHead => format!("while({call})"),
            Cut::Type => ANY_TYPE.to_owned(),
            Cut::HostDeclaration | Cut::Declaration | Cut::Kernel(_) | Cut::Directive => {
                String::new()
            }
        };
        self.edits
            .entry(span.file)
            .or_default()
            .replace(span.start as usize..span.end as usize, replacement);
        if cut == Cut::Directive {
            self.lost_headers
                .extend(files.sources.text(span).split(['<', '>', '"']).nth(1).map(str::to_owned));
        }
        match cut {
            Cut::Body | Cut::Statement | Cut::Condition | Cut::LoopHead => {
                self.gaps.push(Gap { errors, words })
            }
            Cut::Kernel(name) => self.lost_kernels.push((name, span, errors)),
            Cut::Declaration | Cut::Directive => self.lost_declarations.push(span),
            Cut::Type | Cut::HostDeclaration => {}
        }
    }
}

/// The variable of a statement such as `const int n = ...;`.
fn declared_variable(statement: &str) -> Option<&str> {
    let (head, _) = statement.split_once('=')?;
    let is_plain = head.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c.is_whitespace());
    let words: Vec<&str> = head.split_whitespace().collect();
    let [first, .., name] = words[..] else { return None };
    (is_plain && !matches!(first, "return" | "else" | "do" | "throw" | "using" | "namespace"))
        .then_some(name)
}

/// The cuts that keep the rest of a host function, and so the launches and the instantiations in
/// it.
fn host_choices(
    outline: &Outline,
    declaration: &Declaration,
    target: usize,
    message: &str,
) -> Vec<(Range<usize>, Cut)> {
    let mut choices = Vec::new();
    let names_type = |word| {
        matches!(word, "typedef" | "using" | "struct" | "class" | "union" | "enum" | "constexpr")
    };
    let head = declaration.range.start..declaration.body.unwrap_or(declaration.range.end);
    let shapes_types = declaration.class.is_some() || outline.words(head).any(names_type);
    if message == format!("unknown type name '{}'", outline.text(target)) && !shapes_types {
        choices.push((target..target + 1, Cut::Type));
    }
    choices
        .extend(outline.parameter_at(declaration, target).map(|parameter| (parameter, Cut::Type)));
    choices.extend(declaration.body.and_then(|brace| outline.piece_at(brace, target)).map(
        |piece| match piece {
            Piece::Statement(range) => (range, Cut::Statement),
            Piece::Condition(range) => (range, Cut::Condition),
            Piece::LoopHead(range) => (range, Cut::LoopHead),
        },
    ));
    choices
}
