//! The types that a crate deserialises, read from its source as rustfmt lays it out.

use std::path::{Path, PathBuf};

/// A type, a field or a variant.
#[derive(Clone, Default)]
pub struct Item {
    pub name: String,
    pub comment: String,
    /// The type of a field, or what a variant or a tuple struct holds.
    pub holds: String,
    pub members: Vec<Item>,
    pub is_enum: bool,
    /// What its `#[serde(…)]` and `#[derive(…)]` say.
    attributes: Vec<String>,
    file: PathBuf,
}

impl Item {
    pub fn has(&self, attribute: &str) -> bool {
        self.attributes.iter().any(|own| own.split(" = ").next() == Some(attribute))
    }

    pub fn values(&self, attribute: &'static str) -> impl Iterator<Item = String> {
        self.attributes
            .iter()
            .filter_map(move |own| Some(own.strip_prefix(attribute)?.strip_prefix(" = ")?.trim_matches('"').into()))
    }

    /// What a member is called in a run file.
    pub fn word(&self, member: &Self) -> String {
        let kebab = |(n, letter): (usize, char)| {
            format!("{}{}", if n > 0 && letter.is_uppercase() { "-" } else { "" }, letter.to_lowercase())
        };
        member.values("rename").next().unwrap_or_else(|| match self.values("rename_all").next().as_deref() {
            Some("kebab-case") => member.name.chars().enumerate().map(kebab).collect(),
            Some("lowercase") => member.name.to_lowercase(),
            _ => member.name.clone(),
        })
    }
}

/// The items up to the brace that closes their block. At the top of a file, only types count.
fn block<'a>(lines: &mut impl Iterator<Item = &'a str>, file: &Path, is_top: bool) -> Vec<Item> {
    let (mut items, mut item) = (vec![], Item::default());
    while let Some(line) = lines.next().map(str::trim).filter(|line| is_top || !line.starts_with('}')) {
        if let Some(comment) = line.strip_prefix("///") {
            item.comment += comment;
        } else if let Some(attributes) = line.strip_prefix("#[") {
            item.attributes.extend(attributes.split(['(', ')', ',']).map(|word| word.trim().into()));
        } else if !is_top || item.has("Deserialize") {
            let words = ["pub(crate) ", "pub(super) ", "pub ", "struct ", "enum "];
            let rest = words.iter().fold(line, |rest, word| rest.trim_start_matches(word));
            let (name, rest) = rest
                .split_at(rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len()));
            let holds = rest
                .trim_start_matches([':', ' ', '('])
                .trim_end_matches([',', ';', ')', '{'])
                .trim_start_matches("pub ");
            let members = if line.ends_with('{') { block(lines, file, false) } else { vec![] };
            let (is_enum, file) = (line.contains("enum "), file.into());
            items.push(Item {
                name: name.into(),
                holds: holds.into(),
                members,
                is_enum,
                file,
                ..std::mem::take(&mut item)
            });
        } else {
            item = Item::default();
        }
    }
    items.into_iter().filter(|item| !item.name.is_empty() && !item.has("skip")).collect()
}

/// All such types of a crate.
pub struct Source(Vec<Item>);

impl Source {
    pub fn read(folder: &Path) -> Self {
        let items = |path: PathBuf| match path.extension() {
            None => Self::read(&path).0,
            Some(_) => block(&mut std::fs::read_to_string(&path).unwrap().lines(), &path, true),
        };
        Self(std::fs::read_dir(folder).unwrap().flat_map(|entry| items(entry.unwrap().path())).collect())
    }

    /// The type that `user` calls `path`. Without a user, it is one in the settings.
    pub fn find(&self, path: &str, user: Option<&Item>) -> Option<&Item> {
        let (module, name) = path.rsplit_once("::").unwrap_or(("", path));
        let text =
            user.map_or(format!("use crate::settings::{name};"), |user| std::fs::read_to_string(&user.file).unwrap());
        let names_it = |line: &&str| line.split(|letter: char| !letter.is_alphanumeric()).any(|word| word == name);
        let import = text.lines().filter_map(|line| line.strip_prefix("use crate::")).find(names_it);
        let module = import.and_then(|line| line.split("::").next()).filter(|_| module.is_empty()).unwrap_or(module);
        let is_there = |item: &&Item| match module {
            "" => user.is_some_and(|user| user.file == item.file),
            _ => item.file.with_extension("").iter().any(|part| part == module),
        };
        let all: Vec<&Item> = self.0.iter().filter(|item| item.name == name).collect();
        all.iter().copied().find(is_there).or((all.len() == 1).then(|| all[0]))
    }
}
