//! Turns any text into a Boogie name that nothing else has.

use rustc_hash::FxHashMap;

use crate::boogie_ast::is_plain_name;

/// Each name that is taken, with the last suffix that was tried on it.
#[derive(Default)]
pub(super) struct Names(FxHashMap<String, u32>);

impl Names {
    /// The name nearest to the wish.
    pub fn fresh(&mut self, wish: &str) -> String {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "'~#$^_.?`".contains(c);
        let mut stem = wish.replace(|c| !allowed(c), "_");
        if stem.is_empty() || stem.starts_with(|c: char| c.is_ascii_digit() || c == '#') {
            stem.insert(0, '_');
        }
        if !is_plain_name(&stem) {
            stem.push('_');
        }
        let (mut name, mut suffix) = (stem.clone(), self.0.get(&stem).copied().unwrap_or(1));
        while self.0.contains_key(&name) {
            suffix += 1;
            name = format!("{stem}_{suffix}");
        }
        self.0.insert(name.clone(), 1);
        self.0.insert(stem, suffix);
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_legal_and_distinct() {
        let mut names = Names::default();
        let found = ["x", "x_2", "x", "x", "if", "2nd", "scan<int, 4>", "größe", ""]
            .map(|wish| names.fresh(wish));
        assert_eq!(found, ["x", "x_2", "x_3", "x_4", "if_", "_2nd", "scan_int__4_", "gr__e", "_"]);
    }
}
