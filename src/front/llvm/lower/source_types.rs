//! What the debug information says of a variable's type: its shape, its fields' names, and their
//! signs.

use crate::front::llvm::parse::{Module, Node};
use crate::ir::Layout;

/// How many typedefs, qualifiers and nested aggregates are followed.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct SourceType<'m, 't> {
    module: &'m Module<'t>,
    /// With no typedef or qualifier round it.
    node: Node<'t>,
    constant: bool,
}

/// A scalar inside a variable.
pub(super) struct Part<'m, 't> {
    /// Such as `.size.x` or `[2]`.
    pub path: String,
    pub ty: SourceType<'m, 't>,
}

impl<'m, 't> SourceType<'m, 't> {
    pub fn of_variable(module: &'m Module<'t>, variable: Node<'t>) -> Option<Self> {
        Self::new(module, module.child(variable, "type")?)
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

    /// The extents of an array, outermost first, and its elements' type. Anything else has no
    /// extents.
    fn dimensions(&self) -> (Vec<u64>, Self) {
        let (mut extents, mut element) = (Vec::new(), *self);
        for _ in 0..MAX_DEPTH {
            let is_array = element.tag() == "array_type" && !element.is_vector();
            let Some(base) = element.base().filter(|_| is_array) else { break };
            extents.extend(element.members().map(|range| range.number("count").unwrap_or(0)));
            element = SourceType { constant: base.constant || element.constant, ..base };
        }
        (extents, element)
    }

    pub fn is_constant(&self) -> bool {
        self.dimensions().1.constant
    }

    /// The layout of a variable of this type or, if `repeated`, of a buffer of them.
    pub fn layout(&self, repeated: bool) -> Layout {
        let (extents, element) = self.dimensions();
        Layout {
            unit_bits: 8,
            element_bits: u32::try_from(8 * element.bytes()).unwrap_or(0),
            scalar: extents.is_empty() && !repeated,
            inner_dimensions: extents
                .into_iter()
                .skip(usize::from(!repeated))
                .map(|extent| extent.max(1))
                .collect(),
        }
    }

    /// The innermost field or element that holds these bytes.
    pub fn part(&self, mut offset: u64, size: u64) -> Part<'m, 't> {
        let mut part = Part { path: String::new(), ty: *self };
        for _ in 0..MAX_DEPTH {
            let Some((step, start, inner)) =
                part.ty.enter(offset).filter(|found| found.2.bytes() >= size)
            else {
                break;
            };
            part = Part { path: part.path + &step, ty: inner };
            offset -= start;
        }
        part
    }

    /// The name, the offset and the type of the field or element at an offset.
    fn enter(&self, offset: u64) -> Option<(String, u64, Self)> {
        if self.is_vector() {
            let lane = self.base()?;
            let index = offset.checked_div(lane.bytes())?;
            let letter = ["x", "y", "z", "w"]
                .get(index as usize)
                .filter(|_| self.bytes() <= 4 * lane.bytes());
            return Some((
                letter.map_or(format!(".s{index:x}"), |letter| format!(".{letter}")),
                index * lane.bytes(),
                lane,
            ));
        }
        if self.tag() == "array_type" {
            let (extents, element) = self.dimensions();
            let flat = offset.checked_div(element.bytes())?;
            let index = |(rest, text): (u64, String), extent: &u64| {
                (rest / extent.max(&1), format!("[{}]{text}", rest % extent.max(&1)))
            };
            return Some((
                extents.iter().rfold((flat, String::new()), index).1,
                flat * element.bytes(),
                element,
            ));
        }
        self.members().filter(|member| member.kind == "DIDerivedType").find_map(|member| {
            let is_static =
                member.field("flags").is_some_and(|flags| flags.contains("DIFlagStaticMember"));
            let (start, ty) = (
                member.number("offset").unwrap_or(0) / 8,
                SourceType { node: member, ..*self }.base()?,
            );
            let name = member.string("name").map(|name| format!(".{name}")).unwrap_or_default();
            (!is_static && offset.checked_sub(start)? < ty.bytes()).then_some((name, start, ty))
        })
    }
}
