//! Goes through the lines of a program's files, and carries out their directives.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::lexer::{self, Kind, Token};
use super::macros::{Context, Macros};
use super::{condition, extensions, search};
use crate::base::settings::Input;
use crate::base::source::{Diagnostic, FileId, SourceMap, Span};

const MAX_INCLUDE_DEPTH: usize = 100;

/// What looking for a file counts as, in bytes of text.
const SEARCH_COST: usize = 1024;

/// `#enable` is for hiding a browser's private extensions from naga, which refuses their names.
const PRIVATE_EXTENSION_PREFIX: &str = "chromium_";

pub(super) struct Program {
    pub tokens: Vec<Token>,
    pub tested_undefined: Vec<String>,
}

/// If the file is one of the preludes, only those before it are put in front.
pub(super) fn run(
    main: FileId,
    sources: &mut SourceMap,
    input: &Input,
) -> Result<Program, Diagnostic> {
    let mut reader = Reader {
        sources,
        input,
        macros: Macros::new(&input.defines, main)?,
        open: Vec::new(),
        seen: FxHashSet::default(),
        only_once: FxHashSet::default(),
        tested: Vec::new(),
        output: Vec::new(),
    };
    for path in &input.preludes {
        let missing = || Diagnostic::new(format!("cannot find the prelude `{}`", path.display()));
        let found = search::load(path, reader.sources).map_err(Diagnostic::new)?;
        match found.ok_or_else(missing)? {
            prelude if prelude == main => break,
            prelude if reader.seen.contains(&prelude) => {}
            prelude => reader.read(prelude)?,
        }
    }
    reader.read(main)?;
    let undefined = reader.tested.iter().filter(|name| !reader.macros.was_ever_defined(name));
    let tested_undefined = undefined.collect::<IndexSet<_>>().into_iter();
    let tested_undefined = tested_undefined.map(|name| name.to_string()).collect();
    Ok(Program { tokens: reader.output, tested_undefined })
}

struct Reader<'a> {
    sources: &'a mut SourceMap,
    input: &'a Input,
    macros: Macros,
    /// The files that are being read, the outermost first.
    open: Vec<FileId>,
    seen: FxHashSet<FileId>,
    /// Those with `#pragma once`.
    only_once: FxHashSet<FileId>,
    tested: Vec<Rc<str>>,
    output: Vec<Token>,
}

struct Directive<'a> {
    name: &'a Token,
    operands: &'a [Token],
    span: Span,
}

/// An `#if` whose `#endif` is still to come.
struct Conditional {
    span: Span,
    state: State,
    has_else: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// No branch has been taken yet.
    Seeking,
    Taking,
    /// An earlier branch was taken, or the whole conditional is skipped.
    Done,
}

fn is_taken(nest: &[Conditional]) -> bool {
    nest.last().is_none_or(|conditional| conditional.state == State::Taking)
}

impl Directive<'_> {
    fn error(&self, problem: &str) -> Diagnostic {
        Diagnostic::at(self.span, format!("`#{}` {problem}", self.name.text))
    }

    fn macro_name(&self) -> Result<&Rc<str>, Diagnostic> {
        match self.operands {
            [name] if name.kind == Kind::Word => Ok(&name.text),
            _ => Err(self.error("takes the name of one macro")),
        }
    }
}

impl Reader<'_> {
    fn read(&mut self, file: FileId) -> Result<(), Diagnostic> {
        let text = self.sources.file(file).text.clone();
        self.macros.charge(text.len(), Span { file, start: 0, end: 0 })?;
        self.open.push(file);
        self.seen.insert(file);
        let (mut nest, mut code) = (Vec::new(), Vec::new());
        for line in lexer::lines(file, &text) {
            let line = line?;
            self.macros.charge_for(&line, line[0].span)?;
            match &line[..] {
                [hash, name, operands @ ..] if hash.is("#") => {
                    self.emit(std::mem::take(&mut code))?;
                    let span = hash.span.to(operands.last().unwrap_or(name).span);
                    let directive = Directive { name, operands, span };
                    if !self.branch(&directive, &mut nest)? && is_taken(&nest) {
                        self.carry_out(&directive, &line)?;
                    }
                }
                _ if is_taken(&nest) => code.extend(line),
                _ => {}
            }
        }
        if let Some(unclosed) = nest.last() {
            return Err(Diagnostic::at(unclosed.span, "this conditional has no `#endif`"));
        }
        self.open.pop();
        self.emit(code)
    }

    fn emit(&mut self, code: Vec<Token>) -> Result<(), Diagnostic> {
        self.output.extend(self.macros.expand(code, Context::Code)?);
        Ok(())
    }

    /// Carries out a directive that is part of a conditional. False if it is any other.
    fn branch(
        &mut self,
        directive: &Directive,
        nest: &mut Vec<Conditional>,
    ) -> Result<bool, Diagnostic> {
        let unmatched = || directive.error("has no `#if` before it");
        match &*directive.name.text {
            "if" | "ifdef" | "ifndef" => {
                let state = if is_taken(nest) { self.test(directive)? } else { State::Done };
                nest.push(Conditional { span: directive.span, state, has_else: false });
            }
            name @ ("elif" | "elifdef" | "elifndef" | "else") => {
                let conditional = nest.last_mut().ok_or_else(unmatched)?;
                if std::mem::replace(&mut conditional.has_else, name == "else") {
                    return Err(directive.error("comes after `#else`"));
                }
                if name == "else" && !directive.operands.is_empty() {
                    return Err(directive.error("takes no condition").help("write `#elif`"));
                }
                conditional.state = match conditional.state {
                    State::Seeking => self.test(directive)?,
                    State::Taking | State::Done => State::Done,
                };
            }
            "endif" => _ = nest.pop().ok_or_else(unmatched)?,
            // It may be another preprocessor's `#elif`, and must not be skipped with the branch.
            name if name.starts_with("el") => return Err(unknown(directive)),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn test(&mut self, directive: &Directive) -> Result<State, Diagnostic> {
        let Directive { operands, span, .. } = *directive;
        let holds = match &*directive.name.text {
            "else" => true,
            "if" | "elif" => condition::holds(operands, span, &mut self.macros, &mut self.tested)?,
            keyword => {
                let name = directive.macro_name()?;
                self.tested.push(name.clone());
                self.macros.is_defined(name) != keyword.ends_with("ndef")
            }
        };
        Ok(if holds { State::Taking } else { State::Seeking })
    }

    fn carry_out(&mut self, directive: &Directive, line: &[Token]) -> Result<(), Diagnostic> {
        match (&*directive.name.text, directive.operands) {
            ("define", operands) => self.macros.define(operands, directive.span)?,
            ("undef", _) => self.macros.undefine(directive.macro_name()?),
            ("include" | "import", _) => self.include(directive, line)?,
            ("enable", _) => self.enable(directive)?,
            ("pragma", [what]) if what.is("once") => _ = self.only_once.insert(directive.span.file),
            ("warning", _) => {}
            ("error", _) => {
                let words: Vec<_> = self.sources.text(directive.span).split_whitespace().collect();
                let error = Diagnostic::at(directive.span, words.join(" "));
                return Err(error.help("give the macros that the host defines with -D"));
            }
            _ => return Err(unknown(directive)),
        }
        Ok(())
    }

    fn enable(&mut self, directive: &Directive) -> Result<(), Diagnostic> {
        for name in directive.operands.iter().filter(|it| !it.is(",") && !it.is(";")) {
            if name.kind != Kind::Word {
                return Err(directive.error("takes the names of extensions"));
            }
            if !name.text.starts_with(PRIVATE_EXTENSION_PREFIX) {
                self.output.extend(extensions::enable(directive.name, name));
            }
        }
        Ok(())
    }

    fn include(&mut self, directive: &Directive, line: &[Token]) -> Result<(), Diagnostic> {
        let is_import = directive.name.is("import");
        let name = search::named_file(line).ok_or_else(|| {
            directive.error(if is_import {
                "takes one name"
            } else {
                "takes a file name in quotes"
            })
        })?;
        let file = self.find(&name, directive.span)?;
        if self.only_once.contains(&file) || (is_import && self.seen.contains(&file)) {
            return Ok(());
        }
        // With an include guard, a file may be entered a second time, but not a third.
        if self.open.iter().filter(|&&open| open == file).count() > 1 {
            return Err(Diagnostic::at(directive.span, format!("`{name}` includes itself")));
        }
        if self.open.len() > MAX_INCLUDE_DEPTH {
            let message = format!("includes nest more than {MAX_INCLUDE_DEPTH} deep");
            return Err(Diagnostic::at(directive.span, message));
        }
        self.read(file)
    }

    fn find(&mut self, name: &str, at: Span) -> Result<FileId, Diagnostic> {
        let includer = &self.sources.file(at.file).path;
        for path in search::candidates(name, includer, &self.input.include_dirs) {
            self.macros.charge(SEARCH_COST, at)?;
            let found = search::load(&path, self.sources).map_err(|it| Diagnostic::at(at, it))?;
            if let Some(file) = found {
                return Ok(file);
            }
        }
        Err(Diagnostic::at(at, format!("cannot find `{name}`")).help("name its folder with -I"))
    }
}

fn unknown(directive: &Directive) -> Diagnostic {
    let error = directive.error("is not a directive that racefree knows");
    error.help("run the project's own preprocessor, and check its output")
}
