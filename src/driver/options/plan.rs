//! Stacks the layers of options that apply to one file.

use super::Options;
use crate::base::text::template_name;

/// Options that apply to some kernels, or to all, with the forms in which to check them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Section {
    /// Kernel names, in which `*` stands for any text. With none, the section is about whole files.
    pub kernels: Vec<String>,
    /// It is only for the kernels' variant of this name, and wins over that variant's options.
    pub for_variant: Option<String>,
    pub options: Options,
    pub variants: Vec<Variant>,
}

/// One form in which a file or a kernel is checked.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Variant {
    pub name: Option<String>,
    pub options: Options,
}

/// Everything that sets options for one file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Plan {
    /// From the compilation database and the configuration; later ones win.
    pub sections: Vec<Section>,
    /// The header under the command line. It wins over every section.
    pub top: Options,
}

impl Plan {
    /// The forms of the whole file, before the top layer.
    pub fn file_variants(&self) -> Vec<Variant> {
        expand(
            &Variant::default(),
            self.sections.iter().filter(|section| section.kernels.is_empty()),
        )
    }

    /// The forms of one kernel within a form of its file, before the top layer.
    pub fn kernel_variants(&self, file: &Variant, kernel: &str) -> Vec<Variant> {
        let names = |pattern: &String| names_kernel(pattern, kernel);
        let own = self.sections.iter().filter(|section| section.kernels.iter().any(names));
        let (narrow, wide): (Vec<_>, Vec<_>) = own.partition(|it| it.for_variant.is_some());
        let mut variants = expand(file, wide.into_iter());
        for variant in &mut variants {
            for section in narrow.iter().filter(|it| it.for_variant == variant.name) {
                variant.options.overlay(&section.options);
            }
        }
        variants
    }

    pub fn in_force(&self, variant: &Variant) -> Options {
        let mut options = variant.options.clone();
        options.overlay(&self.top);
        options
    }
}

/// Whether the `kernel` of an override picks this kernel.
pub(crate) fn names_kernel(pattern: &str, kernel: &str) -> bool {
    matches(pattern, kernel) || matches(pattern, template_name(kernel))
}

/// Applies the sections in order. The last one that has variants supplies them, and they win.
fn expand<'a>(base: &Variant, sections: impl Iterator<Item = &'a Section>) -> Vec<Variant> {
    let mut common = base.clone();
    let mut variants: &[Variant] = &[];
    for section in sections {
        common.options.overlay(&section.options);
        if !section.variants.is_empty() {
            variants = &section.variants;
        }
    }
    if variants.is_empty() {
        return vec![common];
    }
    let apply = |variant: &Variant| {
        let mut options = common.options.clone();
        options.overlay(&variant.options);
        let names: Vec<&str> =
            [&common.name, &variant.name].into_iter().flatten().map(String::as_str).collect();
        Variant { name: Some(names.join(", ")), options }
    };
    variants.iter().map(apply).collect()
}

/// The pattern that only this name fits.
pub(crate) fn literal(name: &str) -> String {
    name.replace('*', "\\*")
}

/// Whether a name fits a pattern, in which `*` stands for any text, and `\*` for a star.
fn matches(pattern: &str, name: &str) -> bool {
    // No name has this character, so it can stand for the stars that are no wildcards.
    const STAR: &str = "\0";
    fits(&pattern.replace("\\*", STAR), &name.replace('*', STAR))
}

fn fits(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(mut unmatched) = name.strip_prefix(first).and_then(|name| name.strip_suffix(last))
    else {
        return false;
    };
    for part in middle.split('*') {
        match unmatched.split_once(part) {
            Some((_, after)) => unmatched = after,
            None => return false,
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_stands_for_any_text() {
        assert!(matches("scan", "scan") && matches("*", "") && matches("s*_*2", "scan_up2"));
        assert!(!matches("scan", "scan2") && !matches("ab*ba", "aba") && !matches("*x*", "scan"));
        assert!(matches(r"k<int\*>", "k<int*>") && !matches(r"k<int\*>", "k<int**>"));
        assert!(matches("k<int*>", "k<int*>") && matches("k<int*>", "k<int**>"));
    }
}
