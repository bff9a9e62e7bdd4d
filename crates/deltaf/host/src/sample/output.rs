//! Files of events. They are written a batch at a time, so their length costs no memory.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use job::Result;
use rayon::prelude::*;
use rust_hdf5::{H5Dataset, H5File};
use serde::{Deserialize, Serialize};

use super::{Event, Sampler};
use crate::hadrons::{List, Particle};

/// The candidates of a batch, for each thread.
const BATCH: f64 = 1e5;

/// The rows in a chunk of an HDF5 dataset.
const CHUNK: u64 = 8192;

type Attempt<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A format for events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// What SMASH reads.
    #[serde(alias = "OSCAR2013")]
    Oscar2013,
    /// What UrQMD reads through `osc2u`.
    #[serde(alias = "OSCAR1997A")]
    Oscar1997a,
    /// Columns of all particles, and the row at which each event starts.
    #[serde(alias = "HDF5")]
    Hdf5,
}

impl Format {
    /// The extension of its files.
    pub fn extension(self) -> &'static str {
        if self == Self::Hdf5 { "hdf5" } else { "oscar" }
    }
}

/// What has been written.
#[derive(Clone, Copy, Debug, Default, Serialize)]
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

fn oscar2013(list: &List, number: u64, event: &Event) -> std::io::Result<Vec<u8>> {
    let (mut text, mut digits) = (Vec::with_capacity(200 * event.particles.len()), ryu::Buffer::new());
    writeln!(text, "# event {number} out {}", event.particles.len())?;
    for (id, particle) in event.particles.iter().enumerate() {
        for value in particle.position.into_iter().chain([particle.mass]).chain(particle.momentum) {
            text.extend_from_slice(digits.format(value).as_bytes());
            text.push(b' ');
        }
        let (pdg, charge) = list.identify(particle);
        writeln!(text, "{pdg} {id} {charge}")?;
    }
    writeln!(text, "# event {number} end 0 impact 0.000")?;
    Ok(text)
}

/// The columns have the fixed widths of iSS's, which Fortran readers rely on.
fn oscar1997a(list: &List, number: u64, event: &Event) -> std::io::Result<Vec<u8>> {
    let mut text = Vec::with_capacity(260 * event.particles.len());
    writeln!(text, "{:10}  {:10}  {:8.3}  {:8.3}", number + 1, event.particles.len(), 0.0, 0.0)?;
    for (id, particle @ &Particle { mass, momentum: [energy, px, py, pz], position: [t, x, y, z], .. }) in
        (1..).zip(&event.particles)
    {
        write!(text, "{id:10}  {:10}", list.identify(particle).0)?;
        [px, py, pz, energy, mass, x, y, z, t].iter().try_for_each(|value| write!(text, "  {value:24.16e}"))?;
        text.push(b'\n');
    }
    Ok(text)
}

enum Sink {
    Text(File, fn(&List, u64, &Event) -> std::io::Result<Vec<u8>>),
    /// The datasets `event_start`, `pdg`, `charge`, `mass`, `momentum` and `position`.
    Hdf5(H5File, Box<[H5Dataset; 6]>),
}

impl Sink {
    fn new(path: &Path, format: Format) -> Attempt<Self> {
        let text = |header: String, lines| -> Attempt<Self> {
            let mut file = File::create(path)?;
            file.write_all(header.as_bytes())?;
            Ok(Self::Text(file, lines))
        };
        match format {
            Format::Oscar2013 => {
                let columns = "#!OSCAR2013 particle_lists t x y z mass p0 px py pz pdg ID charge";
                text(
                    format!(
                        "{columns}\n# Units: fm fm fm fm GeV GeV GeV GeV GeV none none e\n# Triskele {}\n",
                        job::VERSION
                    ),
                    oscar2013,
                )
            }
            Format::Oscar1997a => {
                // A surface does not say what collided. The format needs nuclei and an energy, which no cascade uses.
                let system = "(197,    79)+(197,    79)  eqsp  0.1000E+03         1";
                text(format!("OSC1997A\nfinal_id_p_x\nTriskele  {:>8}  {system}\n", job::VERSION), oscar1997a)
            }
            Format::Hdf5 => {
                let file = H5File::options().no_locking().create(path)?;
                let integers =
                    |name: &str| file.new_dataset::<i64>().shape([0]).chunk(&[CHUNK]).max_shape(&[None]).create(name);
                let vectors = |name: &str| {
                    file.new_dataset::<f64>().shape([0, 4]).chunk(&[CHUNK, 4]).max_shape(&[None, Some(4)]).create(name)
                };
                let mass = file.new_dataset::<f64>().shape([0]).chunk(&[CHUNK]).max_shape(&[None]).create("mass")?;
                let datasets = [
                    integers("event_start")?,
                    integers("pdg")?,
                    integers("charge")?,
                    mass,
                    vectors("momentum")?,
                    vectors("position")?,
                ];
                datasets[0].append(&[0_i64])?;
                Ok(Self::Hdf5(file, Box::new(datasets)))
            }
        }
    }

    /// Adds events, after those that `before` counts.
    fn add(&mut self, list: &List, events: &[Event], before: Totals) -> Attempt<()> {
        match self {
            Self::Text(file, lines) => {
                let texts: Vec<_> = events
                    .par_iter()
                    .enumerate()
                    .map(|(n, event)| lines(list, (before.events + n) as u64, event))
                    .collect();
                texts.into_iter().try_for_each(|text| file.write_all(&text?))?;
            }
            Self::Hdf5(_, datasets) => {
                let ([starts, pdg, charge, mass, momentum, position], all) =
                    (&**datasets, || events.iter().flat_map(|event| &event.particles));
                let ends = events.iter().scan(before.particles, |end, event| {
                    *end += event.particles.len();
                    Some(*end as i64)
                });
                starts.append(&ends.collect::<Vec<_>>())?;
                if all().next().is_some() {
                    let (codes, charges): (Vec<i64>, Vec<i64>) =
                        all().map(|one| list.identify(one)).map(|(code, charge)| (code, i64::from(charge))).unzip();
                    pdg.append(&codes)?;
                    charge.append(&charges)?;
                    mass.append(&all().map(|one| one.mass).collect::<Vec<_>>())?;
                    momentum.append(&all().flat_map(|one| one.momentum).collect::<Vec<_>>())?;
                    position.append(&all().flat_map(|one| one.position).collect::<Vec<_>>())?;
                }
            }
        }
        Ok(())
    }
}

impl Sampler<'_> {
    /// Writes the first `count` events to a file, which appears whole or not at all. `progress` hears the share done.
    pub fn write(&self, path: &Path, format: Format, count: usize, progress: impl Fn(f64)) -> Result<Totals> {
        let batch = (BATCH / self.candidates).clamp(1.0, 1e4) as usize * rayon::current_num_threads();
        let (mut totals, mut events) = (Totals::default(), vec![Event::default(); batch.min(count)]);
        job::write_whole(path, |partial| {
            let mut sink = Sink::new(partial, format)?;
            for first in (0..count).step_by(batch) {
                events.truncate(count - first);
                self.refill(&mut events, first as u64)?;
                sink.add(self.list, &events, totals)?;
                for &Event { ref particles, drawn, clipped } in &events {
                    totals += Totals {
                        events: 1,
                        empty_events: particles.is_empty().into(),
                        particles: particles.len(),
                        drawn,
                        clipped,
                    };
                }
                progress(totals.events as f64 / count as f64);
            }
            if let Sink::Hdf5(file, datasets) = sink {
                drop(datasets);
                file.close()?;
            }
            Ok(())
        })?;
        Ok(totals)
    }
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
