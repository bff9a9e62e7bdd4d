//! Numbers in either byte order.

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
