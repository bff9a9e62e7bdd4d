//! Saving and restoring a solver's whole state.
//!
//! A state file is two CBOR values: a header that names the state's kind and format, and then the state. Every number
//! keeps all its bits.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, write_whole};

/// All that a solver needs to go on.
pub trait State: Serialize + DeserializeOwned {
    /// Whose state it is.
    const KIND: &'static str;
    /// The version of its layout.
    const FORMAT: u32;
}

#[derive(Serialize, Deserialize)]
struct Header {
    triskele: String,
    format: u32,
}

/// Writes a state, whole or not at all.
pub fn save<S: State>(path: &Path, state: &S) -> Result<()> {
    write_whole(path, |partial| {
        let mut file = BufWriter::new(File::create(partial)?);
        ciborium::into_writer(&Header { triskele: S::KIND.into(), format: S::FORMAT }, &mut file)?;
        ciborium::into_writer(state, &mut file)?;
        Ok(file.into_inner()?.sync_all()?)
    })
}

/// Reads a state.
pub fn load<S: State>(path: &Path) -> Result<S> {
    let mut file = BufReader::new(File::open(path).map_err(|cause| Error::reading(path, cause))?);
    let header: Header =
        ciborium::from_reader(&mut file).map_err(|_| Error::reading(path, "it is not a saved state"))?;
    if (header.triskele.as_str(), header.format) != (S::KIND, S::FORMAT) {
        let (found, wanted) =
            (format!("{} format {}", header.triskele, header.format), format!("{} format {}", S::KIND, S::FORMAT));
        return Err(Error::reading(path, format!("it holds a state of {found}, not of {wanted}")));
    }
    ciborium::from_reader(file).map_err(|cause| Error::reading(path, format!("it is cut off or damaged ({cause})")))
}
