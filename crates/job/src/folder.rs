//! The folder of a run, with its tables and its checkpoint.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use cluster::Cluster;

use crate::checkpoint::{self, CHECKPOINT};
use crate::state::{Context, State};
use crate::{Error, Observer, Result, Signal, Table};

/// Where a run should write.
#[derive(Clone, Debug)]
pub enum Destination {
    /// This folder, which must be new or empty.
    Exactly(PathBuf),
    /// The first of `NAME`, `NAME-2`, `NAME-3`, … that is new or empty.
    Numbered(PathBuf),
    /// This folder, whose contents are removed if they are those of a run that is not going on.
    Replacing(PathBuf),
}

impl Destination {
    pub(crate) fn path(&self) -> &Path {
        let (Self::Exactly(path) | Self::Numbered(path) | Self::Replacing(path)) = self;
        path
    }
}

/// What changes while a run goes on.
struct Progress {
    tables: BTreeMap<String, Table>,
    /// That of the last checkpoint.
    generation: u64,
    saved: Instant,
    offered: Instant,
    /// The longest time from one offer of a checkpoint to the next, and the longest that one has taken.
    longest: [Duration; 2],
    /// The time that each kind of work has taken.
    timings: BTreeMap<&'static str, Duration>,
}

/// A folder that one run has claimed. All its ranks have one, and the root holds the lock and writes the tables.
pub struct Folder {
    path: PathBuf,
    cluster: Cluster,
    /// The checkpoint from which the run goes on.
    start: Context,
    progress: Mutex<Progress>,
    _lock: Option<File>,
}

/// Keeps other runs out of a folder for as long as the result is held. Some file systems have no locks.
fn lock(path: &Path) -> Result<Option<File>> {
    let folder = File::open(path).ok();
    match folder.as_ref().map(File::try_lock) {
        Some(Err(TryLockError::WouldBlock)) => {
            Err(Error::input(format!("another run is going on in {}", path.display())))
        }
        _ => Ok(folder),
    }
}

/// A path among the settings that leads into `folder`.
fn input_inside(folder: &Path, settings: &toml::Value) -> Option<String> {
    match settings {
        toml::Value::Table(table) => table.values().find_map(|value| input_inside(folder, value)),
        toml::Value::Array(values) => values.iter().find_map(|value| input_inside(folder, value)),
        toml::Value::String(text) if Path::new(text).is_absolute() => {
            let existing = Path::new(text).ancestors().find_map(|path| path.canonicalize().ok())?;
            existing.starts_with(folder.canonicalize().ok()?).then(|| text.clone())
        }
        _ => None,
    }
}

impl Folder {
    fn new(path: &Path, cluster: &Cluster, lock: Option<File>, start: Context) -> Self {
        let now = Instant::now();
        let progress = Progress {
            tables: BTreeMap::new(),
            generation: start.generation,
            saved: now,
            offered: now,
            longest: Default::default(),
            timings: BTreeMap::new(),
        };
        Self { path: path.into(), cluster: cluster.clone(), start, progress: Mutex::new(progress), _lock: lock }
    }

    /// Claims a folder by writing its `run.toml`.
    pub(crate) fn claim(destination: &Destination, cluster: &Cluster, settings: &str) -> Result<Self> {
        let (path, lock) = if cluster.is_root() { Self::take(destination, settings)? } else { Default::default() };
        let path = cluster.decided_by_root(|| path.into_os_string());
        Ok(Self::new(path.as_ref(), cluster, lock, Context::default()))
    }

    fn take(destination: &Destination, settings: &str) -> Result<(PathBuf, Option<File>)> {
        let try_claim = |path: &Path| {
            let attempt = || {
                fs::create_dir_all(path)?;
                if fs::read_dir(path)?.next().is_some() {
                    return Err(ErrorKind::AlreadyExists.into());
                }
                let mut file = File::create_new(path.join("run.toml"))?;
                file.write_all(settings.as_bytes()).and_then(|()| file.sync_all())
            };
            match attempt() {
                Ok(()) => Ok(Some((path.into(), lock(path)?))),
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(None),
                Err(cause) => Err(Error::input(format!("cannot write to {}: {cause}", path.display()))
                    .fix("name another folder with --out")),
            }
        };
        let path = destination.path();
        // A run file beside other things is not enough to show that a run made the folder.
        let is_a_run =
            ["summary.json", CHECKPOINT].iter().any(|name| path.join(name).exists()) && path.join("run.toml").exists();
        if matches!(destination, Destination::Replacing(_)) && is_a_run {
            let _lock = lock(path)?;
            if let Some(input) = input_inside(path, &toml::from_str(settings).map_err(Error::failure)?) {
                return Err(Error::input(format!("--overwrite would remove the input {input}"))
                    .fix("name another folder with --out"));
            }
            fs::remove_dir_all(path).map_err(|cause| Error::writing(path, cause))?;
        }
        match destination {
            Destination::Exactly(_) | Destination::Replacing(_) => try_claim(path)?.ok_or_else(|| {
                let fix = if is_a_run {
                    "name another folder with --out, or add --overwrite"
                } else {
                    "name another folder with --out, or remove this one"
                };
                Error::input(format!("{} exists and is not an empty folder", path.display())).fix(fix)
            }),
            Destination::Numbered(stem) => {
                let numbered = (2..10_000).map(|n| PathBuf::from(format!("{}-{n}", stem.display())));
                let claimed =
                    std::iter::once(stem.clone()).chain(numbered).find_map(|path| try_claim(&path).transpose());
                claimed.unwrap_or_else(|| Err(Error::input(format!("no folder like {} is free", stem.display()))))
            }
        }
    }

    /// Takes over the folder of a run that has stopped.
    pub(crate) fn reopen(path: &Path, cluster: &Cluster) -> Result<Self> {
        let (lock, start) = if cluster.is_root() { (lock(path)?, checkpoint::context(path)?) } else { (None, None) };
        if cluster.is_root() {
            // What a killed run was writing is of no use. What cannot be removed only takes room.
            let files = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
            let is_leftover =
                |file: &PathBuf| file.extension() == Some("partial".as_ref()) || file.ends_with("checkpoint.next");
            files.filter(|file| is_leftover(file) && file.is_file()).for_each(|file| _ = fs::remove_file(file));
        }
        Ok(Self::new(path, cluster, lock, cluster.decided_by_root(|| start.unwrap_or_default())))
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Starts a CSV file with these columns. A resumed run gets the file as it was at the checkpoint. Only the rows of
    /// the root are written.
    pub fn table(&self, name: &str, columns: &[&str]) -> Result<Table> {
        let path = self.path.join(name);
        let table = match self.start.lengths.get(name) {
            _ if !self.cluster.is_root() => Table::writing_to(&path, None),
            Some(&length) => Table::reopen(&path, length)?,
            None => Table::create(&path, columns)?,
        };
        self.progress().tables.insert(name.into(), table.clone());
        Ok(table)
    }

    /// Does `work`, and counts its time under `name` in the summary's timings.
    pub fn timed<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let (begun, result) = (Instant::now(), work());
        *self.progress().timings.entry(name).or_default() += begun.elapsed();
        result
    }

    pub(crate) fn timings(&self) -> BTreeMap<&'static str, f64> {
        self.progress().timings.iter().map(|(&name, time)| (name, time.as_secs_f64())).collect()
    }

    /// How many ranks wrote the checkpoint from which the run goes on: none if it starts from the beginning.
    pub fn parts(&self) -> usize {
        self.start.parts
    }

    /// What one of those ranks saved. Any rank can read any part, until the run saves again.
    pub fn part<S: State>(&self, part: usize) -> Result<S> {
        checkpoint::load(&self.path, &self.start, part)
    }

    /// The root's part of the checkpoint from which the run goes on, if there is one.
    pub fn restored<S: State>(&self) -> Result<Option<S>> {
        (self.parts() > 0).then(|| self.part(0)).transpose()
    }

    /// Replaces the checkpoint with each rank's state and the present lengths of the tables. All ranks call this.
    pub fn save<S: State>(&self, state: &S) -> Result<()> {
        let (mut progress, begun) = (self.progress(), Instant::now());
        // A table that has not been opened again stays as it was.
        let mut lengths = self.start.lengths.clone();
        for (name, table) in &mut progress.tables {
            lengths.insert(name.clone(), table.secure()?);
        }
        progress.generation = if self.cluster.size() == 1 { 0 } else { progress.generation + 1 };
        checkpoint::save(&self.path, &self.cluster, progress.generation, lengths, state)?;
        (progress.saved, progress.offered) = (Instant::now(), Instant::now());
        progress.longest[1] = progress.longest[1].max(begun.elapsed());
        *progress.timings.entry("checkpoints").or_default() += begun.elapsed();
        Ok(())
    }

    /// Saves `state()` if a checkpoint is due. All ranks call this wherever they can stop. It is an error if they must.
    pub fn checkpoint<S: State>(&self, observer: &dyn Observer, state: impl FnOnce() -> Result<S>) -> Result<()> {
        let (pace, signal, now) = (observer.pace(), observer.signal(), Instant::now());
        let (is_due, is_late) = {
            let mut progress = self.progress();
            progress.longest[0] = progress.longest[0].max(now - progress.offered);
            progress.offered = now;
            // The next offer may be as far off as any has been, and its checkpoint must be written in time too.
            let margin = 2 * (progress.longest[0] + progress.longest[1]);
            (now - progress.saved >= pace.interval, pace.deadline.is_some_and(|deadline| now + margin >= deadline))
        };
        let wishes = self.cluster.gather([is_due || signal.is_some(), is_late, signal == Some(Signal::Stop)]);
        let [is_due, is_late, is_told] = [0, 1, 2].map(|n| wishes.iter().any(|wish| wish[n]));
        if is_due || is_late {
            self.save(&state()?)?;
        }
        match (is_late, is_told) {
            (true, _) => Err(Error::stopped("the run has stopped before its time limit")),
            (_, true) => Err(Error::stopped("the run has stopped, as it was told to")),
            _ => Ok(()),
        }
    }
}
