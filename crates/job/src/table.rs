//! Tables of numbers in text files, as people and programs save them.
//!
//! Cells are separated by blanks, commas or semicolons; with semicolons, a comma is a decimal mark. Blank lines and
//! comments may stand anywhere, and titles and a line of column names above the first row. A named column of text is
//! left out.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use cluster::Cluster;
use rayon::prelude::*;

use crate::run_file::decode;
use crate::{Error, Result, read_text};

/// The rows that one thread parses at a time.
const CHUNK: usize = 1024;

/// A file that ranks share is read about this many bytes at a time. Its first row must start in the first of them.
const BLOCK: u64 = 1 << 23;

/// The rows that tell which columns hold text.
const TELLING: usize = 1000;

/// How spreadsheets start a number that they could not compute. These start no comment.
const SPREADSHEET_ERRORS: [&str; 12] = [
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#SPILL!", "#CALC!", "#NV", "#WERT!", "#ZAHL!",
];

/// What else stands in for a number that is missing.
const GAPS: [&str; 6] = ["n/a", "na", "null", "none", "-", "?"];

/// A line above the rows that has one of these, or a word in brackets, gives the units and not the names.
const UNITS: [&str; 11] = ["gev", "mev", "mb", "fm", "pc", "kpc", "mpc", "mpc/h", "h/mpc", "km/s", "msun"];

/// A number, which may have a typeset minus sign, or Fortran's exponent letter D or none before three digits.
pub fn number(word: &str) -> Option<f64> {
    word.parse().ok().or_else(|| {
        let word = word.replace(['D', 'd'], "e").replace('−', "-").replace(',', ".");
        let bare = word.split_at_checked(word.len().saturating_sub(4));
        let bare = bare.filter(|(digits, exponent)| digits.contains('.') && exponent.starts_with(['+', '-']));
        word.parse().ok().or_else(|| bare.and_then(|(digits, exponent)| format!("{digits}e{exponent}").parse().ok()))
    })
}

/// The lines of a text, whichever system ended them.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

/// Whether a cell is a number, or stands where one is missing.
fn is_numeric(cell: &str) -> bool {
    number(cell).is_some()
        || SPREADSHEET_ERRORS.contains(&cell)
        || GAPS.iter().any(|gap| cell.eq_ignore_ascii_case(gap))
}

/// A line without its comment.
fn contents(line: &str) -> &str {
    let line = line.trim().trim_end_matches([',', ';']);
    let is_error = |rest: &str| {
        let after = SPREADSHEET_ERRORS.iter().find_map(|error| rest.strip_prefix(error));
        after.is_some_and(|after| !after.starts_with(char::is_alphanumeric))
    };
    let is_comment =
        |&(at, _): &(usize, &str)| !is_error(&line[at..]) && line[..at].matches('"').count().is_multiple_of(2);
    match line.match_indices('#').take(100).find(is_comment) {
        _ if line.starts_with(['%', '!']) || line.starts_with("//") => "",
        Some((at, _)) => line[..at].trim(),
        None => line,
    }
}

/// What separates the cells of a table.
#[derive(Clone, Copy, Debug)]
enum Separator {
    /// A semicolon in a line that has one, or else a comma, or else blanks.
    Any,
    /// This, where cells of text may hold the others.
    Only(char),
}

impl Separator {
    fn cells(self, line: &str) -> impl Iterator<Item = &str> {
        let mark = match self {
            Self::Any => {
                [';', ','].into_iter().find(|&mark| line.split('"').step_by(2).any(|part| part.contains(mark)))
            }
            Self::Only(mark) => Some(mark).filter(|&mark| mark != ' '),
        };
        let mut is_quoted = false;
        let separates = move |c: char| {
            is_quoted ^= c == '"';
            !is_quoted && mark.map_or(c.is_whitespace(), |mark| c == mark)
        };
        line.split(separates)
            .filter(move |cell| mark.is_some() || !cell.is_empty())
            .map(|cell| cell.trim().trim_matches('"'))
    }

    /// A damaged first row must not pass for a title, so a line that is half numbers counts as a row.
    fn is_row(self, line: &str) -> bool {
        let numeric: Vec<bool> = self.cells(contents(line)).map(is_numeric).collect();
        !numeric.is_empty() && 2 * numeric.iter().filter(|&&is_numeric| is_numeric).count() >= numeric.len()
    }

    /// The words of a line that may be a header, in lower case.
    fn names(self, line: &str) -> Vec<String> {
        self.cells(contents(line.trim().trim_start_matches(['#', '%', '!', '/']))).map(str::to_lowercase).collect()
    }

    /// The names of the columns and which of them to leave out, if `header` names columns of text in `rows`. A first
    /// column without a name is the numbering that pandas and R add.
    fn columns_of_text(self, header: &str, rows: &[&str]) -> Option<(Self, Vec<String>, Vec<bool>)> {
        let (names, rows): (_, Vec<Vec<&str>>) =
            (self.names(header), rows.iter().map(|row| self.cells(contents(row)).collect()).collect());
        let is_text = |column: usize| {
            let cells = || rows.iter().filter_map(|row| row.get(column));
            let is_numbers = |cell: &str| {
                !cell.is_empty() && cell.split([' ', '\t', ',', ';']).all(|word| word.is_empty() || is_numeric(word))
            };
            let has_words = cells().any(|cell| !cell.is_empty()) && !cells().any(|cell| is_numbers(cell));
            if names[column].is_empty() { column == 0 } else { has_words }
        };
        let left_out: Vec<bool> = (0..names.len()).map(is_text).collect();
        let is_sound =
            |(n, &is_left_out): (usize, &bool)| is_left_out || rows[0].get(n).is_some_and(|cell| is_numeric(cell));
        let fits = rows[0].len() <= names.len() && left_out.iter().enumerate().all(is_sound);
        (fits && left_out.contains(&true) && left_out.contains(&false)).then_some((self, names, left_out))
    }
}

/// A row that cannot be read: the number of its line, its text and the cause.
type Fault = (usize, String, String);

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
    separator: Separator,
    /// For each column of the file, if there are some of text.
    left_out: Vec<bool>,
    /// The line of each row.
    lines: Vec<usize>,
}

/// Reads on to the end of the line that is `bytes` ahead.
fn read_block(reader: &mut impl BufRead, bytes: u64, block: &mut Vec<u8>) -> std::io::Result<usize> {
    block.clear();
    Ok(reader.take(bytes).read_to_end(block)? + reader.read_until(b'\n', block)?)
}

impl Numbers {
    /// Reads a table.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path, &read_text(path)?)
    }

    /// The table in `text`. `path` names it in errors.
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let (mut table, start, above) = Self::without_rows(path, text)?;
        table.add_rows(&text[start..], above).map_err(|fault| table.refusal(fault, 0))?;
        Ok(table)
    }

    /// Reads this rank's share of a table's rows, which may be none, and no other part of the file but its start. The
    /// shares are in the order of the ranks. All ranks call this, and they return the same error.
    pub fn read_share(path: &Path, cluster: &Cluster) -> Result<Self> {
        let unreadable = |cause: std::io::Error| Error::reading(path, cause);
        let read = || {
            let (mut reader, mut block) = (BufReader::new(File::open(path).map_err(unreadable)?), vec![]);
            let head = read_block(&mut reader, BLOCK, &mut block).map_err(unreadable)?;
            let text = decode(path, &block)?;
            let (mut table, start, above) = Self::without_rows(path, text)?;
            let (start, length) =
                ((head - text.len() + start) as u64, reader.seek(SeekFrom::End(0)).map_err(unreadable)?);
            let share = cluster.share(cluster.rank(), length.saturating_sub(start) as usize);
            let mut start_of_line = |offset: usize| match offset {
                0 => reader.seek(SeekFrom::Start(start)),
                _ => Ok(reader.seek(SeekFrom::Start(start + offset as u64 - 1))? + reader.skip_until(b'\n')? as u64),
            };
            let (end, start) =
                (start_of_line(share.end).map_err(unreadable)?, start_of_line(share.start).map_err(unreadable)?);
            let (mut reader, mut count) = (reader.take(end - start), Ok(if cluster.is_root() { above } else { 0 }));
            while let Ok(before) = count
                && read_block(&mut reader, BLOCK, &mut block).map_err(unreadable)? > 0
            {
                count = table.add_rows(decode(path, &block)?, before);
            }
            Ok((table, count))
        };
        let (mut table, count) = crate::agreed(cluster, read())?;
        let counts = cluster.gather(count.as_ref().map_or(0, |&count| count));
        let before: usize = counts[..cluster.rank().0].iter().sum();
        table.lines.iter_mut().for_each(|line| *line += before);
        crate::agreed(cluster, count.map_err(|fault| table.refusal(fault, before))).map(|_| table)
    }

    /// What the start of a table tells, with the bytes and the lines above its first row.
    fn without_rows(path: &Path, text: &str) -> Result<(Self, usize, usize)> {
        const MARKS: [char; 4] = ['\t', ';', ',', ' '];
        let is_row = |line: &str| {
            Separator::Any.is_row(line) || MARKS[..3].iter().any(|&mark| Separator::Only(mark).is_row(line))
        };
        let (above, first) = lines(text)
            .enumerate()
            .find(|(_, line)| is_row(line))
            .ok_or_else(|| Error::reading(path, "it has no row of numbers"))?;
        let start = first.as_ptr().addr() - text.as_ptr().addr();
        let preamble: Vec<String> =
            lines(&text[..start]).map(|line| line.trim().to_string()).filter(|line| !line.is_empty()).collect();
        let rows: Vec<&str> = lines(&text[start..]).filter(|line| !contents(line).is_empty()).take(TELLING).collect();
        let (plain, width) = (Separator::Any, Separator::Any.cells(contents(first)).count());

        // A line that is no comment is the likelier header.
        let is_unit = |name: &String| UNITS.contains(&name.as_str()) || name.starts_with(['[', '(']);
        let headers = || preamble.iter().filter(|line| !plain.names(line).iter().any(is_unit));
        let header = headers().max_by_key(|line| !contents(line).is_empty());
        let has_only_numbers = plain.cells(contents(first)).all(is_numeric);
        let mixed = header.and_then(|header| {
            let marks = MARKS.into_iter().filter(|&mark| header.contains(mark) && (mark != ' ' || !has_only_numbers));
            marks.map(Separator::Only).find_map(|separator| separator.columns_of_text(header, &rows))
        });
        let (separator, names, width, left_out) = match mixed {
            Some((separator, names, left_out)) => {
                let names: Vec<String> =
                    names.into_iter().zip(&left_out).filter(|pair| !pair.1).map(|pair| pair.0).collect();
                let width = names.len();
                (separator, names, width, left_out)
            }
            None => {
                // Cells that are empty at the end of a row count if they have names.
                let cells = plain.cells(first.trim()).count();
                let is_named = header.is_some_and(|header| plain.names(header).len() == cells);
                let width =
                    if is_named && first.trim().ends_with([',', ';']) && !first.contains('#') { cells } else { width };
                let candidates = headers().filter(|line| plain.names(line).len() == width);
                let header = candidates.max_by_key(|line| !contents(line).is_empty());
                (plain, header.map(|line| plain.names(line)).unwrap_or_default(), width, vec![])
            }
        };
        let table =
            Self { preamble, names, width, values: vec![], path: path.into(), separator, left_out, lines: vec![] };
        Ok((table, start, above))
    }

    fn parse_row(&self, line: &str, values: &mut Vec<f64>) -> std::result::Result<(), String> {
        let (before, is_left_out) = (values.len(), self.left_out.iter().chain(std::iter::repeat(&false)));
        for (cell, _) in self.separator.cells(contents(line)).zip(is_left_out).filter(|pair| !pair.1) {
            let quoted = || cell.chars().take(40).collect::<String>();
            let value = number(cell).filter(|value| value.is_finite());
            values.push(value.ok_or_else(|| format!("`{}` is not a finite number", quoted().escape_debug()))?);
        }
        match values.len() - before {
            found if found == self.width => Ok(()),
            found => Err(format!("this row has {found} numbers, and the table has {} columns", self.width)),
        }
    }

    /// Adds the rows of a text that has this many lines `before` it, and returns the number of its last line.
    fn add_rows(&mut self, text: &str, before: usize) -> std::result::Result<usize, Fault> {
        let all: Vec<(usize, &str)> = (before + 1..).zip(lines(text)).collect();
        let parse_chunk = |chunk: &[(usize, &str)]| {
            let (mut values, mut lines) = (vec![], vec![]);
            for &(n, line) in chunk.iter().filter(|(_, line)| !contents(line).is_empty()) {
                self.parse_row(line, &mut values).map_err(|cause| (n, line.into(), cause))?;
                lines.push(n);
            }
            Ok((values, lines))
        };
        for chunk in all.par_chunks(CHUNK).map(parse_chunk).collect::<Vec<std::result::Result<_, Fault>>>() {
            let (values, lines) = chunk?;
            self.values.extend(values);
            self.lines.extend(lines);
        }
        Ok(before + all.len())
    }

    fn refusal(&self, (n, line, cause): Fault, before: usize) -> Error {
        Error::input(cause)
            .at_line(&self.path, before + n, &line)
            .fix("mend the row, or put # before a line that is none")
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
