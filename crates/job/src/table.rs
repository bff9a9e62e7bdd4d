//! Tables of numbers in text files, as people and programs save them.
//!
//! Cells are separated by blanks, commas or semicolons; with semicolons, a comma is a decimal mark. Blank lines and
//! comments may stand anywhere, and titles and a line of column names above the first row.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::{Error, Result, read_text};

/// The rows that one thread parses at a time.
const CHUNK: usize = 4096;

/// What spreadsheets write for a number that they could not compute. These start no comment.
const SPREADSHEET_ERRORS: [&str; 7] = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"];

/// A number, which may have Fortran's exponent letter D or a typeset minus sign.
pub fn number(word: &str) -> Option<f64> {
    word.parse().or_else(|_| word.replace(['D', 'd'], "e").replace('−', "-").replace(',', ".").parse()).ok()
}

/// A line without its comment.
fn contents(line: &str) -> &str {
    let line = line.trim().trim_end_matches([',', ';']);
    let is_comment = |&(at, _): &(usize, &str)| !SPREADSHEET_ERRORS.iter().any(|error| line[at..].starts_with(error));
    match line.match_indices('#').find(is_comment) {
        _ if line.starts_with(['%', '!']) || line.starts_with("//") => "",
        Some((at, _)) => line[..at].trim(),
        None => line,
    }
}

fn cells(line: &str) -> impl Iterator<Item = &str> {
    let separator = [';', ','].into_iter().find(|&mark| line.contains(mark));
    line.split(move |c: char| separator.map_or(c.is_whitespace(), |mark| c == mark))
        .filter(move |cell| separator.is_some() || !cell.is_empty())
        .map(|cell| cell.trim().trim_matches('"'))
}

/// A table of finite numbers, with at least one row.
#[derive(Clone, Debug)]
pub struct Numbers {
    /// The comments and titles above the first row.
    pub preamble: Vec<String>,
    /// The names of the columns in lower case, from the last line of the preamble that has a word for each, if any does.
    pub names: Vec<String>,
    /// The number of columns.
    pub width: usize,
    /// The numbers, row after row.
    pub values: Vec<f64>,
    path: PathBuf,
    lines: Vec<usize>,
}

impl Numbers {
    /// Reads a table.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path, &read_text(path)?)
    }

    /// The table in `text`. `path` names it in errors.
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let all: Vec<(usize, &str)> = (1..).zip(text.lines().flat_map(|line| line.split('\r'))).collect();
        // A damaged first row must not pass for a title, so a line that is half numbers counts as a row.
        let is_row = |line: &str| {
            let numbers: Vec<bool> = cells(contents(line)).map(|cell| number(cell).is_some()).collect();
            !numbers.is_empty() && 2 * numbers.iter().filter(|&&is_number| is_number).count() >= numbers.len()
        };
        let first = all.iter().position(|(_, line)| is_row(line));
        let (above, below) = all.split_at(first.ok_or_else(|| Error::reading(path, "it has no row of numbers"))?);
        let rows: Vec<(usize, &str)> = below.iter().copied().filter(|(_, line)| !contents(line).is_empty()).collect();
        let width = cells(contents(rows[0].1)).count();

        let parse_row = |values: &mut Vec<f64>, line: &str| {
            let before = values.len();
            for cell in cells(contents(line)) {
                let value = number(cell).filter(|value| value.is_finite());
                let quoted = || cell.chars().take(40).collect::<String>();
                values.push(value.ok_or_else(|| format!("`{}` is not a finite number", quoted().escape_debug()))?);
            }
            match values.len() - before {
                found if found == width => Ok(()),
                found => Err(format!("this row has {found} numbers, and the first has {width}")),
            }
        };
        let parse_chunk = |chunk: &[(usize, &str)]| {
            let mut values = vec![];
            for &(n, line) in chunk {
                parse_row(&mut values, line).map_err(|cause| {
                    Error::input(cause).at_line(path, n, line).fix("mend the row, or put # before a line that is none")
                })?;
            }
            Ok(values)
        };
        let chunks: Vec<Result<Vec<f64>>> = rows.par_chunks(CHUNK).map(parse_chunk).collect();
        let values = chunks.into_iter().collect::<Result<Vec<_>>>()?.concat();

        let preamble: Vec<String> =
            above.iter().map(|(_, line)| line.trim().to_string()).filter(|line| !line.is_empty()).collect();
        let words = |line: &String| -> Vec<String> {
            cells(contents(line.trim_start_matches(['#', '%', '!', '/']))).map(str::to_lowercase).collect()
        };
        // A line that is no comment is the likelier header.
        let candidates = preamble.iter().filter(|line| words(line).len() == width);
        let names = candidates.max_by_key(|line| !contents(line).is_empty()).map(words).unwrap_or_default();
        Ok(Self { preamble, names, width, values, path: path.into(), lines: rows.iter().map(|row| row.0).collect() })
    }

    /// The rows.
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.width)
    }

    /// The numbers of one column.
    pub fn column(&self, column: usize) -> Vec<f64> {
        self.rows().map(|row| row[column]).collect()
    }

    /// The first column with one of these names, which are given in lower case.
    pub fn find(&self, names: &[&str]) -> Option<usize> {
        self.names.iter().position(|name| names.contains(&name.as_str()))
    }

    /// Bad input in a row, counted from 0.
    pub fn error(&self, row: usize, message: impl std::fmt::Display) -> Error {
        Error::input(message).at(format!("{}:{}", self.path.display(), self.lines[row]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Numbers> {
        Numbers::parse("t.txt".as_ref(), text)
    }

    #[test]
    fn every_way_of_saving_gives_the_same_table() {
        for text in [
            "# k P\n0.5 1000\n-2 3",
            "Run 7 of the survey\r\n\r\nK,P\r\n0.5,1.0D+03\r\n\r\n-2, 3,\r\n,\r\n",
            "\"k\";\"p\"\n# two words\n0,5;1e3\n−2;3 # last\n",
            "% k\tP\r  .5\t1000.\r! a remark\r-2\t+3\r",
        ] {
            let table = parse(text).unwrap();
            assert_eq!((table.values, table.names), (vec![0.5, 1000.0, -2.0, 3.0], vec!["k".into(), "p".into()]));
        }
    }

    #[test]
    fn damage_is_refused_with_its_line() {
        for (text, expected) in [
            ("1 2\n3\n", "t.txt:2"),
            ("x y\n1 2x\n3 4\n", "t.txt:2"),
            ("n/a,2\n3,4\n", "t.txt:1"),
            ("1,2\n#N/A,4\n", "t.txt:2"),
            ("1,,2\n", "t.txt:1"),
            ("1 2\n\n3 nan\n", "t.txt:3"),
            ("1,5 2,5\n", "t.txt:1"),
            ("# nothing\n", "no row"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.contains(expected), "{text:?}: {error}");
        }
    }
}
