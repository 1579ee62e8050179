//! A reader of the textual LLVM IR that clang 14 to 22 print without optimisation.
//!
//! [`Module::read`] only finds where each definition is. Types, globals, bodies and metadata are
//! parsed when they are asked for, so a large module costs little. The reader never panics: what it
//! does not understand becomes [`Operation::Unknown`], or `None`. Typed pointers are read as opaque
//! ones.

mod body;
mod code;
mod cursor;
mod debug;
mod operand;
#[cfg(test)]
mod tests;
mod types;

use std::sync::{Mutex, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use code::*;
use cursor::Cursor;
pub(crate) use cursor::unescape;
pub(crate) use debug::{Location, Node, NodeId};
pub(crate) use types::Type;

#[derive(Debug, Default)]
pub(crate) struct Module<'t> {
    pub triple: &'t str,
    /// In the order of the text, declarations too.
    pub functions: Vec<Function<'t>>,
    /// The names that the source may give to `mutable` members, which the text does not mark.
    pub mutable_members: FxHashSet<String>,
    function_index: FxHashMap<&'t str, usize>,
    /// The text after the `=` of each definition.
    globals: FxHashMap<&'t str, &'t str>,
    type_texts: FxHashMap<&'t str, &'t str>,
    attribute_groups: FxHashMap<&'t str, &'t str>,
    nodes: FxHashMap<u32, &'t str>,
    named_nodes: FxHashMap<&'t str, &'t str>,
    /// The bits of a pointer in each address space that the data layout mentions.
    pointer_bits: FxHashMap<u32, u32>,
    named_types: Mutex<FxHashMap<&'t str, Type>>,
}

#[derive(Debug)]
pub(crate) struct Function<'t> {
    /// Mangled, and with no `@` or quotes.
    pub name: &'t str,
    /// The line that defines or declares it.
    header: &'t str,
    text: Option<&'t str>,
    body: OnceLock<Option<Body<'t>>>,
}

#[derive(Debug)]
pub(crate) struct Global<'t> {
    pub ty: Type,
    pub address_space: u32,
    /// It is `constant`, and nothing outside the module sets it.
    pub constant: bool,
    /// The host may give it other first contents.
    pub set_outside: bool,
    /// In bytes.
    pub alignment: u64,
    /// `None` if it is external, or if the linker may prefer another definition.
    pub initializer: Option<Operand<'t>>,
    /// Its `DIGlobalVariable`.
    pub variable: Option<NodeId>,
}

impl<'t> Module<'t> {
    pub fn read(text: &'t str) -> Module<'t> {
        let mut module = Module::default();
        let mut rest = text;
        while !rest.is_empty() {
            let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
            rest = after;
            if line.starts_with("define ") {
                let end =
                    if rest.starts_with('}') { 0 } else { rest.find("\n}").unwrap_or(rest.len()) };
                module.add_function(line, Some(&rest[..end]));
                rest = &rest[end..];
            } else if line.starts_with("declare ") {
                module.add_function(line, None);
            } else {
                module.add_definition(line.trim_end());
            }
        }
        module
    }

    fn add_function(&mut self, header: &'t str, text: Option<&'t str>) {
        let Some(name) = header.find('@').and_then(|at| Cursor::new(&header[at..]).name('@'))
        else {
            return;
        };
        self.function_index.insert(name, self.functions.len());
        self.functions.push(Function { name, header, text, body: OnceLock::new() });
    }

    /// Files a line such as `@name = ...`. One that cannot be read is passed over.
    fn add_definition(&mut self, line: &'t str) -> Option<()> {
        let mut cursor = Cursor::new(line);
        match line.chars().next()? {
            '@' => {
                let name = cursor.defined_name('@')?;
                self.globals.insert(name, cursor.rest());
            }
            '%' => {
                let name = cursor.defined_name('%')?;
                self.type_texts.insert(name, cursor.rest().strip_prefix("type")?);
            }
            '!' => {
                let name = cursor.defined_name('!')?;
                match name.parse() {
                    Ok(number) => self.nodes.insert(number, cursor.rest()),
                    Err(_) => self.named_nodes.insert(name, cursor.rest()),
                };
            }
            _ if cursor.keyword("attributes") => {
                let name = cursor.defined_name('#')?;
                self.attribute_groups.insert(name, cursor.rest());
            }
            _ if cursor.keyword("target") => {
                let property = cursor.word()?;
                cursor.expect('=')?;
                let text = cursor.string()?;
                match property {
                    "triple" => self.triple = text,
                    "datalayout" => {
                        self.pointer_bits = text.split('-').filter_map(pointer_layout).collect();
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        Some(())
    }

    pub fn function(&self, name: &str) -> Option<&Function<'t>> {
        self.function_index.get(name).map(|&index| &self.functions[index])
    }

    /// `None` for a declaration, or if its parameters cannot be read.
    pub fn body<'m>(&self, function: &'m Function<'t>) -> Option<&'m Body<'t>> {
        function.body.get_or_init(|| body::parse(self, function.header, function.text?)).as_ref()
    }

    /// The width of a pointer into this address space.
    pub fn pointer_bits(&self, address_space: u32) -> u32 {
        self.pointer_bits.get(&address_space).or(self.pointer_bits.get(&0)).copied().unwrap_or(64)
    }

    /// The text of a function's attribute group, such as `{ nounwind memory(none) "key"="value" }`.
    pub fn attributes(&self, function: &Function<'t>) -> &'t str {
        let group = function
            .header
            .rsplit(' ')
            .find_map(|word| self.attribute_groups.get(word.strip_prefix('#')?));
        group.copied().unwrap_or("")
    }

    /// The value of a function's `"key"="value"` attribute.
    pub fn attribute(&self, function: &Function<'t>, key: &str) -> Option<&'t str> {
        let (_, value) = self.attributes(function).split_once(&format!("\"{key}\"="))?;
        Cursor::new(value).string()
    }

    /// The function or variable for which this name is an alias.
    pub fn aliasee(&self, name: &str) -> Option<&'t str> {
        let (before, target) = self.globals.get(name)?.rsplit_once('@')?;
        let kind = before.split(' ').find(|word| matches!(*word, "alias" | "global" | "constant"));
        if kind == Some("alias") { Cursor::new(target).label() } else { None }
    }

    /// The functions and variables that one variable is initialised with.
    pub fn mentioned_by_global(&self, name: &str) -> impl Iterator<Item = &'t str> {
        mentions(self.globals.get(name).copied().unwrap_or(""))
    }

    /// The functions and variables that the program's variables are initialised with.
    pub fn mentioned_by_globals(&self) -> impl Iterator<Item = &'t str> {
        let is_data = |name: &str| !name.starts_with("llvm.") && self.aliasee(name).is_none();
        self.globals
            .iter()
            .filter(move |(name, _)| is_data(name))
            .flat_map(|(_, text)| mentions(text))
    }

    /// Whether a variable is this C string.
    pub fn has_string(&self, text: &str) -> bool {
        let spelt = format!("c\"{text}\\00\"");
        self.globals.values().any(|definition| definition.contains(&spelt))
    }

    /// The symbols of all variables and aliases, in no order.
    pub fn variables(&self) -> impl Iterator<Item = &'t str> {
        self.globals.keys().copied()
    }

    /// The variables that another file can name, in no order.
    pub fn linked_variables(&self) -> impl Iterator<Item = &'t str> {
        let is_linked = |name: &str, text: &str| {
            let is_local = ["internal ", "private "].iter().any(|word| text.starts_with(word));
            // `_ZZ` starts the name of a variable inside a function.
            let is_hidden = name.starts_with("_ZZ") || name.starts_with("llvm.");
            !is_local && !is_hidden && self.aliasee(name).is_none()
        };
        let linked = self.globals.iter().filter(move |(name, text)| is_linked(name, text.trim()));
        linked.map(|(name, _)| *name)
    }

    pub fn global(&self, name: &str) -> Option<Global<'t>> {
        let mut parser = operand::Parser::new(self, self.globals.get(name)?);
        let (mut address_space, mut external, mut set_outside) = (0, false, false);
        let constant = loop {
            match parser.cursor.word()? {
                kind @ ("global" | "constant") => break kind == "constant",
                "addrspace" => address_space = parser.cursor.group()?.parse().ok()?,
                "external" | "extern_weak" | "weak" => external = true,
                "externally_initialized" => set_outside = true,
                "thread_local" => drop(parser.cursor.group()),
                _ => {}
            }
        };
        let ty = parser.ty()?;
        let initializer = if external { None } else { Some(parser.value_of(ty.clone())?) };
        let rest = parser.cursor.rest();
        let variable =
            cursor::attachment(rest, "dbg").and_then(|id| self.node(id)?.reference("var"));
        let alignment =
            rest.split(", ").find_map(|item| item.strip_prefix("align ")?.trim().parse().ok());
        Some(Global {
            ty,
            address_space,
            constant: constant && !set_outside,
            set_outside,
            alignment: alignment.unwrap_or(1),
            initializer,
            variable,
        })
    }
}

/// The name after each `@`.
fn mentions(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('@').filter_map(|(at, _)| Cursor::new(&text[at..]).name('@'))
}

impl<'t> Function<'t> {
    /// The functions and variables that its body names.
    pub fn mentions(&self) -> impl Iterator<Item = &'t str> + use<'t> {
        mentions(self.text.unwrap_or(""))
    }

    pub fn is_defined(&self) -> bool {
        self.text.is_some()
    }

    /// Whether the linker may prefer another file's definition, which need not agree with this one.
    pub fn is_replaceable(&self) -> bool {
        self.has_keyword("weak")
    }

    /// Whether a word such as `spir_kernel` or `internal` comes before its name.
    pub fn has_keyword(&self, keyword: &str) -> bool {
        self.header.split(' ').take_while(|word| !word.starts_with('@')).any(|word| word == keyword)
    }

    /// Its metadata of a kind such as `dbg` or `reqd_work_group_size`.
    pub fn attachment(&self, kind: &str) -> Option<NodeId> {
        cursor::attachment(self.header, kind)
    }
}

/// Reads a part of the data layout such as `p3:32:32`: an address space, and its pointers' bits.
fn pointer_layout(part: &str) -> Option<(u32, u32)> {
    let mut fields = part.strip_prefix('p')?.split(':');
    let space = fields.next()?.parse().unwrap_or(0);
    Some((space, fields.next()?.parse().ok().filter(|bits| [16, 32, 64].contains(bits))?))
}

/// The unqualified name in a mangled function name and the text after it, or the name itself if it
/// is not mangled.
pub(crate) fn base_name(name: &str) -> (&str, &str) {
    let name = name.strip_prefix("\\01").unwrap_or(name);
    let split = || {
        let rest = name.strip_prefix("_Z")?;
        let rest = rest.strip_prefix('L').unwrap_or(rest);
        let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        rest.split_at_checked(length.parse().ok()?)
    };
    split().unwrap_or((name, ""))
}
