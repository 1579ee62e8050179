//! Finds what a loss touches elsewhere in the unit, although all of that compiles.
//!
//! - A lost declaration may *expose* a namesake, which then takes its uses without a word from
//!   clang: an outer variable, another overload, or the primary template.
//! - Lost code may have called functions that nothing else calls. Clang prints no code for those,
//!   so their launches and the instances that they use are missing.

use std::ops::Range;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::declared::{Declared, is_plainly_host};
use super::macros::Macros;
use super::outline::{Declaration, Outline};
use crate::base::source::{FileId, Span};
use crate::front::c_tokens::{Kind, words};
use crate::front::clang::files::Files;

/// The declarations of all the user's files.
pub(super) struct Survey<'a> {
    pub files: &'a Files<'a>,
    pub macros: &'a Macros,
    pub outlines: IndexMap<FileId, Outline<'a>>,
    pub declared: Vec<Declared>,
    /// For each name, the indices of its declarations.
    by_name: FxHashMap<String, Vec<usize>>,
}

/// A piece of text that must go, since it may take the place of a lost declaration or use one that
/// does.
pub(super) struct Exposed {
    pub name: String,
    /// Its first token.
    pub span: Span,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Namesake,
    Use,
}

/// Which mentions of a name count as uses.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mentions {
    Calls,
    All,
}

pub(super) fn holds(outer: Span, inner: Span) -> bool {
    outer.file == inner.file && (outer.start..outer.end).contains(&inner.start)
}

impl<'a> Survey<'a> {
    pub fn new(files: &'a Files<'a>, macros: &'a Macros) -> Self {
        let (mut outlines, mut declared) = (IndexMap::new(), Vec::new());
        for file in files.ids() {
            let outline = Outline::new(files.text(file));
            declared.extend(Declared::all(file, &outline));
            outlines.insert(file, outline);
        }
        let mut by_name = FxHashMap::<String, Vec<usize>>::default();
        for (index, declared) in declared.iter().enumerate() {
            for name in &declared.names {
                by_name.entry(name.clone()).or_default().push(index);
            }
        }
        Survey { files, macros, outlines, declared, by_name }
    }

    pub fn outline(&self, declared: &Declared) -> &Outline<'a> {
        &self.outlines[&declared.span.file]
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Declared> {
        self.by_name.get(name).into_iter().flatten().map(|&index| &self.declared[index])
    }

    fn is_kernel(&self, declared: &Declared) -> bool {
        self.macros.marks_kernel(&declared.head_words(self.outline(declared), self.macros))
    }

    pub fn is_device_only(&self, declared: &Declared) -> bool {
        let head = declared.head_words(self.outline(declared), self.macros);
        self.macros.marks_device(&head) && !head.contains("__host__")
    }

    /// The functions with a body that the host may run.
    pub fn host_functions(&self) -> impl Iterator<Item = &Declared> {
        self.declared.iter().filter(|it| it.declaration.body.is_some() && !self.is_device_only(it))
    }

    pub fn declares(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// Whether the unit may call the function that holds a span, by its name or without.
    pub fn may_be_called(&self, inside: Span, function: &Declaration) -> bool {
        let outline = &self.outlines[&inside.file];
        let Some(name) = outline.name(function).map(|at| outline.text(at)) else { return true };
        let mentions = |file| words(self.files.text(file)).filter(|&word| word == name).count();
        let is_operator = outline.words(function.head()).any(|word| word == "operator");
        let is_named = self.files.ids().map(mentions).sum::<usize>() > 1;
        name != "main" && (is_operator || is_named || function.class.is_some())
    }

    pub fn is_outer_variable(&self, name: &str) -> bool {
        self.named(name).any(|it| !it.is_function())
    }

    /// What may go wrong in silence now that the declaration at a span is blanked.
    pub fn exposed_by_cut(&self, cut: Span) -> Vec<Exposed> {
        let Some(lost) = self.declared.iter().find(|it| it.span == cut) else { return Vec::new() };
        let mut found = self.laid_out_by(lost);
        for name in self.names_through_macros(lost) {
            let others: Vec<&Declared> =
                self.named(&name).filter(|other| !holds(cut, other.span)).collect();
            let is_function = lost.is_function() && !name.starts_with("operator");
            if !is_function && !lost.is_member() {
                // With these gone too, clang finds the uses, and knows best which they are.
                for other in others.iter().filter(|other| self.may_stand_in(other)) {
                    let span = self.files.span_at(other.span.file, other.span.start as usize);
                    found.push(Exposed { name: name.clone(), span, role: Role::Namesake });
                }
            }
            if name.starts_with("operator") && !lost.is_member() {
                for other in self.operators_of_operands(&name, lost) {
                    let span = self.files.span_at(other.span.file, other.span.start as usize);
                    found.push(Exposed { name: name.clone(), span, role: Role::Namesake });
                }
            }
            // A call may also go to a function of the toolkit or the C library, and a type in a
            // namespace may have hidden one of theirs.
            let may_be_pointer = is_function && others.iter().any(|it| it.is_function());
            let mentions = if may_be_pointer || self.is_inner_type(lost) {
                Mentions::All
            } else {
                Mentions::Calls
            };
            found.extend(self.uses(&name, lost, mentions));
        }
        found
    }

    /// The classes after a missing macro that seems to stand for `#pragma pack`.
    fn laid_out_by(&self, lost: &Declared) -> Vec<Exposed> {
        let name = self.outline(lost).text(lost.declaration.range.start);
        if !name.split('_').any(|part| matches!(part, "PACK" | "PACKED" | "PRAGMA" | "ALIGN")) {
            return Vec::new();
        }
        let is_later =
            |it: &&Declared| it.span.file == lost.span.file && it.span.start >= lost.span.end;
        let classes = self.declared.iter().filter(|it| it.declaration.members.is_some());
        let exposed = |class: &Declared| Exposed {
            name: name.to_owned(),
            span: self.files.span_at(class.span.file, class.span.start as usize),
            role: Role::Namesake,
        };
        classes.filter(is_later).map(exposed).collect()
    }

    /// The same once a type at a span has been replaced, if that is in an overload's parameters.
    pub fn exposed_by_type(&self, cut: Span) -> Vec<Exposed> {
        let is_changed = |it: &&Declared| {
            let (outline, Some(parameters)) = (self.outline(it), it.declaration.parameters) else {
                return false;
            };
            holds(it.span, cut)
                && outline
                    .bytes(&(parameters..outline.after(parameters)))
                    .contains(&(cut.start as usize))
        };
        let Some(changed) = self.declared.iter().find(is_changed) else { return Vec::new() };
        let mut found = Vec::new();
        for name in &changed.names {
            let is_overload = |it: &&Declared| it.declaration.body.is_some() && !self.is_kernel(it);
            if self.named(name).filter(is_overload).count() > 1 {
                found.extend(self.uses(name, changed, Mentions::Calls));
            }
        }
        found
    }

    /// The members of a lost operator's operands that may serve for it: conversions, and operators
    /// of the same symbol.
    fn operators_of_operands(&self, name: &str, lost: &Declared) -> Vec<&Declared> {
        let operands = lost.head_words(self.outline(lost), self.macros);
        let may_serve = |own: &String| {
            let symbol = own.strip_prefix("operator");
            own == name || symbol.is_some_and(|it| it.starts_with(char::is_alphabetic))
        };
        let mut found = Vec::new();
        for class in self.declared.iter().filter(|it| it.declaration.members.is_some()) {
            if class.names.iter().any(|own| operands.contains(own)) {
                // The language has operators of its own for these, and a base may have any.
                let (outline, range) = (self.outline(class), &class.declaration.range);
                let mut head = range.start..class.declaration.members.unwrap_or(range.end);
                if matches!(name, "operator&" | "operator,")
                    || head.any(|at| matches!(outline.text(at), "enum" | ":"))
                {
                    found.push(class);
                }
                let members = self.declared.iter().filter(|it| holds(class.span, it.span));
                found.extend(members.filter(|member| member.names.iter().any(may_serve)));
            }
        }
        found
    }

    fn is_inner_type(&self, lost: &Declared) -> bool {
        let (outline, start) = (self.outline(lost), lost.declaration.range.start);
        matches!(outline.text(start), "typedef" | "using" | "struct" | "class" | "union" | "enum")
            && (0..start).any(|opener| outline.after(opener) > start)
    }

    fn may_stand_in(&self, other: &Declared) -> bool {
        let (outline, range) = (self.outline(other), &other.declaration.range);
        let is_forward =
            range.len() == 3 && matches!(outline.text(range.start), "struct" | "class");
        !other.is_member() && !is_forward && !self.is_kernel(other)
    }

    /// A declaration's names. If a macro makes it, they are those that the macro's body declares,
    /// and those of its arguments that other functions have.
    fn names_through_macros(&self, lost: &Declared) -> Vec<String> {
        let mut found = lost.names.clone();
        for name in lost.names.iter().filter(|name| self.macros.is_defined(name)) {
            for body in self.macros.bodies(name) {
                let list = if body.starts_with('(') { body.find(')') } else { None };
                let (parameters, body) = body.split_at(list.map_or(0, |end| end + 1));
                let outline = Outline::new(body);
                for name in
                    Declared::all(lost.span.file, &outline).into_iter().flat_map(|it| it.names)
                {
                    if !body.contains("##") && !words(parameters).any(|it| it == name) {
                        found.push(name);
                        continue;
                    }
                    let mut made = Vec::from_iter(lost.head_words(self.outline(lost), self.macros));
                    made.retain(|word| !words(body).any(|own| own == word) || *word == name);
                    made.retain(|word| self.named(word).any(Declared::is_function));
                    made.sort();
                    found.extend(made);
                }
            }
        }
        found.retain(|name| !self.macros.is_defined(name));
        found
    }

    /// The uses of a name, directly or through macros, that could have meant a lost declaration.
    fn uses(&self, name: &str, lost: &Declared, mentions: Mentions) -> Vec<Exposed> {
        let is_hosts = is_plainly_host(self.outline(lost), self.macros, &lost.declaration);
        let (mut found, mut expands_to_it) = (Vec::new(), FxHashMap::default());
        for (&file, outline) in &self.outlines {
            for (at, token) in outline.tokens.iter().enumerate() {
                let is_use = if token.text == name {
                    let before = |back| at.checked_sub(back).map_or("", |it| outline.text(it));
                    let is_member = before(1) == "." || (before(2), before(1)) == ("-", ">");
                    let next = outline.text(at + 1);
                    let is_call = next == "(" || (next == "<" && lost.is_function());
                    (is_call || mentions == Mentions::All) && (lost.is_member() || !is_member)
                } else {
                    token.kind == Kind::Word
                        && (lost.is_function() || mentions == Mentions::All)
                        && self.macros.is_defined(token.text)
                        && *expands_to_it.entry(token.text).or_insert_with(|| {
                            let range = at..outline.after(at + 1).min(outline.tokens.len());
                            self.macros.expand(outline.pieces(range)).contains(name)
                        })
                };
                let Some(user) = is_use.then(|| outline.declaration_at(at)).flatten() else {
                    continue;
                };
                let user = Declared::new(file, outline, user);
                let is_own_name = user.declares(name) && user.declaration.head().contains(&at);
                let is_unaffected = is_own_name || (is_hosts && self.is_device_only(&user));
                if !is_unaffected {
                    let span = self.files.span_at(file, token.start);
                    found.push(Exposed { name: name.to_owned(), span, role: Role::Use });
                }
            }
        }
        found
    }

    /// The `static` or `inline` of each plain function of the host that these words name.
    pub fn linkage_of(&self, named: &FxHashSet<&str>) -> Vec<Span> {
        let mut found = Vec::new();
        for function in self.declared.iter().filter(|it| it.declaration.body.is_some()) {
            let outline = self.outline(function);
            if function.names.iter().any(|name| named.contains(name.as_str()))
                && matches!(outline.text(function.declaration.range.start), "static" | "inline")
                && is_plainly_host(outline, self.macros, &function.declaration)
            {
                found.push(self.files.span_at(function.span.file, function.span.start as usize));
            }
        }
        found
    }

    /// The words of all that lost code with these words may have run, and that the host's module
    /// may lack. `with_code` has a place in each function that the module defines.
    pub fn unread_callees(&self, lost: &FxHashSet<&str>, with_code: &[Span]) -> FxHashSet<String> {
        let lambdas = self.lambdas();
        let mut pending: Vec<String> = lost.iter().map(|&word| word.to_owned()).collect();
        // An operator is called without its name.
        pending.extend(self.by_name.keys().filter(|name| name.starts_with("operator")).cloned());
        let (mut found, mut seen) = (FxHashSet::default(), FxHashSet::default());
        while let Some(name) = pending.pop() {
            if !seen.insert(name.clone()) {
                continue;
            }
            let mut reached = Vec::new();
            for callee in self.named(&name).filter(|it| self.may_lack_code(it, with_code)) {
                reached.extend(callee.words(self.outline(callee), self.macros));
            }
            for class in self.named(&name).filter(|it| it.declaration.members.is_some()) {
                reached.extend(self.run_unnamed(class));
            }
            for (file, range) in lambdas.get(name.as_str()).into_iter().flatten() {
                reached.extend(self.macros.expand(self.outlines[file].pieces(range.clone())));
            }
            for word in reached {
                if found.insert(word.clone()) {
                    pending.push(word);
                }
            }
        }
        found
    }

    /// What naming a class may run or instantiate, as its table of virtual functions and an explicit
    /// instantiation do: its bases, and the members of the host's.
    fn run_unnamed(&self, class: &Declared) -> Vec<String> {
        let (outline, declaration) = (self.outline(class), &class.declaration);
        let head = declaration.range.start..declaration.members.unwrap_or(declaration.range.end);
        let mut found = Vec::from_iter(self.macros.expand(outline.pieces(head)));
        for member in self.declared.iter().filter(|it| it.is_member() && holds(class.span, it.span))
        {
            if member.is_function() {
                found.extend(member.names.iter().cloned());
            } else {
                found.extend(member.words(outline, self.macros));
            }
        }
        found
    }

    /// Whether it is a function or a variable of the host, of which clang may have left out the
    /// code or an instance. Of a class, the constructors and the destructor have its name.
    fn may_lack_code(&self, callee: &Declared, with_code: &[Span]) -> bool {
        let (outline, declaration) = (self.outline(callee), &callee.declaration);
        if self.is_device_only(callee) {
            return false;
        }
        if declaration.body.is_none() {
            let has_value = declaration.range.clone().any(|at| outline.text(at) == "=");
            return (has_value || !callee.is_function()) && declaration.members.is_none();
        }
        let class = declaration.class.as_ref().map(|class| outline.text(class.start));
        class == Some("template")
            || outline.words(declaration.head()).any(|word| matches!(word, "template" | "auto"))
            || !with_code.iter().any(|&place| holds(callee.span, place))
    }

    /// The tokens of each `name = [...] {...};`, by its name.
    fn lambdas(&self) -> FxHashMap<&'a str, Vec<(FileId, Range<usize>)>> {
        let mut found = FxHashMap::<_, Vec<_>>::default();
        for (&file, outline) in &self.outlines {
            for at in 0..outline.tokens.len() {
                if (outline.text(at + 1), outline.text(at + 2)) == ("=", "[") {
                    let end = outline.after_statement(at + 2, outline.tokens.len());
                    found.entry(outline.text(at)).or_default().push((file, at + 2..end));
                }
            }
        }
        found
    }

    /// The name of each kernel that has a body in the text, whatever condition it stands under.
    pub fn kernels(&self) -> Vec<Span> {
        let defined = self.declared.iter().filter(|it| it.declaration.body.is_some());
        let name = |kernel: &Declared| {
            let outline = self.outline(kernel);
            let token = outline.tokens[outline.name(&kernel.declaration)?];
            Some(self.files.span_at(kernel.span.file, token.start))
        };
        defined.filter(|it| self.is_kernel(it)).filter_map(name).collect()
    }
}
