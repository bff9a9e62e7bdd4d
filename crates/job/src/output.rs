//! Files that appear whole, and tables that grow by rows.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Error, Result};

/// Has `write` make a file under a temporary name, and gives it the name `path` when it is safe on the disk. So it
/// appears whole or not at all, and a file that it replaces stays until then.
pub fn write_whole(
    path: &Path,
    write: impl FnOnce(&Path) -> std::result::Result<(), Box<dyn std::error::Error>>,
) -> Result<()> {
    let mut partial = path.as_os_str().to_owned();
    partial.push(".partial");
    let partial = Path::new(&partial);
    let finish =
        |()| Ok(File::options().write(true).open(partial)?.sync_all().and_then(|()| fs::rename(partial, path))?);
    write(partial).and_then(finish).map_err(|cause| {
        // The first failure is the one worth reporting.
        let _ = fs::remove_file(partial);
        Error::writing(path, cause)
    })
}

/// Writes a text, whole or not at all.
pub fn write_text(path: &Path, text: &str) -> Result<()> {
    write_whole(path, |partial| Ok(fs::write(partial, text)?))
}

/// Where a table's bytes go: nowhere, on a rank that does not write.
struct Sink(Option<File>);

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.as_mut().map_or(Ok(bytes.len()), |file| file.write(bytes))
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// A CSV file that grows by rows. Numbers are written with all their digits. Clones are the same table.
#[derive(Clone)]
pub struct Table {
    path: PathBuf,
    writer: Arc<Mutex<csv::Writer<Sink>>>,
}

impl Table {
    fn new(path: &Path, file: std::io::Result<File>) -> Result<Self> {
        Ok(Self::writing_to(path, Some(file.map_err(|cause| Error::writing(path, cause))?)))
    }

    pub(crate) fn writing_to(path: &Path, file: Option<File>) -> Self {
        Self { path: path.into(), writer: Arc::new(Mutex::new(csv::Writer::from_writer(Sink(file)))) }
    }

    /// Starts a file with these columns.
    pub fn create(path: &Path, columns: &[impl serde::Serialize]) -> Result<Self> {
        let mut table = Self::new(path, File::create(path))?;
        table.row(columns)?;
        Ok(table)
    }

    /// Goes on with a file from where it was `length` bytes long.
    pub(crate) fn reopen(path: &Path, length: u64) -> Result<Self> {
        if fs::metadata(path).map_err(|cause| Error::reading(path, cause))?.len() < length {
            return Err(Error::reading(path, "it is shorter than it was at the checkpoint"));
        }
        Self::new(path, File::options().append(true).open(path).and_then(|file| file.set_len(length).map(|()| file)))
    }

    fn writer(&self) -> MutexGuard<'_, csv::Writer<Sink>> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a row: an array or a tuple of numbers and strings.
    pub fn row(&mut self, cells: impl serde::Serialize) -> Result<()> {
        self.writer().serialize(cells).map_err(|cause| Error::writing(&self.path, cause))
    }

    /// Hands the rows so far to the operating system, so that they outlive a killed run.
    pub fn flush(&mut self) -> Result<()> {
        self.writer().flush().map_err(|cause| Error::writing(&self.path, cause))
    }

    /// Makes the rows so far safe on the disk, and returns their bytes.
    pub(crate) fn secure(&mut self) -> Result<u64> {
        self.flush()?;
        let secured = |file: &File| file.sync_data().and_then(|()| Ok(file.metadata()?.len()));
        self.writer().get_ref().0.as_ref().map_or(Ok(0), secured).map_err(|cause| Error::writing(&self.path, cause))
    }
}

/// A user's text as a cell that a spreadsheet will not take for a formula.
pub fn inert_text(text: &str) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.into() }
}
