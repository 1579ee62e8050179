//! Chooses the piece of text to cut for an error, and what takes its place.
//!
//! Device code loses a function's whole body at once, since a kernel that reaches any gap is not
//! checked. Host code loses as little as it can, because the rest of the function may launch or
//! instantiate a kernel. If an error survives a cut, the next larger one is tried.

use std::ops::Range;

use super::declared::{declarators, declarators_of_macro, is_plainly_host};
use super::jumps::Jumps;
use super::losses::{Lost, Part};
use super::macros::Macros;
use super::outline::{Declaration, Outline, is_in_capitals};
use crate::base::source::{FileId, Span};
use crate::front::c_tokens::{Token, tokens};
use crate::front::clang::invoke::ErrorKind;
use crate::front::llvm::Language;
use crate::front::llvm::gaps::GAP;

/// The prelude's type for a host value whose own type is unknown.
pub(super) const ANY_TYPE: &str = "__racefree_any";

/// The prelude's type whose destructor is unknown code.
const LATER_TYPE: &str = "__racefree_later";

/// A declaration with one of these may decide a layout or a constant, so its types must stay.
const SHAPES_TYPES: [&str; 7] =
    ["typedef", "using", "struct", "class", "union", "enum", "constexpr"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Cut {
    pub span: Span,
    kind: Kind,
}

/// See [`Lost`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Code(Part),
    HostType,
    HostDeclaration,
    Declaration,
    /// The use of a missing macro, with no `;` between it and the next declaration.
    StrayMacro,
    Kernel {
        name: String,
    },
    PossibleKernel {
        name: String,
    },
    Include,
}

impl Cut {
    fn new(file: FileId, bytes: Range<usize>, kind: Kind) -> Cut {
        Cut { span: Span { file, start: bytes.start as u32, end: bytes.end as u32 }, kind }
    }

    pub fn bytes(&self) -> Range<usize> {
        self.span.start as usize..self.span.end as usize
    }

    pub fn is_stray_macro(&self) -> bool {
        self.kind == Kind::StrayMacro
    }

    pub fn is_statement(&self) -> bool {
        self.kind == Kind::Code(Part::Statement)
    }

    /// `text` is what is cut, and `gap` is the number for it if it is code. It keeps `instance`.
    pub fn replacement(
        &self,
        text: &str,
        gap: usize,
        instance: Option<&str>,
        jumps: &Jumps,
        macros: &Macros,
    ) -> String {
        let call = match instance {
            Some(instance) => format!("((void)&{instance},{GAP}({gap}))"),
            None => format!("{GAP}({gap})"),
        };
        match self.kind {
            Kind::Code(Part::Body) => format!("{{{call};}}"),
            Kind::Code(Part::Statement) => {
                let names = tombstones(text, macros);
                let has_object = !names.is_empty() || is_scope_guard(text);
                let later =
                    if has_object { format!("{LATER_TYPE} __rf_o{gap};") } else { String::new() };
                jumps.statement(&call) + &names + &later
            }
            Kind::Code(Part::Condition) => format!("{}{call}", tombstones(text, macros)),
            Kind::Code(Part::LoopHead) => {
                let head = text.split_once('(').map_or("", |(_, head)| head);
                let first = head.split(';').next().unwrap_or(head);
                match tombstones(first, macros) {
                    none if none.is_empty() => format!("while({call})"),
                    names => format!("for({names}{call};)"),
                }
            }
            Kind::HostType => ANY_TYPE.to_owned(),
            Kind::HostDeclaration
            | Kind::Declaration
            | Kind::StrayMacro
            | Kind::Kernel { .. }
            | Kind::PossibleKernel { .. }
            | Kind::Include => String::new(),
        }
    }

    pub fn lost(self, text: &str, gap: usize) -> Lost {
        match self.kind {
            Kind::Code(part) => Lost::Code { part, gap },
            Kind::HostType => Lost::HostType,
            Kind::HostDeclaration => Lost::HostDeclaration,
            Kind::Declaration | Kind::StrayMacro => Lost::Declaration,
            Kind::Kernel { name } => Lost::Kernel { name },
            Kind::PossibleKernel { name } => Lost::PossibleKernel { name },
            Kind::Include => {
                Lost::Include { header: text.split(['<', '>', '"']).nth(1).map(str::to_owned) }
            }
        }
    }
}

/// Declares the variables of some lost code as types. Their later uses must fail too, and not find
/// an outer variable of the same name.
fn tombstones(code: &str, macros: &Macros) -> String {
    let outline = Outline::new(code);
    let mut names = declarators(&outline, 0..outline.tokens.len());
    names.extend(declarators_of_macro(&outline, macros));
    names.sort_unstable();
    names.dedup();
    if names.is_empty() { String::new() } else { format!("typedef void {};", names.join(",")) }
}

/// Whether a statement is the use of a macro that puts its code off until the end of the scope.
fn is_scope_guard(code: &str) -> bool {
    let name = tokens(code).next().map_or("", |token| token.text);
    let parts = ["CLEANUP", "DEFER", "FINALLY", "GUARD", "SCOPE"];
    name == "defer" || (is_in_capitals(name) && parts.iter().any(|part| name.contains(part)))
}

/// Finds the cuts in one file.
pub(super) struct Cutter<'a> {
    pub language: Language,
    pub macros: &'a Macros,
    pub file: FileId,
    pub outline: &'a Outline<'a>,
}

/// A cut, as a range of tokens.
struct Choice {
    range: Range<usize>,
    kind: Kind,
}

impl Cutter<'_> {
    /// The cuts that would remove the error at a byte of the file's text, smallest first.
    pub fn choices(&self, text: &str, offset: usize, error: &ErrorKind) -> Vec<Cut> {
        let (outline, is_cuda) = (self.outline, self.language == Language::Cuda);
        if let Some(token) = self.hidden_token_at(text, offset)
            && let Some(directive) = token.directive()
        {
            let may_go = is_cuda && directive.name == "include";
            return Vec::from_iter(
                may_go.then(|| Cut::new(self.file, token.range(), Kind::Include)),
            );
        }
        let Some(target) = outline.token_at(offset) else { return Vec::new() };
        let Some(declaration) = outline.declaration_at(target) else { return Vec::new() };

        let mut choices = Vec::new();
        if !self.is_on_device(&declaration) {
            choices = self.host_choices(&declaration, target, error);
        }
        if is_cuda
            && self.is_on_device(&declaration)
            && let Some(range) = self.stray_macro(text, &declaration)
            && target <= range.end
            && *error != ErrorKind::Exposed
        {
            choices.push(Choice { range, kind: Kind::StrayMacro });
        }
        if let Some(brace) = declaration.body.filter(|&brace| brace <= target) {
            choices
                .push(Choice { range: brace..declaration.range.end, kind: Kind::Code(Part::Body) });
        }
        if let Some(colon) = self.initialisers(&declaration).filter(|&colon| colon <= target) {
            let range = colon..declaration.range.end;
            choices.push(Choice { range, kind: Kind::Code(Part::Body) });
        }
        if is_cuda
            || (declaration.body.is_some() && self.holds_kernel(&declaration.range))
            || (error.is_undeclared_name() && self.is_plain_helper(&declaration))
        {
            choices.push(self.whole(&declaration));
        }
        // A kernel is never lost in silence, as it would be inside a function that lacks its
        // closing brace.
        choices.retain(|choice| {
            matches!(choice.kind, Kind::Kernel { .. } | Kind::HostDeclaration)
                || !self.holds_kernel(&choice.range)
        });
        choices
            .into_iter()
            .map(|it| Cut::new(self.file, outline.bytes(&it.range), it.kind))
            .collect()
    }

    /// Whether a declaration in OpenCL C is no kernel, whatever its missing names stand for. A macro
    /// may make one, as in `KERNEL void f()` and `MAKE_KERNEL(float)`.
    fn is_plain_helper(&self, declaration: &Declaration) -> bool {
        let (outline, range) = (self.outline, &declaration.range);
        let is_known = |word: &str| {
            matches!(word, "static" | "inline" | "void") || self.macros.is_defined(word)
        };
        let returns_value = |at: usize| outline.text(at) == "return" && outline.text(at + 1) != ";";
        let may_be_macro = matches!(outline.text(range.start + 1), "(" | "{" | ";")
            && !matches!(outline.text(range.start), "enum" | "__attribute__");
        let is_no_kernel = |name| {
            outline.words(range.start..name).all(is_known) || range.clone().any(returns_value)
        };
        !may_be_macro
            && !self.holds_kernel(range)
            && (declaration.body.is_none() || outline.name(declaration).is_some_and(is_no_kernel))
    }

    /// The colon before a constructor's initialisers.
    fn initialisers(&self, function: &Declaration) -> Option<usize> {
        let (outline, after) = (self.outline, self.outline.after(function.parameters?));
        let colon = after + usize::from(outline.text(after) == "noexcept");
        (colon < function.body? && outline.text(colon) == ":").then_some(colon)
    }

    /// Whether a member is a function of the host that only a mention of its name can run, so that
    /// the rest of its class means the same without it. The language runs constructors, operators
    /// and overrides unasked, and would take an implicit or an inherited one in their place.
    fn stands_alone(&self, member: &Declaration, class: &Range<usize>) -> bool {
        let outline = self.outline;
        let Some(name) = outline.name(member) else { return false };
        let text = outline.text(name);
        let is_class_key = |at: usize| matches!(outline.text(at), "struct" | "class" | "union");
        // It may have a base, or be what the member is named after.
        let is_involved = |key: usize| {
            let head = (key..class.end).take_while(|&at| !matches!(outline.text(at), "{" | ";"));
            head.map(|at| outline.text(at)).any(|word| word == ":" || word == text)
        };
        let is_implicit = |word| matches!(word, "operator" | "virtual" | "friend");
        is_plainly_host(outline, self.macros, member)
            && name > member.range.start
            && !matches!(outline.text(name - 1), ":" | "~")
            && !is_in_capitals(text)
            && !self.macros.is_defined(text)
            && !matches!(text, "begin" | "end" | "get")
            && !outline.words(member.head()).any(is_implicit)
            && !class.clone().filter(|&at| is_class_key(at)).any(is_involved)
    }

    /// Whether a member is its class's only constructor, and not the one that copies. With other
    /// parameters, it then neither hides nor exposes another.
    fn is_sole_constructor(&self, member: &Declaration, class: &Range<usize>) -> bool {
        let outline = self.outline;
        let Some(name) = outline.name(member) else { return false };
        let is_name = |at: &usize| outline.text(*at) == outline.text(name);
        let is_declared = |at: &usize| outline.text(at + 1) == "(" && outline.text(at - 1) != "~";
        let mut mentions = (class.start + 1..class.end).filter(is_name);
        mentions.next().is_some_and(|at| matches!(outline.text(at - 1), "struct" | "class"))
            && mentions.filter(is_declared).eq([name])
            && !(name + 1..outline.after(name + 1)).any(|at| is_name(&at))
    }

    /// Whether `NAME(` starts at a token, and nothing defines that macro.
    fn is_unknown_macro(&self, at: usize) -> bool {
        let name = self.outline.text(at);
        is_in_capitals(name) && self.outline.text(at + 1) == "(" && !self.macros.is_defined(name)
    }

    pub fn starts_with_unknown_macro(&self, cut: &Cut) -> bool {
        let first = self.outline.token_at(cut.bytes().start);
        matches!(cut.kind, Kind::Kernel { .. }) && first.is_some_and(|at| self.is_unknown_macro(at))
    }

    /// The missing macros that start a declaration, if they seem to make declarations of their own.
    /// One that shares a line with what follows, or takes a number first, may be an attribute.
    fn stray_macro(&self, text: &str, declaration: &Declaration) -> Option<Range<usize>> {
        let (outline, start) = (self.outline, declaration.range.start);
        let mut end = start;
        while self.is_unknown_macro(end) {
            let is_bound = outline.text(end).contains("BOUND")
                || outline.text(end + 2).starts_with(|c: char| c.is_ascii_digit());
            if is_bound {
                return None;
            }
            end = outline.after(end + 1);
        }
        if end == start || end >= declaration.head().end {
            return None;
        }
        let between = &text[outline.tokens[end - 1].end()..outline.tokens[end].start];
        between.contains('\n').then_some(start..end)
    }

    /// The token at a byte, if the outline leaves it out, as it does directives.
    fn hidden_token_at<'t>(&self, text: &'t str, offset: usize) -> Option<Token<'t>> {
        let before = self.outline.token_at(offset).map(|index| self.outline.tokens[index]);
        if before.is_some_and(|token| offset <= token.end()) {
            return None;
        }
        tokens(text).find(|token| offset <= token.end())
    }

    fn is_on_device(&self, declaration: &Declaration) -> bool {
        self.macros.marks_device(&self.macros.expand(self.outline.pieces(declaration.head())))
    }

    fn holds_kernel(&self, range: &Range<usize>) -> bool {
        self.macros.marks_kernel(&self.macros.expand(self.outline.pieces(range.clone())))
    }

    /// Whether a function may be a kernel by a macro that is missing: it returns nothing, reads a
    /// thread's id, and is launched or never named again.
    fn may_be_kernel(&self, function: &Declaration) -> bool {
        let outline = self.outline;
        let (Some(name), Some(brace)) = (outline.name(function), function.body) else {
            return false;
        };
        let is_call = |at: usize| {
            at != name && outline.text(at) == outline.text(name) && outline.text(at + 1) == "("
        };
        !self.is_on_device(function)
            && !is_plainly_host(outline, self.macros, function)
            && outline.words(function.range.start..name).any(|word| word == "void")
            && outline
                .words(brace..function.range.end)
                .any(|it| matches!(it, "threadIdx" | "blockIdx"))
            && !(0..outline.tokens.len()).any(is_call)
    }

    /// Whether a statement is a `case`, or stands where only a label makes sense. Without it, clang
    /// would drop the code that follows, and the gap too.
    fn may_be_case(&self, start: usize) -> bool {
        let outline = self.outline;
        let opens_switch =
            |at: usize| outline.text(at) == "switch" && outline.after(at + 1) + 1 == start;
        let end = start - usize::from(outline.text(start - 1) == "}");
        let is_boundary = |&at: &usize| matches!(outline.text(at), ";" | "{" | "}");
        let previous = (0..end - 1).rfind(is_boundary).map_or(0, |at| at + 1);
        let has_left = outline.text(end - 1) == ";"
            && outline.words(previous..end).any(|word| matches!(word, "break" | "return"));
        let is_in_switch = (0..start)
            .any(|at| outline.text(at) == "switch" && start < outline.after(outline.after(at + 1)));
        outline.text(start) == "case"
            || (is_in_switch && (has_left || (0..start).any(opens_switch)))
    }

    /// Whether the type at a token declares a local object that is handed arguments, or that has a
    /// destructor of the user's. No other type can stand for it then.
    fn may_run_code(&self, function: &Declaration, ty: usize) -> bool {
        let outline = self.outline;
        function.body.is_some_and(|brace| brace < ty)
            && outline.words(ty + 1..(ty + 2).min(outline.tokens.len())).count() == 1
            && (matches!(outline.text(ty + 2), "(" | "{")
                || self.macros.has_destructor(outline.text(ty)))
    }

    /// The cuts that keep the rest of a host function.
    fn host_choices(
        &self,
        declaration: &Declaration,
        target: usize,
        error: &ErrorKind,
    ) -> Vec<Choice> {
        let (outline, mut choices) = (self.outline, Vec::new());
        let shapes_types = declaration.class.is_some()
            || outline.words(declaration.head()).any(|word| SHAPES_TYPES.contains(&word));
        // In a body, `Timer timer(LIMIT);` makes an object, though clang takes it for a function.
        let is_argument = declaration.body.is_some_and(|brace| brace + 3 < target)
            && outline.text(target - 1) == "("
            && outline.words(target - 3..target - 1).count() == 2;
        if let ErrorKind::UnknownType(name) = error
            && !is_argument
            && !self.may_run_code(declaration, target)
            && name == outline.text(target)
            && !shapes_types
        {
            choices.push(Choice { range: target..target + 1, kind: Kind::HostType });
        }
        if let Some(range) = outline.parameter_at(declaration, target)
            && declaration.class.as_ref().is_none_or(|class| {
                self.stands_alone(declaration, class)
                    || self.is_sole_constructor(declaration, class)
            })
        {
            choices.push(Choice { range, kind: Kind::HostType });
        }
        if let Some(piece) = declaration.body.and_then(|brace| outline.piece_at(brace, target))
            && !(piece.part == Part::Statement && self.may_be_case(piece.range.start))
        {
            choices.push(Choice { range: piece.range, kind: Kind::Code(piece.part) });
        }
        choices
    }

    /// Blanks a declaration, or all its class if that could otherwise come to mean something else.
    fn whole(&self, declaration: &Declaration) -> Choice {
        let (outline, on_device) = (self.outline, self.is_on_device(declaration));
        let is_function = declaration.parameters.is_some();
        let range = match &declaration.class {
            Some(class) if !self.stands_alone(declaration, class) => class.clone(),
            _ => declaration.range.clone(),
        };
        let name = outline.text(outline.name(declaration).unwrap_or(range.start));
        let kind = if self.holds_kernel(&range) {
            let has_braces = outline.tokens[range.clone()].iter().any(|token| token.text == "{");
            let is_macro = self.macros.marks_kernel(&self.macros.expanded_words(name));
            let is_prototype = is_function && !has_braces && !is_macro;
            if is_prototype {
                Kind::HostDeclaration
            } else {
                Kind::Kernel { name: name.to_owned() }
            }
        } else if self.may_be_kernel(declaration) {
            Kind::PossibleKernel { name: name.to_owned() }
        } else if on_device || outline.text(range.start) == "template" {
            Kind::Declaration
        } else {
            Kind::HostDeclaration
        };
        Choice { range, kind }
    }
}
