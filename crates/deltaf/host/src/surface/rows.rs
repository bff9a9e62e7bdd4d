//! A rank's share of the numbers in a surface's file, which is text or binary.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use cluster::Cluster;
use job::table::{Numbers, lines};
use job::{Error, Result};

/// The bytes at each end of a file that tell what it is, and whether it is whole.
const TELLING: u64 = 1 << 16;

/// The two ends of a file.
pub(super) struct Ends<'a> {
    path: &'a Path,
    length: u64,
    pub head: Vec<u8>,
    tail: Vec<u8>,
}

/// How a binary file stores its numbers.
#[derive(Clone, Copy)]
pub(super) enum Precision {
    Single,
    Double,
}

impl Precision {
    fn bytes(self) -> usize {
        [4, 8][self as usize]
    }

    pub fn numbers(self, bytes: &[u8]) -> impl Iterator<Item = f64> {
        bytes.chunks_exact(self.bytes()).map(|word| match word.first_chunk() {
            Some(&double) => f64::from_le_bytes(double),
            None => f32::from_le_bytes([word[0], word[1], word[2], word[3]]).into(),
        })
    }
}

/// Some rows of a file.
pub(super) struct Rows<'a> {
    path: &'a Path,
    pub width: usize,
    pub values: Vec<f64>,
    /// A text file's table, without its numbers.
    pub text: Option<Numbers>,
    /// The rows of a binary file that come before these.
    before: usize,
}

impl Rows<'_> {
    pub fn all(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.width)
    }

    pub fn error(&self, row: usize, flaw: impl std::fmt::Display) -> Error {
        match &self.text {
            Some(table) => table.error(row, flaw),
            None => Error::input(flaw).at(format!("cell {} of {}", self.before + row + 1, self.path.display())),
        }
    }
}

impl<'a> Ends<'a> {
    pub fn read(path: &'a Path) -> Result<Self> {
        let read = || {
            let (mut file, mut head, mut tail) = (File::open(path)?, vec![], vec![]);
            let length = file.metadata()?.len();
            (&file).take(TELLING).read_to_end(&mut head)?;
            file.seek(SeekFrom::Start(length.saturating_sub(TELLING)))?;
            file.take(TELLING).read_to_end(&mut tail).map(|_| Self { path, length, head, tail })
        };
        read().map_err(|cause: std::io::Error| Error::reading(path, cause))
    }

    pub fn is_text(&self) -> bool {
        !self.head.contains(&0) && str::from_utf8(&self.head).err().is_none_or(|error| error.error_len().is_none())
    }

    /// A file that is cut off in its last number still has full rows. Programs end every line, and keep a format.
    fn ends_in_a_number(&self) -> bool {
        let text = String::from_utf8_lossy(&self.tail);
        let last_word =
            |line: &str| line.split([' ', '\t', ',', ';']).rfind(|word| !word.is_empty()).map_or(0, str::len);
        let rows = text
            .lines()
            .rev()
            .take(100)
            .filter(|line| line.trim_end().ends_with(|c: char| c.is_ascii_digit() || c == '.'));
        let mut lengths = rows.filter(|line| !line.contains('#')).map(last_word);
        text.ends_with(|c: char| c.is_ascii_digit() || c == '.')
            && lengths.next().zip(lengths.min()).is_some_and(|(last, least)| last + 1 < least)
    }

    pub fn text_rows(&self, cluster: &Cluster) -> Result<Rows<'a>> {
        let is_blank = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
        if self.length <= TELLING
            && lines(String::from_utf8_lossy(&self.head).trim_start_matches('\u{feff}')).all(is_blank)
        {
            return Err(Error::reading(self.path, "the surface is empty"));
        }
        let mut table = Numbers::read_share(self.path, cluster)?;
        if self.ends_in_a_number() {
            let last =
                table.rows().len().checked_sub(1).map(|row| table.error(row, "the file is cut off in its last number"));
            return Err(cluster.gather(last).into_iter().flatten().next_back().expect("a table has a row"));
        }
        let values = std::mem::take(&mut table.values);
        Ok(Rows { path: self.path, width: table.width, values, text: Some(table), before: 0 })
    }

    /// The first `width` of the numbers in each record, which has `numbers` of them.
    pub fn binary_rows(
        &self,
        cluster: &Cluster,
        precision: Precision,
        numbers: usize,
        width: usize,
    ) -> Result<Rows<'a>> {
        let (path, size) = (self.path, numbers * precision.bytes());
        let count = self.length as usize / size;
        if !self.length.is_multiple_of(size as u64) {
            let cause = format!("it is cut off in cell {}, or its cells do not have {size} bytes", count + 1);
            return Err(Error::reading(path, cause));
        }
        let share = cluster.share(cluster.rank(), count);
        let read = || {
            let (mut file, mut record, mut values) =
                (BufReader::with_capacity(1 << 20, File::open(path)?), vec![0; size], vec![]);
            file.seek(SeekFrom::Start((share.start * size) as u64))?;
            for _ in share.clone() {
                file.read_exact(&mut record)?;
                values.extend(precision.numbers(&record).take(width));
            }
            Ok(Rows { path, width, values, text: None, before: share.start })
        };
        job::agreed(cluster, read().map_err(|cause: std::io::Error| Error::reading(path, cause)))
    }
}
