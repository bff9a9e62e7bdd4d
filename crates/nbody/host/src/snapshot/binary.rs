//! The bytes of a file, and numbers in either byte order.

use std::fs::File;
use std::io::{Read, Result, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

/// A file of which only parts are read.
pub(super) struct Bytes {
    file: File,
    pub len: usize,
}

impl Bytes {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        Ok(Self { len: file.metadata()?.len() as usize, file })
    }

    /// The bytes in a range, or those of it that the file has.
    pub fn read(&self, range: Range<usize>) -> Result<Vec<u8>> {
        let (mut file, mut bytes) = (&self.file, vec![0; range.end.min(self.len).saturating_sub(range.start)]);
        file.seek(SeekFrom::Start(range.start.min(self.len) as u64))?;
        file.read_exact(&mut bytes).map(|()| bytes)
    }

    /// What `decode` makes of some `rows` among records of `width` bytes that begin at `start`.
    pub fn records<T>(
        &self,
        start: usize,
        width: usize,
        rows: Range<usize>,
        decode: impl Fn(&[u8]) -> T,
    ) -> Result<Vec<T>> {
        const AT_A_TIME: usize = 1 << 15;
        let mut all = Vec::with_capacity(rows.len());
        for first in rows.clone().step_by(AT_A_TIME) {
            let bytes = self.read(start + width * first..start + width * rows.end.min(first + AT_A_TIME))?;
            all.extend(bytes.chunks_exact(width).map(&decode));
        }
        Ok(all)
    }
}

/// The byte order of a file.
#[derive(Clone, Copy, Debug)]
pub(super) enum Order {
    Little,
    Big,
}

impl Order {
    pub const BOTH: [Self; 2] = [Self::Little, Self::Big];

    /// The unsigned integer in up to eight bytes.
    pub fn integer(self, bytes: &[u8]) -> u64 {
        let append = |sum: u64, &byte: &u8| sum << 8 | u64::from(byte);
        match self {
            Self::Little => bytes.iter().rev().fold(0, append),
            Self::Big => bytes.iter().fold(0, append),
        }
    }

    /// The float in four or eight bytes.
    pub fn float(self, bytes: &[u8]) -> f64 {
        let bits = self.integer(bytes);
        if bytes.len() == 4 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }

    /// The 32-bit count at `offset`.
    pub fn count(self, bytes: &[u8], offset: usize) -> Option<usize> {
        Some(self.integer(bytes.get(offset..offset + 4)?) as usize)
    }

    /// The three floats that fill `bytes`.
    pub fn vector(self, bytes: &[u8]) -> [f64; 3] {
        let width = bytes.len() / 3;
        [0, 1, 2].map(|k| self.float(&bytes[k * width..][..width]))
    }
}
