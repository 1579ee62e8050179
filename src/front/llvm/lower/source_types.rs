//! What the debug information says of a variable's type: its shape, its fields' names, and their
//! signs.

use rustc_hash::FxHashSet;

use crate::front::llvm::parse::{Module, Node, NodeId};
use crate::ir::{Field, Layout};

/// How many typedefs, qualifiers and nested aggregates are followed.
const MAX_DEPTH: usize = 64;

/// The most parts of a structure that are looked at for its integers.
const MAX_PARTS: usize = 512;

/// The elements of a longer array are not among them.
const MAX_ARRAY_BYTES: u64 = 128;

#[derive(Clone, Copy)]
pub(super) struct SourceType<'m, 't> {
    module: &'m Module<'t>,
    /// With no typedef or qualifier round it.
    node: Node<'t>,
    constant: bool,
}

/// A field, an element or a lane, directly inside its aggregate.
struct Member<'m, 't> {
    /// Such as `.x` or `[2][3]`.
    selector: String,
    offset: u64,
    ty: SourceType<'m, 't>,
}

struct Shape<'m, 't> {
    /// Outermost first. Anything but an array has none.
    extents: Vec<u64>,
    element: SourceType<'m, 't>,
}

/// A scalar inside a variable.
pub(super) struct Part<'m, 't> {
    /// Such as `.size.x` or `[2]`.
    pub path: String,
    pub ty: SourceType<'m, 't>,
}

impl<'m, 't> SourceType<'m, 't> {
    pub fn of_variable(module: &'m Module<'t>, variable: NodeId) -> Option<Self> {
        Self::new(module, module.child(module.node(variable)?, "type")?)
    }

    fn new(module: &'m Module<'t>, node: Node<'t>) -> Option<Self> {
        let mut ty = SourceType { module, node, constant: false };
        for _ in 0..MAX_DEPTH {
            match ty.tag() {
                "const_type" => ty.constant = true,
                "typedef" | "volatile_type" | "restrict_type" | "atomic_type"
                | "enumeration_type" => {}
                _ => return Some(ty),
            }
            ty.node = module.child(ty.node, "baseType")?;
        }
        None
    }

    fn tag(&self) -> &'t str {
        self.node.field("tag").and_then(|tag| tag.strip_prefix("DW_TAG_")).unwrap_or("")
    }

    /// What a pointer points to, or an array holds.
    pub fn base(&self) -> Option<Self> {
        Self::new(self.module, self.module.child(self.node, "baseType")?)
    }

    fn bytes(&self) -> u64 {
        self.node.number("size").unwrap_or(0) / 8
    }

    fn members(&self) -> impl Iterator<Item = Node<'t>> + use<'m, 't> {
        let module = self.module;
        module.child(self.node, "elements").into_iter().flat_map(|tuple| module.elements(tuple))
    }

    fn is_vector(&self) -> bool {
        self.node.field("flags").is_some_and(|flags| flags.contains("DIFlagVector"))
    }

    pub fn is_signed(&self) -> bool {
        self.node.field("encoding").is_some_and(|encoding| encoding.starts_with("DW_ATE_signed"))
    }

    fn is_integer(&self) -> bool {
        self.node
            .field("encoding")
            .is_some_and(|it| it.contains("signed") || it.contains("boolean"))
    }

    fn shape(&self) -> Shape<'m, 't> {
        let (mut extents, mut element) = (Vec::new(), *self);
        for _ in 0..MAX_DEPTH {
            let is_array = element.tag() == "array_type" && !element.is_vector();
            let Some(base) = element.base().filter(|_| is_array) else { break };
            extents.extend(element.members().map(|range| range.number("count").unwrap_or(0)));
            element = SourceType { constant: base.constant || element.constant, ..base };
        }
        Shape { extents, element }
    }

    pub fn is_constant(&self) -> bool {
        self.shape().element.constant
    }

    /// Whether some member, at any depth, has the name of one that the source calls `mutable`.
    pub fn has_mutable(&self) -> bool {
        let names = &self.module.mutable_members;
        let (mut pending, mut seen) = (vec![*self], FxHashSet::default());
        while let Some(ty) = pending.pop().filter(|_| !names.is_empty()) {
            let element = ty.shape().element;
            if !seen.insert(element.node.reference("elements")) {
                continue;
            }
            for field in element.members().filter(|member| member.kind == "DIDerivedType") {
                if field.string("name").is_some_and(|name| names.contains(&name)) {
                    return true;
                }
                pending.extend(SourceType { node: field, ..element }.base());
            }
        }
        false
    }

    /// The layout of a variable of this type.
    pub fn layout(&self) -> Layout {
        let mut layout = self.buffer_layout();
        if layout.inner_dimensions.is_empty() {
            layout.scalar = true;
        } else {
            layout.inner_dimensions.remove(0);
        }
        layout
    }

    /// The layout of a buffer whose elements have this type.
    pub fn buffer_layout(&self) -> Layout {
        let Shape { extents, element } = self.shape();
        Layout {
            unit_bits: 8,
            element_bits: u32::try_from(8 * element.bytes()).unwrap_or(0),
            scalar: false,
            has_aliases: false,
            fields: if extents.is_empty() { element.integer_fields() } else { Vec::new() },
            is_signed: element.is_integer().then(|| element.is_signed()),
            inner_dimensions: extents.into_iter().map(|extent| extent.max(1)).collect(),
        }
    }

    /// The outermost come first. A bit-field is left out, and so is a virtual base.
    fn integer_fields(&self) -> Vec<Field> {
        let whole = Member { selector: String::new(), offset: 0, ty: *self };
        let (mut parts, mut found, mut next) = (vec![whole], Vec::new(), 0);
        while let Some(part) = parts.get(next).filter(|_| next < MAX_PARTS) {
            next += 1;
            let (path, offset, ty) = (part.selector.clone(), part.offset, part.ty);
            let mut inner = Vec::new();
            if ty.is_integer() && !path.is_empty() {
                let (size, is_signed) = (ty.bytes() as u32, ty.is_signed());
                found.push(Field { path: path.clone(), offset, size, is_signed });
            } else if ty.tag() == "array_type" && ty.bytes() <= MAX_ARRAY_BYTES {
                inner.extend(
                    (0..ty.bytes()).filter_map(|at| ty.member_at(at).filter(|it| it.offset == at)),
                );
            } else if matches!(ty.tag(), "structure_type" | "class_type" | "union_type") {
                let is_plain = |field: &Node| {
                    !field
                        .field("flags")
                        .is_some_and(|it| it.contains("BitField") || it.contains("Virtual"))
                };
                let start = |field: Node| field.number("offset").unwrap_or(0) / 8;
                inner.extend(
                    ty.members().filter(is_plain).filter_map(|it| ty.field_at(it, start(it))),
                );
            }
            parts.extend(inner.into_iter().map(|it| Member {
                selector: format!("{path}{}", it.selector),
                offset: offset + it.offset,
                ty: it.ty,
            }));
        }
        found
    }

    /// The innermost field or element that holds these bytes.
    pub fn part(&self, mut offset: u64, size: u64) -> Part<'m, 't> {
        let mut part = Part { path: String::new(), ty: *self };
        for _ in 0..MAX_DEPTH {
            match part.ty.member_at(offset) {
                Some(member) if member.ty.bytes() >= size => {
                    part = Part { path: part.path + &member.selector, ty: member.ty };
                    offset -= member.offset;
                }
                _ => break,
            }
        }
        part
    }

    fn member_at(&self, offset: u64) -> Option<Member<'m, 't>> {
        if self.is_vector() {
            self.lane_at(offset)
        } else if self.tag() == "array_type" {
            self.element_at(offset)
        } else {
            self.members().find_map(|field| self.field_at(field, offset))
        }
    }

    fn lane_at(&self, offset: u64) -> Option<Member<'m, 't>> {
        let ty = self.base()?;
        let index = offset.checked_div(ty.bytes())?;
        let selector = match ["x", "y", "z", "w"].get(index as usize) {
            Some(letter) if self.bytes() <= 4 * ty.bytes() => format!(".{letter}"),
            _ => format!(".s{index:x}"),
        };
        Some(Member { selector, offset: index * ty.bytes(), ty })
    }

    fn element_at(&self, offset: u64) -> Option<Member<'m, 't>> {
        let Shape { extents, element } = self.shape();
        let flat_index = offset.checked_div(element.bytes())?;
        let mut selector = String::new();
        let mut outer_index = flat_index;
        for extent in extents.iter().rev().map(|&extent| extent.max(1)) {
            selector = format!("[{}]{selector}", outer_index % extent);
            outer_index /= extent;
        }
        Some(Member { selector, offset: flat_index * element.bytes(), ty: element })
    }

    /// One of a structure's members, if it is a field or a base class that holds this byte.
    fn field_at(&self, field: Node<'t>, byte: u64) -> Option<Member<'m, 't>> {
        let is_static =
            field.field("flags").is_some_and(|flags| flags.contains("DIFlagStaticMember"));
        if field.kind != "DIDerivedType" || is_static {
            return None;
        }
        let offset = field.number("offset").unwrap_or(0) / 8;
        let ty = SourceType { node: field, ..*self }.base()?;
        let selector = field.string("name").map(|name| format!(".{name}")).unwrap_or_default();
        (byte.checked_sub(offset)? < ty.bytes()).then_some(Member { selector, offset, ty })
    }
}
