//! `docs/<solver>/reference.md` is made from the settings types and their comments. To write the pages anew:
//!
//! ```sh
//! TRISKELE_WRITE=1 cargo test --release --test reference
//! ```

mod source;

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use source::{Item, Source};
use toml::{Table, Value};

/// Parses a run file, and gives it back with the defaults that its types supply.
type Parser = fn(Table) -> Result<Value, toml::de::Error>;

/// Makes a whole run file of one of its tables.
type Place<'a> = &'a dyn Fn(Table) -> Table;

/// Types that the source does not explain, with their names for users and a value of each.
const PLAIN: [(&[&str], &str, &str); 9] = [
    (&["Finite", "f64"], "number", "1.0"),
    (&["Positive"], "number > 0", "1.0"),
    (&["NonNegative"], "number ≥ 0", "1.0"),
    (&["Tolerance"], "1e-13 to 0.1", "0.1"),
    (&["Count", "usize", "u8", "stencil::Order"], "whole number", "4"),
    (&["i8", "i32", "i64"], "integer", "1"),
    (&["bool"], "true or false", "true"),
    (&["String"], "text", "'a'"),
    (&["PathBuf"], "path", "'a.b'"),
];

fn inside<'a>(wrapper: &str, name: &'a str) -> Option<&'a str> {
    name.strip_prefix(wrapper)?.strip_prefix('<')?.strip_suffix('>')
}

fn array(name: &str) -> Option<(&str, usize)> {
    let (element, length) = name.strip_prefix('[')?.strip_suffix(']')?.rsplit_once("; ")?;
    Some((element, length.parse().ok()?))
}

/// A comment without the sentences that only name its table or point into the code.
fn prose(comment: &str) -> String {
    let is_kept = |sentence: &&str| {
        !(sentence.starts_with("See [`") || sentence.starts_with("`[") && sentence.trim_end().ends_with("]`."))
    };
    let comment = match comment.split_once("]`: ").filter(|(name, _)| name.starts_with(" `[")) {
        Some((_, rest)) => format!("It has {rest}"),
        None => comment.into(),
    };
    comment.trim().split_inclusive(". ").filter(is_kept).collect::<String>().trim().replace('|', "\\|")
}

struct Page<'a> {
    source: &'a Source,
    parse: Parser,
    text: String,
    /// The types whose tables have a section, with its heading.
    sections: Vec<(&'a Item, String)>,
}

impl<'a> Page<'a> {
    /// The type that `user` calls `name`, or else its name for users and a value.
    fn resolve(&self, name: &str, user: &Item) -> Result<&'a Item, (&'static str, Value)> {
        let name = name.trim_start_matches("pub(crate) ");
        if let Some((_, words, value)) = PLAIN.iter().find(|(names, ..)| names.contains(&name)) {
            return Err((words, value.parse().unwrap()));
        }
        let item = self
            .source
            .find(name, Some(user))
            .unwrap_or_else(|| panic!("the type {name} of `{}` is not known", user.name));
        if item.members.is_empty() { self.resolve(&item.holds, item) } else { Ok(item) }
    }

    /// The keys that a table must have, with some value for each.
    fn least(&self, table: &Item) -> Table {
        let is_needed =
            |key: &&Item| !table.has("default") && !key.has("default") && inside("Option", &key.holds).is_none();
        table.members.iter().filter(is_needed).map(|key| (table.word(key), self.some_value(&key.holds, key))).collect()
    }

    fn some_value(&self, name: &str, user: &Item) -> Value {
        if let Some((element, length)) = array(name).or(inside("Vec", name).map(|element| (element, 0))) {
            return vec![self.some_value(element, user); length].into();
        }
        match self.resolve(name, user) {
            Ok(choice) if choice.has("untagged") => self.some_value(&choice.members[0].holds, choice),
            Ok(choice) if choice.is_enum => choice.word(&choice.members[0]).into(),
            Ok(table) => self.least(table).into(),
            Err((_, value)) => value,
        }
    }

    /// What a type is in words, what its choices mean, and the tables in it, with whether each is one of a list.
    fn describe(&self, name: &str, user: &Item) -> (String, String, Vec<(&'a Item, bool)>) {
        if let Some(inner) = inside("Option", name) {
            return self.describe(inner, user);
        }
        if let Some((element, length)) = array(name).or(inside("Vec", name).map(|element| (element, 0))) {
            let ((words, meaning, tables), count) =
                (self.describe(element, user), if length > 0 { format!("{length} ×") } else { "list of".into() });
            return (format!("{count} {words}"), meaning, tables.into_iter().map(|(table, _)| (table, true)).collect());
        }
        let choice =
            match inside("BTreeMap", name).map_or_else(|| self.resolve(name, user), |_| Err(("table", 0.into()))) {
                Ok(choice) if choice.is_enum && !choice.has("tag") => choice,
                Ok(table) => return ("table".into(), String::new(), vec![(table, false)]),
                Err((words, _)) => return (words.into(), String::new(), vec![]),
            };
        let (mut kinds, mut meaning, mut tables) = (vec![], String::new(), vec![]);
        for variant in &choice.members {
            let (words, inner, held) = match variant.holds.as_str() {
                holds if choice.has("untagged") => self.describe(holds, variant),
                _ => (format!("`\"{}\"`", choice.word(variant)), String::new(), vec![]),
            };
            meaning += &match (inner.is_empty(), prose(&variant.comment)) {
                (true, comment) if comment.is_empty() => format!("<br>{words}"),
                (true, comment) => format!("<br>{words}: {comment}"),
                _ => inner,
            };
            kinds.push(if choice.has("untagged") { words } else { "choice".into() });
            tables.extend(held);
        }
        kinds.dedup();
        (if kinds.len() > 2 { "several kinds".into() } else { kinds.join(" or ") }, meaning, tables)
    }

    /// Asks the parser, which has not read the source, for the keys of a table.
    fn check_keys(&self, table: &Item, mut given: Table, place: Place) {
        given.insert("?".into(), 0.into());
        let refusal = (self.parse)(place(given)).expect_err("a table takes unknown keys");
        let known: BTreeSet<String> = refusal.message().split('`').skip(3).step_by(2).map(String::from).collect();
        let found = table.members.iter().flat_map(|key| key.values("alias").chain([table.word(key)]));
        assert_eq!(found.collect::<BTreeSet<_>>(), known, "the keys of {}", table.name);
    }

    /// Adds the section of a table whose keys lead to it by `path`, and those of the tables in it.
    fn section(&mut self, table: &'a Item, path: &[String], heading: String, opening: String, place: Place) {
        let least = self.least(table);
        self.check_keys(table, least.clone(), place);
        let whole = (self.parse)(place(least.clone())).unwrap();
        let filled =
            path.iter().try_fold(&whole, |outer, key| outer.get(key).map(|inner| inner.get(0).unwrap_or(inner)));
        self.sections.push((table, heading.clone()));
        self.text += &format!("\n## {heading}\n\n{}\n", opening.trim());
        let (mut rows, mut inner_tables) = (String::new(), vec![]);
        for key in &table.members {
            let (word, (kind, mut meaning, mut tables)) = (table.word(key), self.describe(&key.holds, key));
            assert!(!key.comment.is_empty(), "`{word}` of {} has no comment", table.name);
            for (_, heading) in
                self.sections.iter().filter(|(known, _)| tables.iter().any(|(own, _)| std::ptr::eq(*own, *known)))
            {
                meaning += &format!(" It takes the keys of {heading}.");
            }
            tables.retain(|(own, _)| !self.sections.iter().any(|(known, _)| std::ptr::eq(*own, *known)));
            let default = match filled.and_then(|filled| filled.get(&word)) {
                _ if least.contains_key(&word) => "required".into(),
                Some(Value::Array(all)) if all.len() > 4 => {
                    format!("`[{}, {}, …, {}]`", all[0], all[1], all[all.len() - 1])
                }
                Some(value) if !["[]", "{}"].contains(&value.to_string().as_str()) => format!("`{value}`"),
                _ => String::new(),
            };
            if tables.is_empty() || !kind.trim_start_matches("list of ").starts_with("table") {
                rows += &format!("| `{word}` | {kind} | {default} | {}{meaning} |\n", prose(&key.comment));
            }
            inner_tables.extend(tables.into_iter().map(|(inner, is_list)| (key, inner, is_list)));
        }
        if !rows.is_empty() {
            self.text += &format!("\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n{rows}");
        }
        for (key, inner, is_list) in inner_tables {
            let (word, path) = (table.word(key), [path, &[table.word(key)]].concat());
            let heading = if is_list { format!("`[[{}]]`", path.join(".")) } else { format!("`[{}]`", path.join(".")) };
            let put = |own: Table| {
                let own = if is_list { Value::from(vec![own]) } else { own.into() };
                place(least.clone().into_iter().chain([(word.clone(), own)]).collect())
            };
            let Some(tag) = inner.values("tag").next() else {
                let is_telling = inner.comment.trim().starts_with('`');
                let opening =
                    format!("{} {}", prose(&key.comment), prose(if is_telling { &inner.comment } else { "" }));
                self.section(inner, &path, heading, opening, &put);
                continue;
            };
            for variant in &inner.members {
                let tagged =
                    |own: Table| put(own.into_iter().chain([(tag.clone(), inner.word(variant).into())]).collect());
                let heading = format!("{heading} with `{tag} = \"{}\"`", inner.word(variant));
                self.section(variant, &path, heading, prose(&variant.comment), &tagged);
            }
        }
    }
}

fn check<Settings: Serialize + DeserializeOwned>(solver: &str, title: &str) {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let source = &Source::read(&top.join(format!("crates/{solver}/host/src")));
    let text = format!(
        "<!-- Made from the settings types by `TRISKELE_WRITE=1 cargo test --release --test reference`. -->\n\n\
         # {title}: every key of the run file\n\nThe [guide](guide.md) shows how they work \
         together. Only the required keys must be given, and a run's `run.toml` has\nthe values that were used.\n"
    );
    let parse: Parser = |file| Ok(Value::try_from(file.try_into::<Settings>()?).unwrap());
    let (mut page, settings) = (Page { source, parse, text, sections: vec![] }, source.find("Settings", None).unwrap());
    page.section(settings, &[], "The top of the file".into(), prose(&settings.comment), &|file| file);

    let path = top.join(format!("docs/{solver}/reference.md"));
    if std::env::var_os("TRISKELE_WRITE").is_some() {
        std::fs::write(&path, &page.text).unwrap();
    }
    let is_current = std::fs::read_to_string(&path).is_ok_and(|stored| stored.lines().eq(page.text.lines()));
    assert!(is_current, "docs/{solver}/reference.md is out of date: run this test with TRISKELE_WRITE=1");
}

#[test]
fn each_reference_is_current_and_misses_no_key() {
    check::<triskele::nbody::settings::Settings>("nbody", "N-body");
    check::<triskele::relativity::settings::Settings>("relativity", "Relativity");
    check::<triskele::deltaf::settings::Settings>("deltaf", "δf");
}
