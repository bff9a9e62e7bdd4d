//! A run's folder, which may be that of a run still going.

use std::path::{Path, PathBuf};

use job::{Error, Result, read_text, read_whole_lines};
use serde_json::Value;

pub(crate) struct Run {
    pub folder: PathBuf,
    /// The text of its `run.toml`, and what that says.
    pub run_file: String,
    pub settings: Value,
    /// Null until the run has finished.
    pub summary: Value,
}

/// Rows of a table, with the names of their columns.
#[derive(Clone, Default)]
pub(crate) struct Rows {
    names: csv::StringRecord,
    rows: Vec<csv::StringRecord>,
}

impl Run {
    pub fn open(folder: &Path) -> Result<Self> {
        let [stored, summary] = ["run.toml", "summary.json"].map(|name| folder.join(name));
        let run_file = read_text(&stored).map_err(|error| error.fix("name the folder of a run"))?;
        let settings = toml::from_str(&run_file).map_err(|cause| Error::reading(&stored, cause))?;
        let text = if summary.exists() { read_text(&summary)? } else { "null".into() };
        let summary = serde_json::from_str(&text).map_err(|cause| Error::reading(&summary, cause))?;
        Ok(Self { folder: folder.into(), run_file, settings, summary })
    }

    /// The whole rows of a table, with only these columns. A table that does not exist has none.
    pub fn table(&self, name: &str, columns: &[&str]) -> Result<Rows> {
        let path = self.folder.join(name);
        let text = if path.exists() { read_whole_lines(&path)? } else { String::new() };
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let all = reader.headers().map_err(|cause| Error::reading(&path, cause))?;
        let kept: Vec<usize> = (0..all.len()).filter(|&n| columns.contains(&&all[n])).collect();
        let keep = |row: &csv::StringRecord| kept.iter().map(|&n| &row[n]).collect();
        let names = keep(all);
        let rows = reader.records().map(|row| Ok(keep(&row.map_err(|cause| Error::reading(&path, cause))?)));
        Ok(Rows { names, rows: rows.collect::<Result<_>>()? })
    }
}

/// Up to `most` of the items, evenly spread, with the first and the last.
pub(crate) fn spread<T: Clone>(items: &[T], most: usize) -> Vec<T> {
    let count = items.len().min(most);
    (0..count).map(|n| items[n * (items.len() - 1) / (count - 1).max(1)].clone()).collect()
}

impl Rows {
    fn cells(&self, name: &str) -> impl Iterator<Item = &str> {
        let column = self.names.iter().position(|own| own == name);
        self.rows.iter().map(move |row| column.map_or("", |column| &row[column]))
    }

    /// A column's numbers, with NaN for what is none.
    pub fn column(&self, name: &str) -> Vec<f64> {
        self.cells(name).map(|cell| cell.parse().unwrap_or(f64::NAN)).collect()
    }

    /// One column against another.
    pub fn points(&self, x: &str, y: &str) -> Vec<(f64, f64)> {
        self.column(x).into_iter().zip(self.column(y)).collect()
    }

    /// The rows for each value of a column, in the order in which the values first come.
    pub fn by(&self, name: &str) -> Vec<(String, Self)> {
        let (mut groups, mut places) = (Vec::<(String, Self)>::new(), std::collections::HashMap::new());
        for (cell, row) in self.cells(name).zip(&self.rows) {
            let place = *places.entry(cell).or_insert_with(|| {
                groups.push((cell.into(), Self { names: self.names.clone(), rows: vec![] }));
                groups.len() - 1
            });
            groups[place].1.rows.push(row.clone());
        }
        groups
    }

    /// The rows that have the same value in a column as the first row.
    pub fn like_first(&self, name: &str) -> Self {
        self.by(name).into_iter().next().map(|(_, rows)| rows).unwrap_or_default()
    }
}
