//! Particles and simulations from a run file's tables, for callers that take the steps themselves.

use cluster::Cluster;
use device::Device;
use job::number::{Finite, Positive};
use job::{Error, Observer, Result, RunFile};
use serde::{Deserialize, Serialize};

use crate::cosmology::Cosmology;
use crate::gravity::{External, Gravity};
use crate::settings::{CosmologySettings, GravitySettings, Settings, Time, UnitSettings};
use crate::simulation::{Simulation, State};
use crate::snapshot::{Header, Provenance, Snapshot, Units};
use crate::system::{apply_gravity, check_density, interpret};

/// A snapshot's header in the words of a run file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    /// The time, or the scale factor.
    pub time: Finite,
    /// The side of the periodic box.
    pub box_size: Option<Positive>,
    /// The units. Without any, G is 1.
    #[serde(default)]
    pub units: UnitSettings,
    /// How the box expands.
    pub cosmology: Option<CosmologySettings>,
    /// See [`Header::softening_caps`].
    #[serde(default)]
    pub softening_caps: Vec<f64>,
}

impl Description {
    /// The description of a header.
    pub fn of(header: &Header) -> Result<Self> {
        let (mut units, mut cosmology) = Default::default();
        let provenance = Provenance { gives_lambda: true, ..Provenance::default() };
        interpret(&mut header.clone(), &provenance, &mut units, &mut cosmology).map_err(|(_, error)| error)?;
        Ok(Self {
            time: Finite::new(header.time).map_err(Error::input)?,
            box_size: header.box_size.map(Positive::of),
            units,
            cosmology: cosmology.map(|model| CosmologySettings { h: Positive::new(header.units.hubble).ok(), ..model }),
            softening_caps: header.softening_caps.clone(),
        })
    }

    /// The header that it describes, with no particles yet.
    pub fn header(self) -> Result<Header> {
        let Self { time, box_size, mut units, mut cosmology, softening_caps } = self;
        let (time, box_size) = (time.get(), box_size.map(Positive::get));
        let mut header = Header { time, box_size, softening_caps, ..Header::isolated(Units::SCALE_FREE) };
        if let Some(given) = &cosmology {
            let omega = given.omega_matter.filter(|_| box_size.is_some() && time > 0.0).ok_or_else(|| {
                Error::input("an expanding box needs `omega_matter`, a `box_size`, and a scale factor as its `time`")
            })?;
            header.cosmology = Some(Cosmology::flat(omega.get(), header.units.hubble_constant()));
        }
        interpret(&mut header, &Provenance::default(), &mut units, &mut cosmology).map_err(|(_, error)| error)?;
        Ok(header)
    }
}

/// The tables that say how given particles move.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Motion {
    #[serde(default)]
    gravity: GravitySettings,
    #[serde(default)]
    external: Vec<External>,
    time: Time,
}

impl Motion {
    fn start(mut self, file: &RunFile, device: &Device, mut snapshot: Snapshot<'static>) -> Result<Simulation> {
        if snapshot.is_empty() {
            return Err(Error::input("the snapshot has no particles"));
        }
        let (stepping, cluster) = (crate::run::stepping(file, &mut self.time)?, Cluster::single());
        let options =
            apply_gravity(&mut self.gravity, &mut snapshot).map_err(|(key, error)| file.locate(key, error))?;
        let gravity = Gravity::new(device, options)?.with_external(&self.external);
        let gravity = gravity.map_err(|error| file.locate("external", error))?;
        Simulation::new(device, &cluster, State::new(snapshot, &cluster), gravity, stepping)
    }
}

impl Snapshot<'static> {
    /// The particles from which a run file starts.
    pub fn of_run_file(file: &RunFile, observer: &dyn Observer) -> Result<Self> {
        Ok(crate::initial::portion(file, &mut file.parse()?, &Cluster::single(), observer)?.own)
    }
}

impl Simulation {
    /// A run file's simulation at its start, on one rank.
    pub fn of_run_file(file: &RunFile, device: &Device, observer: &dyn Observer) -> Result<Self> {
        let mut settings: Settings = file.parse()?;
        let snapshot = crate::initial::portion(file, &mut settings, &Cluster::single(), observer)?.own;
        let Settings { gravity, external, time, .. } = settings;
        Motion { gravity, external, time }.start(file, device, snapshot)
    }

    /// The simulation of given particles. `file` has only `[gravity]`, `[[external]]` and `[time]`.
    pub fn of_snapshot(snapshot: Snapshot<'static>, file: &RunFile, device: &Device) -> Result<Self> {
        let motion: Motion = file.parse()?;
        if motion.time.start.is_some() {
            return Err(file.error("time.start", "the particles have a time of their own").fix("change theirs"));
        }
        check_density(&snapshot.whole())?;
        motion.start(file, device, snapshot)
    }
}
