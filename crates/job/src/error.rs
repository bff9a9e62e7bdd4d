//! Errors that name the place and the fix.

use std::fmt;
use std::path::Path;

use cluster::Cluster;
use serde::{Deserialize, Serialize};

/// Whose fault an error is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// The user can mend it by changing a file or an option.
    Input,
    /// The run itself failed.
    Failure,
    /// A file could not be written.
    Writing,
    /// The run was told to stop, and has left a checkpoint.
    Stopped,
}

/// What went wrong, where, and what to do about it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    /// Whose fault it is.
    pub kind: Kind,
    message: String,
    place: Option<String>,
    fix: Option<String>,
}

/// The result of anything that a user can get wrong.
pub type Result<T> = std::result::Result<T, Error>;

/// This rank's result, unless any rank has an error: then all have that of the first, and can go on together. All ranks
/// call this.
pub fn agreed<T>(cluster: &Cluster, result: Result<T>) -> Result<T> {
    cluster.gather(result.as_ref().err().cloned()).into_iter().flatten().next().map_or(result, Err)
}

impl Error {
    /// Bad input.
    pub fn input(message: impl fmt::Display) -> Self {
        Self { kind: Kind::Input, message: message.to_string(), place: None, fix: None }
    }

    /// A run that cannot go on.
    pub fn failure(message: impl fmt::Display) -> Self {
        Self { kind: Kind::Failure, ..Self::input(message) }
    }

    pub(crate) fn stopped(message: &str) -> Self {
        Self { kind: Kind::Stopped, ..Self::input(message) }
    }

    /// A file that cannot be read.
    pub fn reading(path: &Path, cause: impl fmt::Display) -> Self {
        Self::input(format!("cannot read {}: {cause}", path.display()))
    }

    /// A file that cannot be written.
    pub fn writing(path: &Path, cause: impl fmt::Display) -> Self {
        Self { kind: Kind::Writing, ..Self::input(format!("cannot write {}: {cause}", path.display())) }
    }

    /// Says where the cause is.
    pub fn at(self, place: impl fmt::Display) -> Self {
        Self { place: Some(place.to_string()), ..self }
    }

    /// Says on which line of a file the cause is, counting from 1, and quotes it.
    pub fn at_line(self, path: &Path, number: usize, line: &str) -> Self {
        let quoted: String = line.trim().chars().take(160).map(|c| if c.is_control() { ' ' } else { c }).collect();
        self.at(format!("{}:{number}\n   | {quoted}", path.display()))
    }

    /// Says what to do.
    pub fn fix(self, fix: impl fmt::Display) -> Self {
        Self { fix: Some(fix.to_string()), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.message)?;
        self.place.iter().try_for_each(|place| write!(out, "\n  at {place}"))?;
        self.fix.iter().try_for_each(|fix| write!(out, "\n  fix: {fix}"))
    }
}

impl std::error::Error for Error {}

impl From<device::Error> for Error {
    fn from(error: device::Error) -> Self {
        match error {
            device::Error::Unavailable(_) => Self::input(error).fix("`triskele devices` lists the devices here"),
            device::Error::OutOfMemory { .. } => Self::failure(error).fix("use a smaller problem or a larger device"),
            _ => Self::failure(error),
        }
    }
}
