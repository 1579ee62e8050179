//! `racefree.toml`: options by path and by kernel.
//!
//! A key is the long name of an option, and its value goes through that option's parser, so the
//! file and the command line cannot drift apart.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use clap::{ArgAction, Command, ValueEnum};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Options;
use super::plan::{Section, Variant};
use crate::base::files;
use crate::base::source::{Diagnostic, FileId, SourceMap, Span};
use crate::report::{FailOn, Message};

/// The keys that no table may hold.
const TOP_KEYS: [&str; 4] = ["exclude", "baseline", "compile-commands", "fail-on"];

type Value<'a> = Spanned<DeValue<'a>>;

#[derive(Debug)]
pub(crate) struct Config {
    pub path: PathBuf,
    /// Where its patterns start, as a canonical path.
    pub root: PathBuf,
    pub claims: Vec<Claim>,
    /// It is only ever read.
    pub baseline: Option<PathBuf>,
    pub compile_commands: Option<PathBuf>,
    pub fail_on: Option<FailOn>,
    exclude: Option<Gitignore>,
    sections: Vec<ScopedSection>,
}

/// Something that a configuration names, and so expects to exist.
#[derive(Debug)]
pub(crate) struct Claim {
    pub selector: Selector,
    pub if_unmatched: Message,
}

#[derive(Debug)]
pub(crate) enum Selector {
    /// One pattern of a `path`.
    Path(Gitignore),
    /// One pattern of a `kernel`, and the `path` beside it.
    Kernel { pattern: String, paths: Option<Gitignore> },
    /// One folder of an `include`.
    Folder(PathBuf),
}

#[derive(Debug)]
struct ScopedSection {
    /// The files that it is for, or `None` for all.
    paths: Option<Gitignore>,
    section: Section,
}

impl Config {
    pub fn parse(file: FileId, sources: &SourceMap, root: PathBuf) -> Result<Config, Diagnostic> {
        let source = sources.file(file);
        let mut reader = Reader {
            file,
            folder: source.path.parent().unwrap_or(Path::new("")),
            options: Options::command(),
            sources,
            claims: Vec::new(),
        };
        let table = DeTable::parse(&source.text)
            .map_err(|error| reader.error(error.span().unwrap_or_default(), error.message()))?
            .into_inner();
        let section =
            reader.section(&table, &[&TOP_KEYS[..], &["override", "variant"]].concat())?;
        let mut sections = vec![ScopedSection { paths: None, section }];
        for table in reader.tables(table.get("override"))? {
            let own_keys = ["path", "kernel", "variant", "for-variant"];
            let mut section = reader.section(table.get_ref(), &own_keys)?;
            let paths =
                table.get_ref().get("path").map(|paths| reader.patterns(paths)).transpose()?;
            for item in table.get_ref().get("path").into_iter().flat_map(items) {
                let pattern = reader.patterns(item)?;
                // A pattern with `!` only takes files away from the others.
                if pattern.num_ignores() > 0 {
                    reader.claim(item, Selector::Path(pattern), "matches no kernel file")?;
                }
            }
            if let Some(kernels) = table.get_ref().get("kernel") {
                for (item, pattern) in items(kernels).iter().zip(reader.strings(kernels)?) {
                    let selector = Selector::Kernel { pattern, paths: paths.clone() };
                    reader.claim(item, selector, "matches no kernel")?;
                }
                section.kernels = reader.strings(kernels)?;
                if section.kernels.is_empty() {
                    return Err(reader.error(kernels.span(), "expected at least one kernel"));
                }
            }
            if let Some(name) = table.get_ref().get("for-variant") {
                section.for_variant = name.get_ref().as_str().map(str::to_owned);
                let is_alone = section.kernels.is_empty() || !section.variants.is_empty();
                if section.for_variant.is_none() || is_alone {
                    let rule = "`for-variant` takes one name, in an override that has a `kernel` \
                                and no variants of its own";
                    return Err(reader.error(name.span(), rule));
                }
            }
            sections.push(ScopedSection { paths, section });
        }
        let exclude = table.get("exclude").map(|paths| reader.patterns(paths)).transpose()?;
        let path = |key| table.get(key).map(|value| reader.path(value)).transpose();
        Ok(Config {
            path: source.path.clone(),
            root,
            baseline: path("baseline")?,
            compile_commands: path("compile-commands")?,
            fail_on: table.get("fail-on").map(|value| reader.fail_on(value)).transpose()?,
            claims: reader.claims,
            exclude,
            sections,
        })
    }

    pub fn excludes(&self, file: &Path) -> bool {
        self.exclude.as_ref().is_some_and(|patterns| self.matches(patterns, file))
    }

    /// The sections for a file, given by its canonical path.
    pub fn sections(&self, file: &Path) -> impl Iterator<Item = &Section> {
        let applies = move |paths: &Option<Gitignore>| {
            paths.as_ref().is_none_or(|paths| self.matches(paths, file))
        };
        self.sections.iter().filter(move |it| applies(&it.paths)).map(|it| &it.section)
    }

    pub fn matches(&self, patterns: &Gitignore, file: &Path) -> bool {
        let inside = file.strip_prefix(&self.root).unwrap_or(file);
        let relative: PathBuf =
            inside.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        // With `--config`, the way to a file may start with `..`.
        let is_named_from_root = || {
            !file.starts_with(&self.root)
                && patterns.matched(files::relative_to(&self.root, file), false).is_ignore()
        };
        patterns.matched_path_or_any_parents(relative, false).is_ignore() || is_named_from_root()
    }
}

struct Reader<'a> {
    file: FileId,
    folder: &'a Path,
    options: Command,
    sources: &'a SourceMap,
    claims: Vec<Claim>,
}

impl Reader<'_> {
    fn claim(&mut self, item: &Value, selector: Selector, lack: &str) -> Result<(), Diagnostic> {
        let warning = self.error(item.span(), format!("`{}` {lack}", self.strings(item)?.concat()));
        self.claims.push(Claim { selector, if_unmatched: Message::resolve(warning, self.sources) });
        Ok(())
    }

    fn error(&self, at: Range<usize>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(
            Span { file: self.file, start: at.start as u32, end: at.end as u32 },
            message,
        )
    }

    fn section(&mut self, table: &DeTable, own_keys: &[&str]) -> Result<Section, Diagnostic> {
        let mut section = Section { options: self.options(table, own_keys)?, ..Section::default() };
        for table in self.tables(table.get("variant"))? {
            let options = self.options(table.get_ref(), &["name"])?;
            let name = table
                .get_ref()
                .get("name")
                .and_then(|name| name.get_ref().as_str())
                .map(str::to_owned);
            if name.is_none() || section.variants.iter().any(|other| other.name == name) {
                return Err(
                    self.error(table.span(), "each variant needs a `name` of its own, as a string")
                );
            }
            section.variants.push(Variant { name, options });
        }
        Ok(section)
    }

    /// Reads every key but the table's own as an option.
    fn options(&mut self, table: &DeTable, own_keys: &[&str]) -> Result<Options, Diagnostic> {
        let mut entries: Vec<_> =
            table.iter().filter(|(key, _)| !own_keys.contains(&&**key.get_ref())).collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        // The words so far are parsed after each key, so that an error points at its cause.
        let mut words = Vec::new();
        let mut options = Options::default();
        for (key, value) in entries {
            let name: &str = key.get_ref();
            let Some(option) =
                self.keys().find(|option| spellings(option).any(|spelling| spelling == name))
            else {
                return Err(self.unknown_key(name, key.span(), own_keys));
            };
            let texts = self.strings(value)?;
            let usual_cause =
                if is_switch(option) { "expected true or false" } else { "it is empty" };
            match option.get_action() {
                ArgAction::Append => {
                    words.extend(texts.iter().map(|text| format!("--{name}={text}")))
                }
                _ => words.push(format!("--{name}={}", texts.join(","))),
            }
            let parsed = Options::parse(&mut self.options, &words);
            let invalid = |reason| self.error(value.span(), format!("invalid `{name}`: {reason}"));
            options = parsed.map_err(|error| {
                let cause = std::error::Error::source(&error);
                invalid(cause.map_or(usual_cause.to_owned(), ToString::to_string))
            })?;
            options.settings().map_err(invalid)?;
        }
        let options = options.anchored_at(self.folder);
        for (item, folder) in table.get("include").into_iter().flat_map(items).zip(&options.include)
        {
            self.claim(item, Selector::Folder(folder.clone()), "is not a folder")?;
        }
        Ok(options)
    }

    /// Here `kernel` picks the kernels that an override is for, so it is not the option of that
    /// name.
    fn keys(&self) -> impl Iterator<Item = &clap::Arg> {
        self.options
            .get_arguments()
            .filter(|option| !option.is_hide_set() && option.get_id() != "kernel")
    }

    fn unknown_key(&self, key: &str, at: Range<usize>, own_keys: &[&str]) -> Diagnostic {
        let error = self.error(at, format!("unknown key `{key}`"));
        if matches!(key, "path" | "kernel" | "for-variant") {
            return error.help("it belongs in an `[[override]]` table");
        }
        if TOP_KEYS.contains(&key) {
            return error.help("it belongs at the top of the file, before any table");
        }
        let known = self.keys().flat_map(spellings).chain(own_keys.iter().copied());
        let likeness = |name: &str| strsim::jaro_winkler(key, name);
        match known.max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
            Some(name) if likeness(name) > 0.75 => error.help(format!("did you mean `{name}`?")),
            _ => error.help(
                "keys are the long options under Checks, Launch and Source \
                 in `racefree verify --help`",
            ),
        }
    }

    /// A value, or each item of an array, as it would be typed on the command line.
    fn strings(&self, value: &Value) -> Result<Vec<String>, Diagnostic> {
        let text = |item: &Value| match item.get_ref() {
            DeValue::String(text) => Ok(text.to_string()),
            DeValue::Boolean(flag) => Ok(flag.to_string()),
            DeValue::Float(number) => Ok(number.as_str().to_owned()),
            DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())
                .map(|number| number.to_string())
                .map_err(|_| self.error(item.span(), "this number is too large")),
            _ => Err(self.error(item.span(), "expected a string, a number, true or false")),
        };
        items(value).iter().map(text).collect()
    }

    fn path(&self, value: &Value) -> Result<PathBuf, Diagnostic> {
        let text = value.get_ref().as_str().filter(|text| !text.is_empty());
        let text = text.ok_or_else(|| self.error(value.span(), "expected a path, as a string"))?;
        Ok(self.folder.join(text))
    }

    fn fail_on(&self, value: &Value) -> Result<FailOn, Diagnostic> {
        let choice = value.get_ref().as_str().and_then(|text| FailOn::from_str(text, false).ok());
        choice.ok_or_else(|| self.error(value.span(), r#"expected "defect" or "unknown""#))
    }

    fn patterns(&self, value: &Value) -> Result<Gitignore, Diagnostic> {
        let invalid =
            |error: ignore::Error| self.error(value.span(), format!("invalid pattern: {error}"));
        let mut builder = GitignoreBuilder::new(".");
        for pattern in self.strings(value)? {
            let anchored = pattern.strip_prefix("./").map(|rest| format!("/{rest}"));
            builder.add_line(None, &anchored.unwrap_or(pattern)).map_err(invalid)?;
        }
        builder.build().map_err(invalid)
    }

    fn tables<'v, 't>(
        &self,
        value: Option<&'v Value<'t>>,
    ) -> Result<Vec<Spanned<&'v DeTable<'t>>>, Diagnostic> {
        let table = |item: &'v Value<'t>| match item.get_ref() {
            DeValue::Table(table) => Ok(Spanned::new(item.span(), table)),
            _ => Err(self.error(item.span(), "expected a table")),
        };
        value.into_iter().flat_map(items).map(table).collect()
    }
}

/// An array's items. Any other value stands for an array of one.
fn items<'v, 't>(value: &'v Value<'t>) -> &'v [Value<'t>] {
    match value.get_ref() {
        DeValue::Array(items) => items,
        _ => std::slice::from_ref(value),
    }
}

fn is_switch(option: &clap::Arg) -> bool {
    option.is_require_equals_set()
}

fn spellings(option: &clap::Arg) -> impl Iterator<Item = &str> {
    option.get_long().into_iter().chain(option.get_all_aliases().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::driver::options::print::to_toml;

    fn parse(text: &str) -> Result<Config, (String, Diagnostic)> {
        let mut sources = SourceMap::default();
        let file = sources.add("racefree.toml", text.as_bytes());
        Config::parse(file, &sources, "/tree".into())
            .map_err(|error| (sources.text(error.labels[0].0).into(), error))
    }

    #[test]
    fn errors_point_at_their_cause() {
        for (text, culprit, said) in [
            ("local-sise = 4", "local-sise", "did you mean `local-size`?"),
            ("[[overide]]\npath = 'a'", "overide", "did you mean `override`?"),
            ("kernel = 'k'", "kernel", "[[override]]"),
            ("clang = 'cc'", "clang", "unknown key"),
            ("dump-smt = 'out'", "dump-smt", "unknown key"),
            ("local-size = [4, 0]", "[4, 0]", "positive"),
            ("strict = 1", "1", "true or false"),
            ("num-groups = 1\nglobal-size = 64", "64", "both"),
            ("define = [{ a = 1 }]", "{ a = 1 }", "expected a string"),
            ("[[variant]]\nstrict = true", "[[variant]]", "name"),
            ("fail-on = 'race'", "'race'", "\"defect\" or"),
            ("baseline = true", "true", "expected a path"),
            ("write-baseline = 'b.json'", "write-baseline", "unknown key"),
            ("[[override]]\nfail-on = 'defect'", "fail-on", "top of the file"),
            ("exclude = 'a{'", "'a{'", "invalid pattern"),
        ] {
            let (at, error) = parse(text).unwrap_err();
            assert!(at.starts_with(culprit), "{text}: at {at}");
            assert!(
                format!("{} {:?}", error.message, error.help).contains(said),
                "{text}: {error:?}"
            );
        }
    }

    #[test]
    fn patterns_work_as_in_gitignore() {
        let config = parse("exclude = ['vendor', './gen/*.cu', '*.gbpl', '!keep.gbpl']").unwrap();
        for file in
            ["/tree/a/vendor/b/k.cu", "/tree/gen/k.cu", "/tree/a/k.gbpl", "/elsewhere/k.gbpl"]
        {
            assert!(config.excludes(Path::new(file)), "{file}");
        }
        for file in ["/tree/a/gen/k.cu", "/tree/vendors/k.cu", "/tree/keep.gbpl"] {
            assert!(!config.excludes(Path::new(file)), "{file}");
        }
    }

    #[test]
    fn every_option_is_printed_as_it_is_read() {
        let value = |option: &clap::Arg| match option.get_id().as_str() {
            "local_size" | "num_groups" => "[4, '*']",
            "global_offset" => "[0, 8]",
            "cluster_size" => "[2, 2]",
            "kernel_args" => "'k,0x1f,*'",
            "language" => "'opencl'",
            "cl_std" => "'CL2.0'",
            "cuda_std" => "'c++17'",
            "instances" => "['k<float, 2>']",
            "arch" => "'sm_80'",
            "requires" => r#"['n > "1"', '-n < 0']"#,
            "define" => "['A', 'B=1']",
            _ if is_switch(option) => "true",
            _ => "32",
        };
        let reader = Reader {
            file: FileId(0),
            folder: Path::new(""),
            options: Options::command(),
            sources: &SourceMap::default(),
            claims: Vec::new(),
        };
        let keys = reader.keys().filter(|option| option.get_id() != "global_size");
        let text: String = keys
            .map(|option| format!("{} = {}\n", option.get_long().unwrap(), value(option)))
            .collect();
        let options = |text: &str| parse(text).unwrap().sections.remove(0).section.options;
        assert_eq!(options(&to_toml(&options(&text))), options(&text));
        assert_eq!(to_toml(&options(&text)).lines().count(), text.lines().count());
    }
}
