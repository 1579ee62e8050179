//! The root of the tree that a file is in, so that the cache can serve another clone of that tree.

use std::path::{Path, PathBuf};

use super::CONFIG_NAME;
use crate::base::files;

/// What stands for the root in a key. No path has this character.
const PLACEHOLDER: &str = "\0";

/// Macros and functions that give code the absolute path of its file.
const PATH_OF_FILE: [&str; 4] = ["__FILE__", "__BASE_FILE__", "__builtin_FILE", "source_location"];

/// A canonical folder. `None` if its name is one that quoting would change, as it then could not
/// be found in a text.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(super) struct Root(Option<String>);

impl Root {
    /// The repository, or else the folder of the configuration, or else where the search starts:
    /// at the working folder if the file is named from there, and otherwise at the file's own.
    pub fn of(file: &Path) -> Root {
        let folder = files::folder_of(file);
        let here = std::env::current_dir().ok();
        let start: PathBuf =
            here.filter(|here| file.is_relative() && folder.starts_with(here)).unwrap_or(folder);
        let with = |name| start.ancestors().find(|folder| folder.join(name).exists());
        let root = with(".git").or_else(|| with(CONFIG_NAME)).unwrap_or(&start);
        let is_plain = |text: &&str| format!("{text:?}") == format!("\"{text}\"");
        let text = root.to_str().filter(|_| root.is_absolute() && root.parent().is_some());
        Root(text.filter(is_plain).map(str::to_owned))
    }

    /// The text, as it is in any clone.
    pub fn portable(&self, text: &str) -> String {
        self.replace(text, PLACEHOLDER)
    }

    /// The text, as it is in the clone at `other`.
    pub fn moved_to(&self, other: &Root, text: &str) -> Option<String> {
        let new = other.0.as_ref().filter(|_| self.0.is_some());
        if self == other { Some(text.to_owned()) } else { Some(self.replace(text, new?)) }
    }

    /// Whether code with this text could mean something else in another clone.
    pub fn matters_to(&self, text: &str) -> bool {
        PATH_OF_FILE.iter().any(|name| text.contains(name)) || self.portable(text) != text
    }

    /// Only where a path starts with the root: `/src` is not in `lib/src/k.cu` or in `/srcs`.
    fn replace(&self, text: &str, new: &str) -> String {
        let Some(root) = &self.0 else { return text.to_owned() };
        let in_name = |c: char| c.is_alphanumeric() || "._-+~@".contains(c);
        let (mut result, mut copied) = (String::new(), 0);
        for (at, _) in text.match_indices(root) {
            let (before, after) = (&text[..at], &text[at + root.len()..]);
            if !before.ends_with(|c| in_name(c) || c == '/') && after.starts_with(['/', '"']) {
                result.extend([&text[copied..at], new]);
                copied = at + root.len();
            }
        }
        result + &text[copied..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_in_the_tree_move() {
        let [old, new] = ["/src", "/a b"].map(|path| Root(Some(path.to_owned())));
        let text = r#"["/src", "at /src/k.cu:1", "lib/src/k.cu", "/srcs/k.cu", "/usr/src/k.cu"]"#;
        let moved = r#"["/a b", "at /a b/k.cu:1", "lib/src/k.cu", "/srcs/k.cu", "/usr/src/k.cu"]"#;
        assert_eq!(old.moved_to(&new, text).unwrap(), moved);
        assert_eq!(old.portable(text), new.portable(moved));
        assert_eq!(Root(None).moved_to(&new, text), None);
    }
}
