//! Spacetime in motion on nested levels.
//!
//! | Module | Holds |
//! |---|---|
//! | `design` | the levels, the scheme and the time steps |
//! | `sharing` | which ranks work on which level: LS, PX and P2 |
//! | `tasks` | a step as a list of tasks, in Berger and Oliger's order |
//! | `step` | doing them: RK4 on each level |
//! | `regrid` | moving the punctures, and the levels with them |
//! | `dense` | a fine level's stages from a coarse level's |
//! | `operator` | the launches of the right-hand side and of the constraints |
//! | `tracks` | where the punctures are |
//! | `sampler` | the variables and their derivatives at any point |
//! | `inspect` | the variables point by point, and the norms of the constraints |
//! | `state` | saving and restoring |

mod dense;
mod design;
mod inspect;
mod operator;
mod regrid;
mod sampler;
pub(crate) mod sharing;
mod state;
mod step;
pub(crate) mod tasks;
mod tracks;

use cluster::{Cluster, Rank};
pub use design::{Demand, Design};
use device::{Buffer, Device, Kernel};
pub use inspect::Norms;
use job::Result;
use operator::Operator;
use rayon::prelude::*;
use relativity_cpu::CATALOGUE;
use relativity_kernels::fields::{FIELDS, RECORD};
use relativity_kernels::grid::{self, FromAdm, Update};
use sampler::Sampler;
pub use sharing::{Crew, Sharing};
pub use state::State;
pub(crate) use tracks::PLUNGE;
pub use tracks::{Track, Tracks};

use crate::Fields;
use crate::initial::Adm;
use crate::mesh::{Boxes, Level, Post, Record, Region, Shape, Team};

/// Spacetime in motion on a device. On several ranks, all make the same calls in the same order.
pub struct Evolution {
    design: Design,
    tracks: Tracks,
    crew: Crew,
    /// The ranks of each level.
    teams: Vec<Team>,
    /// The time of the finest level. A coarser one is at the end of the step that holds that time.
    tick: u64,
    updates: u64,
    levels: Vec<Level>,
    post: Post,
    operator: Operator,
    sampler: Sampler,
    update: Kernel<Update>,
    /// RK4's running sum, and the two buffers that its stages take in turn. All levels share them.
    work: [Buffer<f64>; 3],
    /// Counts the points that are not finite.
    failures: Buffer<i32>,
}

fn record(values: &[f64; FIELDS]) -> Record {
    std::array::from_fn::<_, RECORD, _>(|field| values.get(field).copied().unwrap_or(0.0))
}

impl Evolution {
    /// An evolution with no level yet.
    fn empty(device: &Device, crew: Crew, design: Design, tracks: Tracks) -> Result<Self> {
        let order = design.scheme.order.0;
        Ok(Self {
            design,
            tracks,
            tick: 0,
            updates: 0,
            levels: vec![],
            post: Post::new(device, &crew.cluster, order)?,
            crew,
            teams: vec![],
            operator: Operator::new(device, order)?,
            sampler: Sampler::new(device, order)?,
            update: Kernel::new(&CATALOGUE, grid::update()),
            work: [device.zeros(0)?, device.zeros(0)?, device.zeros(0)?],
            failures: device.zeros(1)?,
        })
    }

    /// Chooses the ranks of these levels.
    fn deal(&mut self, hierarchy: &[Boxes]) {
        self.teams = self.crew.sharing.teams(&self.design, hierarchy, &self.crew.speeds);
    }

    /// The ranks of a level. One that has just appeared has those of its parent.
    fn team(&self, level: usize) -> &Team {
        &self.teams[level.min(self.teams.len() - 1)]
    }

    /// Level `number` with these points, joined to the next coarser one. Its variables are yet to be set.
    fn new_level(&self, number: usize, boxes: &Boxes) -> Result<Level> {
        let Design { grid, scheme, .. } = &self.design;
        let mut level =
            Level::new(&self.post, grid, Shape::new(grid, number, boxes, scheme.halo(), self.team(number)))?;
        if let Some(parent) = self.levels[..number].last() {
            level.link_to(&self.post, parent)?;
        }
        Ok(level)
    }

    /// Starts at time 0 from the slice `data(position)`.
    pub fn new(
        device: &Device,
        crew: impl Into<Crew>,
        design: Design,
        tracks: Tracks,
        data: impl Fn([f64; 3]) -> Adm + Sync,
    ) -> Result<Self> {
        // Machines of different kinds may have rounded these differently.
        let crew: Crew = crew.into();
        let (design, tracks) = crew.cluster.decided_by_root(|| (design, tracks));
        let (hierarchy, mut evolution) = (design.hierarchy(&tracks), Self::empty(device, crew, design, tracks)?);
        evolution.deal(&hierarchy);
        let from_adm = Kernel::new(&CATALOGUE, grid::from_adm());
        for (number, boxes) in hierarchy.iter().enumerate() {
            let (mut level, grid) = (evolution.new_level(number, boxes)?, &evolution.design.grid);
            let point = |index: [i64; 3]| {
                let Adm { metric, curvature, lapse, shift, connection } = data(grid.position(number, index));
                record(
                    &Fields { metric, a: curvature, lapse, shift, connection, ..Fields::from_fn(|_| 0.0) }.to_array(),
                )
            };
            level.write(&evolution.post, &level.shape.boxes.clone(), |region| {
                region.indices().collect::<Vec<_>>().into_par_iter().map(point).collect()
            })?;
            let (last, grid) = (level.stages.last().expect("a step has stages"), level.variables.writable());
            for tiles in last.iter().flat_map(|zone| [&zone.interior, &zone.boundary]) {
                tiles.each(device, |device, span| {
                    device.launch(&from_adm, span.extent(), FromAdm { tiles: span.tiles(), grid })
                })?;
            }
            level.refresh(&mut evolution.post)?;
            evolution.levels.push(level);
        }
        Ok(evolution)
    }

    /// The levels, the scheme and the time steps.
    pub fn design(&self) -> &Design {
        &self.design
    }

    /// The punctures.
    pub fn tracks(&self) -> &Tracks {
        &self.tracks
    }

    /// The time of the finest level.
    pub fn time(&self) -> f64 {
        self.design.duration(self.tick)
    }

    /// The coarsest steps that have been finished.
    pub fn steps(&self) -> u64 {
        self.tick / self.design.period(0)
    }

    /// Points times RK4 steps so far, without ghost, buffer and boundary points.
    pub fn updates(&self) -> u64 {
        self.updates
    }

    /// The exchanges so far between the patches of one level.
    pub fn exchanges(&self) -> u64 {
        self.post.exchanges
    }

    /// The points inside the boundary, level by level.
    pub fn boxes(&self) -> Vec<Boxes> {
        self.levels
            .iter()
            .map(|level| level.shape.boxes.within(self.design.grid.interior(level.shape.number)))
            .collect()
    }

    /// The ranks.
    pub fn cluster(&self) -> &Cluster {
        &self.crew.cluster
    }

    /// The boxes of a level inside the boundary, each with the rank that evolves it.
    pub fn owners(&self, level: usize) -> Vec<(Region, Rank)> {
        let mut owners = vec![];
        for patch in &self.levels[level].shape.patches {
            owners.extend(patch.evolved.within(self.design.grid.interior(level)).iter().map(|own| (own, patch.owner)));
        }
        owners
    }

    /// The coarsest level that is at the present time. All finer ones are too.
    pub fn coarsest_in_step(&self) -> usize {
        self.design.coarsest_at(self.levels.len(), self.tick)
    }

    /// Takes the CPU's schedule on any device, for checking.
    pub(crate) fn stage_derivatives(&mut self) {
        self.operator.is_staged = true;
    }
}
