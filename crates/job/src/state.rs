//! Saving and restoring a solver's whole state.
//!
//! A state file is two CBOR values, a header and the state, and then the CRC-32 of both as four bytes with the lowest
//! first. Every number keeps all its bits.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Error, Result, write_whole};

/// All that a solver needs to go on.
pub trait State: Serialize + DeserializeOwned {
    /// Whose state it is.
    const KIND: &'static str;
    /// The version of its layout.
    const FORMAT: u32;
}

/// A long list of numbers, which is stored as its bytes. That is twenty times as fast as number by number.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bulk<T>(pub Vec<T>);

const _: () = assert!(cfg!(target_endian = "little"), "bulk numbers are stored with their lowest byte first");

impl<T: Pod> Serialize for Bulk<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::cast_slice(&self.0))
    }
}

impl<'de, T: Pod> Deserialize<'de> for Bulk<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Ok(Self(bytemuck::pod_collect_to_vec(&serde_bytes::ByteBuf::deserialize(deserializer)?)))
    }
}

#[derive(Serialize, Deserialize)]
struct Header {
    triskele: String,
    format: u32,
    context: Context,
}

/// The place of a state in its run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Context {
    /// How many bytes each growing file of the run had.
    pub lengths: BTreeMap<String, u64>,
    /// How many ranks saved a part.
    pub parts: usize,
    /// What tells its parts from those of the checkpoint before.
    pub generation: u64,
}

/// Passes bytes on, and keeps their checksum.
struct Summing<W>(W, crc32fast::Hasher);

impl<W: Write> Write for Summing<W> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.write(bytes).inspect(|&written| self.1.update(&bytes[..written]))
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.0.flush()
    }
}

/// Writes a state, whole or not at all.
pub fn save<S: State>(path: &Path, state: &S) -> Result<()> {
    save_with(path, state, Context::default())
}

pub(crate) fn save_with<S: State>(path: &Path, state: &S, context: Context) -> Result<()> {
    write_whole(path, |partial| {
        let mut file = BufWriter::new(Summing(File::create(partial)?, crc32fast::Hasher::new()));
        let header = Header { triskele: S::KIND.into(), format: S::FORMAT, context };
        ciborium::into_writer(&header, &mut file).and_then(|()| ciborium::into_writer(state, &mut file)).map_err(
            |error| match error {
                ciborium::ser::Error::Io(cause) => cause,
                other => std::io::Error::other(other),
            },
        )?;
        let Summing(mut file, checksum) = file.into_inner().map_err(std::io::IntoInnerError::into_error)?;
        Ok(file.write_all(&checksum.finalize().to_le_bytes())?)
    })
}

/// A state file whose checksum is right.
pub(crate) struct Verified {
    path: PathBuf,
    header: Header,
    bytes: Vec<u8>,
    /// Where the state starts.
    start: usize,
}

impl Verified {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|cause| Error::reading(path, cause))?;
        let mut rest = &bytes[..];
        let header = ciborium::from_reader(&mut rest).map_err(|_| Error::reading(path, "it is not a saved state"))?;
        let start = bytes.len() - rest.len();
        if bytes
            .split_last_chunk()
            .is_none_or(|(contents, checksum)| crc32fast::hash(contents).to_le_bytes() != *checksum)
        {
            return Err(Error::reading(path, "it is cut off or damaged: its checksum is wrong"));
        }
        Ok(Self { path: path.into(), header, bytes, start })
    }

    pub fn context(&self) -> &Context {
        &self.header.context
    }

    pub fn state<S: State>(self) -> Result<S> {
        let Header { triskele: kind, format, .. } = self.header;
        if (kind.as_str(), format) != (S::KIND, S::FORMAT) {
            let cause = format!("it holds a state of {kind} format {format}, not of {} format {}", S::KIND, S::FORMAT);
            return Err(Error::reading(&self.path, cause));
        }
        ciborium::from_reader(&self.bytes[self.start..]).map_err(|cause| Error::reading(&self.path, cause))
    }
}

/// Reads a state.
pub fn load<S: State>(path: &Path) -> Result<S> {
    Verified::read(path)?.state()
}
