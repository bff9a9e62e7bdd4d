//! Run files, and the settings that override them.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::{Error, Result};

/// Bytes of a UTF-8 file as text, without a byte-order mark.
pub(crate) fn decode<'a>(path: &Path, bytes: &'a [u8]) -> Result<&'a str> {
    let text =
        str::from_utf8(bytes).map_err(|_| Error::reading(path, "it is not UTF-8 text").fix("save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}'))
}

/// The text of a UTF-8 file, without a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(decode(path, &std::fs::read(path).map_err(|cause| Error::reading(path, cause))?)?.into())
}

/// The same without a last line that a run is still writing, or was killed in.
pub fn read_whole_lines(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|cause| Error::reading(path, cause))?;
    Ok(decode(path, &bytes[..bytes.iter().rposition(|&byte| byte == b'\n').unwrap_or(0)])?.into())
}

/// TOML in which each number with Fortran's exponent letter D is written as TOML has it.
fn without_fortran(mut text: String) -> String {
    let is_outside = |c: char| !(c.is_ascii_alphanumeric() || "+-.".contains(c));
    while let Some((before, after)) =
        DeTable::parse(&text).err().and_then(|error| text.split_at_checked(error.span()?.start))
    {
        let start = before.trim_end_matches(|c| !is_outside(c)).len();
        let word = start..before.len() + after.find(is_outside).unwrap_or(after.len());
        match crate::table::number(&text[word.clone()]).filter(|_| text[word.clone()].contains(['D', 'd'])) {
            Some(number) => text.replace_range(word, &format!("{number:e}")),
            None => break,
        }
    }
    text
}

/// A run file with its overrides.
pub struct RunFile {
    path: PathBuf,
    /// The file, and then each override as a line of TOML. Each is padded in front to the length of all before it, so
    /// that a position tells which of them it is in.
    sources: Vec<String>,
}

impl RunFile {
    /// Reads a run file. Each override is `KEY=VALUE`, with a dotted key.
    pub fn read(path: &Path, overrides: &[String]) -> Result<Self> {
        Self::new(path, read_text(path)?, overrides)
    }

    /// A run file with this text. `path` names it in errors, and paths in it are relative to that.
    pub fn new(path: &Path, text: String, overrides: &[String]) -> Result<Self> {
        let mut sources = vec![without_fortran(text)];
        for setting in overrides {
            let (key, value) = setting.split_once('=').ok_or_else(|| {
                Error::input(format!("`{setting}` has no value")).at("--set").fix("write KEY=VALUE, as in time.end=2")
            })?;
            // The shell has usually eaten the quotes of a string.
            let plain = without_fortran(format!("x = {}", value.trim())).split_off(4);
            let value = if DeValue::parse(&plain).is_ok() { plain } else { toml::Value::from(value).to_string() };
            let padding = " ".repeat(sources.last().map_or(0, String::len) + 1);
            sources.push(format!("{padding}{} = {value}", key.trim()));
        }
        Ok(Self { path: path.into(), sources })
    }

    /// The file's name without its extension.
    pub fn stem(&self) -> String {
        self.path.file_stem().unwrap_or("run".as_ref()).to_string_lossy().into()
    }

    /// A path given in the file, made absolute.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        let joined = self.path.parent().unwrap_or(Path::new("")).join(path);
        std::path::absolute(&joined).unwrap_or(joined)
    }

    /// The value of `problem`.
    pub fn problem(&self) -> Result<String> {
        #[derive(Deserialize)]
        struct Head {
            problem: Option<String>,
        }
        self.parse::<Head>()?.problem.ok_or_else(|| {
            Error::input("the run file does not say which solver it is for")
                .at(self.path.display())
                .fix("start it with problem = \"nbody\", \"relativity\" or \"deltaf\"")
        })
    }

    /// The settings.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(toml::Deserializer::from(self.merged()?)).map_err(|error| self.explained(&error))
    }

    /// Bad input at a dotted key such as `hole.1.mass`, or else at the nearest table around it that is in the file.
    pub fn error(&self, key: &str, message: impl std::fmt::Display) -> Error {
        self.locate(key, Error::input(message))
    }

    /// Places an error at a key, as [`error`](Self::error) does.
    pub fn locate(&self, key: &str, error: Error) -> Error {
        let Ok(root) = self.merged() else { return error };
        let root = DeValue::Table(root.into_inner());
        let (mut value, mut span) = (&root, None);
        for part in key.split('.') {
            let Some(inner) = part.parse::<usize>().map_or_else(|_| value.get(part), |n| value.get(n)) else { break };
            (value, span) = (inner.get_ref(), Some(inner.span()));
        }
        self.placed(error, span)
    }

    fn merged(&self) -> Result<Spanned<DeTable<'_>>> {
        let mut tables =
            self.sources.iter().map(|source| DeTable::parse(source).map_err(|error| self.explained(&error)));
        let mut root = tables.next().expect("the file is the first source")?;
        for table in tables {
            merge(root.get_mut(), table?.into_inner());
        }
        Ok(root)
    }

    fn placed(&self, error: Error, span: Option<Range<usize>>) -> Error {
        let Some(Range { start, .. }) = span.filter(|span| span.end > 0) else { return error.at(self.path.display()) };
        match self.sources.iter().position(|source| start <= source.len()) {
            Some(0) => {
                let before = self.sources[0].as_bytes()[..start].iter().filter(|&&byte| byte == b'\n').count();
                error.at_line(&self.path, before + 1, self.sources[0].lines().nth(before).unwrap_or(""))
            }
            Some(n) => error.at(format!("--set {}", self.sources[n].trim())),
            None => error.at(self.path.display()),
        }
    }

    /// Puts a parser's complaint in the user's terms.
    fn explained(&self, error: &toml::de::Error) -> Error {
        let message = error.message();
        let mut quoted = message.split('`').skip(1).step_by(2);
        let explained = match (message.split(" `").next(), quoted.next()) {
            (Some(kind @ ("unknown field" | "unknown variant")), Some(word)) => {
                let known: Vec<&str> = quoted.collect();
                let distance = |name: &&&str| strsim::damerau_levenshtein(&word.to_lowercase(), &name.to_lowercase());
                let nearest = known.iter().min_by_key(distance).filter(|name| distance(name) <= word.len() / 3 + 1);
                let fix = nearest
                    .map_or(format!("use one of {}", known.join(", ")), |name| format!("did you mean `{name}`?"));
                Error::input(format!("unknown {} `{word}`", if kind == "unknown field" { "key" } else { "value" }))
                    .fix(fix)
            }
            (Some("missing field"), Some(key)) => Error::input(format!("`{key}` is missing"))
                .fix(format!("add `{key}`; `triskele example` has complete run files")),
            _ => Error::input(message),
        };
        self.placed(explained, error.span())
    }
}

/// Lays `over` on `base`. A number as a key reaches into an array of tables.
fn merge<'a>(base: &mut DeTable<'a>, over: DeTable<'a>) {
    for (key, value) in over {
        match base.get_mut(&key) {
            Some(old) => merge_value(old, value),
            None => _ = base.insert(key, value),
        }
    }
}

fn merge_value<'a>(old: &mut Spanned<DeValue<'a>>, new: Spanned<DeValue<'a>>) {
    let span = new.span();
    let index = |key: &str, len: usize| key.parse::<usize>().ok().filter(|&n| n < len);
    match (old.get_mut(), new.into_inner()) {
        (DeValue::Table(base), DeValue::Table(over)) => merge(base, over),
        (DeValue::Array(items), DeValue::Table(over))
            if over.keys().all(|key| index(key.get_ref(), items.len()).is_some()) =>
        {
            for (key, value) in over {
                let n = index(key.get_ref(), items.len()).expect("checked above");
                merge_value(&mut items.as_mut()[n], value);
            }
        }
        (_, new) => *old = Spanned::new(span, new),
    }
}
