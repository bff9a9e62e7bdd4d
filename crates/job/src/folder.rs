//! The output folder of a run, and the files in it.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Has `write` make a file under a temporary name, and then gives it the name `path`: it appears whole or not at all.
pub fn write_whole(
    path: &Path,
    write: impl FnOnce(&Path) -> std::result::Result<(), Box<dyn std::error::Error>>,
) -> Result<()> {
    let mut partial = path.as_os_str().to_owned();
    partial.push(".partial");
    let partial = Path::new(&partial);
    write(partial).and_then(|()| Ok(fs::rename(partial, path)?)).map_err(|cause| {
        // The first failure is the one worth reporting.
        let _ = fs::remove_file(partial);
        Error::writing(path, cause)
    })
}

/// Where a run should write.
#[derive(Clone, Debug)]
pub enum Destination {
    /// This folder, which must be new or empty.
    Exactly(PathBuf),
    /// The first of `NAME`, `NAME-2`, `NAME-3`, … that is new or empty.
    Numbered(PathBuf),
}

/// A folder that one run has claimed.
pub struct Folder(PathBuf);

impl Folder {
    /// Claims a folder by writing its `run.toml`. Nothing that exists is touched.
    pub(crate) fn claim(destination: &Destination, settings: &str) -> Result<Self> {
        let try_claim = |path: &Path| {
            let attempt = || {
                fs::create_dir_all(path)?;
                if fs::read_dir(path)?.next().is_some() {
                    return Err(ErrorKind::AlreadyExists.into());
                }
                File::create_new(path.join("run.toml"))?.write_all(settings.as_bytes())
            };
            match attempt() {
                Ok(()) => Ok(Some(Self(path.into()))),
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(None),
                Err(cause) => Err(Error::input(format!("cannot write to {}: {cause}", path.display()))
                    .fix("name another folder with --out")),
            }
        };
        match destination {
            Destination::Exactly(path) => try_claim(path)?.ok_or_else(|| {
                Error::input(format!("{} exists and is not an empty folder", path.display()))
                    .fix("name another folder with --out, or remove this one")
            }),
            Destination::Numbered(stem) => {
                let numbered = (2..10_000).map(|n| PathBuf::from(format!("{}-{n}", stem.display())));
                let claimed =
                    std::iter::once(stem.clone()).chain(numbered).find_map(|path| try_claim(&path).transpose());
                claimed.unwrap_or_else(|| Err(Error::input(format!("no folder like {} is free", stem.display()))))
            }
        }
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Starts a CSV file with these columns.
    pub fn table(&self, name: &str, columns: &[&str]) -> Result<Table> {
        Table::create(&self.0.join(name), columns)
    }
}

/// A CSV file that grows by rows. Numbers are written with all their digits.
pub struct Table {
    path: PathBuf,
    writer: csv::Writer<File>,
}

impl Table {
    /// Starts a file with these columns.
    pub fn create(path: &Path, columns: &[impl serde::Serialize]) -> Result<Self> {
        let writer = csv::Writer::from_path(path).map_err(|cause| Error::writing(path, cause))?;
        let mut table = Self { path: path.into(), writer };
        table.row(columns)?;
        Ok(table)
    }

    /// Adds a row: an array or a tuple of numbers and strings.
    pub fn row(&mut self, cells: impl serde::Serialize) -> Result<()> {
        self.writer.serialize(cells).map_err(|cause| Error::writing(&self.path, cause))
    }

    /// Hands the rows so far to the operating system, so that they outlive a killed run.
    pub fn flush(&mut self) -> Result<()> {
        self.writer.flush().map_err(|cause| Error::writing(&self.path, cause))
    }
}

/// A user's text as a cell that a spreadsheet will not take for a formula.
pub fn inert_text(text: &str) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.into() }
}
