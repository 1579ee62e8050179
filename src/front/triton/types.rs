//! The types of TTIR: scalars, and blocks of them.

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Type {
    /// Empty for a scalar.
    pub shape: Vec<u64>,
    pub element: Element,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Element {
    Integer {
        bits: u32,
    },
    Float {
        bits: u32,
    },
    Pointer {
        target_bytes: u32,
    },
    /// An integer with no bound, which counts the iterations of a loop.
    Count,
    Other,
}

/// Triton's own limit.
const MAX_ELEMENTS: u64 = 1 << 20;

impl Type {
    pub const BOOL: Type = Type::scalar(Element::Integer { bits: 1 });
    pub const OTHER: Type = Type::scalar(Element::Other);

    pub const fn scalar(element: Element) -> Type {
        Type { shape: Vec::new(), element }
    }

    /// As `tensor<16x4x!tt.ptr<f32>>`.
    pub fn parse(text: &str) -> Type {
        let Some(mut rest) = text.strip_prefix("tensor<").and_then(|it| it.strip_suffix('>'))
        else {
            return Type::scalar(Element::parse(text));
        };
        let (mut shape, mut elements) = (Vec::new(), 1_u64);
        while let Some((size, after)) = rest.split_once('x')
            && let Ok(size) = size.parse()
        {
            shape.push(size);
            elements = elements.saturating_mul(size);
            rest = after;
        }
        let is_valid = (1..=MAX_ELEMENTS).contains(&elements);
        if is_valid { Type { shape, element: Element::parse(rest) } } else { Type::OTHER }
    }

    pub fn elements(&self) -> u64 {
        self.shape.iter().product()
    }

    /// The shape without its axes of size 1.
    pub fn squeezed(&self) -> Vec<u64> {
        self.shape.iter().copied().filter(|&size| size > 1).collect()
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self.element, Element::Pointer { .. })
    }

    /// What a load through these pointers gives.
    pub fn of_targets(text: &str) -> Type {
        let target = text.split_once("!tt.ptr<").map(|(_, rest)| rest);
        let target = target.and_then(|rest| rest.split([',', '>']).next());
        Type { element: target.map_or(Element::Other, Element::parse), ..Type::parse(text) }
    }
}

impl Element {
    fn parse(text: &str) -> Element {
        let bits = |digits: &str| {
            let digits = digits.split(|c: char| !c.is_ascii_digit()).next();
            digits.and_then(|it| it.parse().ok()).filter(|bits| (1..=64).contains(bits))
        };
        if let Some(target) = text.strip_prefix("!tt.ptr<") {
            match Element::parse(target.split([',', '>']).next().unwrap_or_default()) {
                Element::Integer { bits } | Element::Float { bits } => {
                    Element::Pointer { target_bytes: bits.div_ceil(8) }
                }
                _ => Element::Other,
            }
        } else if let Some(bits) = text.strip_prefix('i').and_then(bits) {
            Element::Integer { bits }
        } else if let Some(bits) = text.trim_start_matches('b').strip_prefix('f').and_then(bits) {
            Element::Float { bits }
        } else {
            Element::Other
        }
    }
}
