//! Files of events. They grow a batch at a time, so their length costs no memory, and get their name when they are whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cluster::{Channel, Rank};
use job::{Error, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Event, Format, Sampler};
use crate::journal::{Journal, Record};

/// The candidates of a batch, for each thread.
const BATCH: f64 = 1e5;

/// About this many particles go to the root in one message, which then needs no fresh pages.
const PIECE: usize = 1000;

/// Brings the root what the other ranks have to write.
const TEXT: Channel = Channel(0);

/// What has been written.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    /// The events.
    pub events: usize,
    /// Those without a particle.
    pub empty_events: usize,
    /// The particles.
    pub particles: usize,
    /// The hadrons that were drawn, before decays and cuts.
    pub drawn: usize,
    /// Those of them whose δf was clipped.
    pub clipped: usize,
}

impl std::ops::AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.events += other.events;
        self.empty_events += other.empty_events;
        self.particles += other.particles;
        self.drawn += other.drawn;
        self.clipped += other.clipped;
    }
}

/// How far a file has come.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Written {
    bytes: u64,
    totals: Totals,
}

/// A file that the root is writing.
struct Growing {
    path: PathBuf,
    file: File,
    written: Written,
}

impl Growing {
    /// Cuts the file back to what is known to be `written`. If it has less, it starts again.
    fn open(whole: &Path, format: Format, written: Option<Written>) -> Result<Self> {
        let mut path = whole.as_os_str().to_owned();
        path.push(".unfinished");
        let open = || {
            let file = File::options().append(true).create(true).open(&path)?;
            let length = file.metadata()?.len();
            let written = written.filter(|written| written.bytes <= length).unwrap_or_default();
            file.set_len(written.bytes).map(|()| Self { path: path.clone().into(), file, written })
        };
        let mut growing = open().map_err(|cause| Error::writing(path.as_ref(), cause))?;
        if growing.written.bytes == 0 {
            growing.add(format.header().as_bytes())?;
        }
        Ok(growing)
    }

    fn failure(&self, cause: io::Error) -> Error {
        Error::writing(&self.path, cause)
    }

    fn add(&mut self, bytes: &[u8]) -> Result<()> {
        self.written.bytes += bytes.len() as u64;
        self.file.write_all(bytes).map_err(|cause| self.failure(cause))
    }

    fn secure(&self) -> Result<()> {
        self.file.sync_data().map_err(|cause| self.failure(cause))
    }
}

/// Some events and their bytes. Using their memory again spares the time for fresh pages.
#[derive(Default)]
pub(crate) struct Batch {
    pub events: Vec<Event>,
    texts: Vec<Vec<u8>>,
}

impl Sampler<'_> {
    /// The events that all ranks together take at a time.
    pub(crate) fn batch_size(&self) -> usize {
        let threads: usize = self.writers.gather(rayon::current_num_threads()).iter().sum();
        (BATCH / self.candidates).clamp(1.0, 1e4) as usize * threads
    }

    /// Draws `count` events from number `first` on, and returns the totals of all and the bytes of this rank's share.
    pub(crate) fn encode<'a>(
        &self,
        batch: &'a mut Batch,
        format: Format,
        [first, count]: [usize; 2],
    ) -> Result<(Totals, &'a [Vec<u8>])> {
        let (cluster, Batch { events, texts }) = (&self.writers, batch);
        events.resize(count, Event::default());
        let (share, mut own, mut all) = (cluster.share(cluster.rank(), count), Totals::default(), Totals::default());
        let drawn = if self.emission.surface.cluster.size() == 1 { share.clone() } else { 0..count };
        self.refill(&mut events[drawn.clone()], (first + drawn.start) as u64)?;
        texts.resize(share.len(), vec![]);
        texts.par_iter_mut().zip(share.clone()).for_each(|(text, n)| {
            text.clear();
            format.encode(self.list, first + n, &events[n].particles, text).expect("memory can be written");
        });
        for &Event { ref particles, drawn, clipped } in &events[share] {
            own += Totals {
                events: 1,
                empty_events: particles.is_empty().into(),
                particles: particles.len(),
                drawn,
                clipped,
            };
        }
        cluster.gather(own).into_iter().for_each(|totals| all += totals);
        Ok((all, texts))
    }

    /// Writes the first `count` events to a file, which appears whole or not at all. `progress` hears the share done.
    pub fn write(&self, path: &Path, format: Format, count: usize, progress: impl Fn(f64)) -> Result<Totals> {
        let mut pause = |done: f64, _: &dyn Fn() -> Result<Record>| {
            progress(done);
            Ok(())
        };
        self.write_on(path, format, count, &mut Journal::new(Record::default(), &mut pause))
    }

    /// The same from where a journal left off.
    pub(crate) fn write_on(&self, path: &Path, format: Format, count: usize, journal: &mut Journal) -> Result<Totals> {
        let (cluster, size, mut batch) = (&self.writers, self.batch_size(), Batch::default());
        let mut growing = cluster.is_root().then(|| Growing::open(path, format, journal.record.written)).transpose()?;
        let mut totals = cluster.gather(growing.as_ref().map(|file| file.written.totals))[0].unwrap_or_default();
        while totals.events < count {
            let (more, texts) = self.encode(&mut batch, format, [totals.events, size.min(count - totals.events)])?;
            totals += more;
            let piece = (PIECE * more.events).div_ceil(more.particles + 1);
            let pieces = |rank: Rank| cluster.share(rank, more.events).len().div_ceil(piece);
            match &mut growing {
                Some(file) => {
                    texts.iter().try_for_each(|text| file.add(text))?;
                    for rank in cluster.ranks().skip(1) {
                        (0..pieces(rank)).try_for_each(|_| file.add(&cluster.receive(rank, TEXT)))?;
                    }
                    file.written.totals = totals;
                }
                None => texts.chunks(piece).for_each(|texts| cluster.send(Rank::ROOT, TEXT, &texts.concat())),
            }
            (journal.record.written, journal.done) =
                (growing.as_ref().map(|file| file.written), totals.events as f64 / count as f64);
            journal.pause(|| growing.as_ref().map_or(Ok(()), Growing::secure))?;
        }
        match growing {
            Some(file) if format == Format::Hdf5 => {
                job::write_whole(path, |partial| super::formats::hdf5(self.list, &file.path, totals, partial))?;
                fs::remove_file(&file.path).map_err(|cause| file.failure(cause))?;
            }
            Some(file) => {
                file.secure().and_then(|()| fs::rename(&file.path, path).map_err(|cause| file.failure(cause)))?
            }
            None => {}
        }
        Ok(totals)
    }
}
