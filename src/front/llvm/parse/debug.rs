//! Metadata: debug information, and the annotations on kernels.

use std::path::{Path, PathBuf};

use super::cursor::find_outside_brackets;
use super::{Cursor, Module, unescape};

/// The `N` of `!N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NodeId(pub u32);

/// A tuple, or a node with named fields.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node<'t> {
    /// Such as `DILocation`. Empty for a tuple.
    pub kind: &'t str,
    contents: &'t str,
}

/// A position in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    /// A `DIFile`.
    pub file: NodeId,
    /// From 1, or 0 if there is none.
    pub line: u32,
    /// In bytes from 1, or 0 if there is none.
    pub column: u32,
    /// The `DILocation` of the call, if clang itself inlined the code.
    pub inlined_at: Option<NodeId>,
}

impl NodeId {
    /// Reads `!N`.
    pub fn parse(text: &str) -> Option<NodeId> {
        text.strip_prefix('!')?.parse().ok().map(NodeId)
    }
}

impl<'t> Node<'t> {
    fn parse(text: &'t str) -> Option<Node<'t>> {
        let text = text.strip_prefix("distinct ").unwrap_or(text).strip_prefix('!')?;
        let (kind, rest) = text.split_once(['(', '{'])?;
        Some(Node { kind, contents: rest.strip_suffix([')', '}'])? })
    }

    /// The text of each element or field, such as `i32 64`, `!7` or `line: 3`.
    pub fn items(&self) -> impl Iterator<Item = &'t str> + use<'t> {
        let mut rest = self.contents;
        std::iter::from_fn(move || {
            let end = find_outside_brackets(rest, b',').unwrap_or(rest.len());
            let item = rest[..end].trim_ascii();
            rest = rest.get(end + 1..).unwrap_or("");
            (!item.is_empty()).then_some(item)
        })
    }

    pub fn field(&self, name: &str) -> Option<&'t str> {
        self.items().find_map(|item| item.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn reference(&self, name: &str) -> Option<NodeId> {
        NodeId::parse(self.field(name)?)
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.field(name)?.parse().ok()
    }

    pub fn string(&self, name: &str) -> Option<String> {
        let escaped = Cursor::new(self.field(name)?).string()?;
        Some(String::from_utf8_lossy(&unescape(escaped)).into_owned())
    }
}

impl<'t> Module<'t> {
    pub fn node(&self, id: NodeId) -> Option<Node<'t>> {
        Node::parse(self.nodes.get(&id.0)?)
    }

    /// The node that a field refers to.
    pub fn child(&self, node: Node<'t>, field: &str) -> Option<Node<'t>> {
        self.node(node.reference(field)?)
    }

    /// The nodes that a tuple refers to.
    pub fn elements(&self, tuple: Node<'t>) -> impl Iterator<Item = Node<'t>> {
        tuple.items().filter_map(|item| self.node(NodeId::parse(item)?))
    }

    /// Named metadata, such as `nvvm.annotations`.
    pub fn named_node(&self, name: &str) -> Option<Node<'t>> {
        Node::parse(self.named_nodes.get(name)?)
    }

    /// The name of a `DILocalVariable` or a `DIGlobalVariable`.
    pub fn variable_name(&self, variable: NodeId) -> Option<String> {
        self.node(variable)?.string("name")
    }

    /// Where a `DILocation` is, or where a function or a variable is declared.
    pub fn location(&self, id: NodeId) -> Option<Location> {
        let node = self.node(id)?;
        let file =
            node.reference("file").or_else(|| self.child(node, "scope")?.reference("file"))?;
        let number = |name| node.number(name).and_then(|value| value.try_into().ok()).unwrap_or(0);
        Some(Location {
            file,
            line: number("line"),
            column: number("column"),
            inlined_at: node.reference("inlinedAt"),
        })
    }

    /// A `DIFile`'s name as clang was given it, and the directory that it is relative to.
    pub fn file(&self, id: NodeId) -> Option<(PathBuf, PathBuf)> {
        let node = self.node(id)?;
        let path = |field| node.string(field).map(|text| Path::new(&text).to_owned());
        Some((path("filename")?, path("directory").unwrap_or_default()))
    }
}
