//! Saving and restoring. Numbers are saved as boxes with their places, so any ranks can go on from any others.

use device::Device;
use job::state::Bulk;
use job::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{Crew, Design, Evolution, Tracks, record};
use crate::mesh::{Boxes, Record, Region};

/// The variables in a box, with x running fastest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Piece {
    region: Region,
    values: Bulk<[f64; crate::FIELDS]>,
}

impl Piece {
    fn new(region: Region, records: &[Record]) -> Self {
        Self { region, values: Bulk(records.iter().map(|record| std::array::from_fn(|n| record[n])).collect()) }
    }

    fn at(&self, index: [i64; 3]) -> Record {
        record(&self.values.0[self.region.place_of(index)])
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedLevel {
    boxes: Boxes,
    /// The points that this rank evolves.
    values: Vec<Piece>,
    /// The coarser step's states at their edge, if the level is in the middle of one.
    edge: Vec<Vec<Piece>>,
    /// In the root's part, the boxes that each rank stores.
    holdings: Vec<Vec<Region>>,
}

/// One rank's part of all that an evolution needs to go on bit for bit, from any step of its finest level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    design: Design,
    tracks: Tracks,
    tick: u64,
    updates: u64,
    levels: Vec<SavedLevel>,
}

impl job::state::State for State {
    const KIND: &'static str = "relativity";
    const FORMAT: u32 = 1;
}

/// Boxes, and their records.
type Message = Vec<(Region, Vec<Record>)>;

/// What one level of a rank has yet to find in the saved parts.
struct Wanted {
    values: Boxes,
    edge: Boxes,
    /// For each state at the edge, the message from each rank.
    mail: Vec<Vec<Message>>,
}

fn misfit() -> Error {
    Error::input("the saved variables do not fit the saved grid")
}

impl Evolution {
    /// How many states at a level's edge belong to a step that is not over.
    fn open_states(&self, level: usize) -> usize {
        if (1..=self.coarsest_in_step()).contains(&level) { self.design.edge_states(level) } else { 0 }
    }

    /// A copy of this rank's part of the state.
    pub fn state(&mut self) -> Result<State> {
        let (cluster, mut levels) = (self.crew.cluster.clone(), vec![]);
        for (number, boxes) in self.boxes().into_iter().enumerate() {
            let (states, level) = (self.open_states(number), &mut self.levels[number]);
            let (shape, mut values, mut edge) = (&level.shape, vec![], vec![vec![]; states]);
            level
                .read(&self.post, &level.variables, &shape.boxes, |region, all| values.push(Piece::new(region, all)))?;
            for (state, pieces) in edge.iter_mut().enumerate() {
                let link = level.link.as_mut().expect("a refined level has a link");
                link.take_edge(&self.post, state + 1)?;
                link.read_edge(state, |region, records| pieces.push(Piece::new(region, records)))?;
            }
            let stored = |rank| shape.owned_by(rank).map(|(_, patch)| shape.stored(patch)).collect();
            let holdings = cluster.ranks().filter(|_| cluster.is_root()).map(stored).collect();
            levels.push(SavedLevel { boxes, values, edge, holdings });
        }
        let (design, tracks) = (self.design.clone(), self.tracks.clone());
        Ok(State { design, tracks, tick: self.tick, updates: self.updates, levels })
    }

    /// Goes on from a state that one rank saved.
    pub fn restore(device: &Device, crew: impl Into<Crew>, state: State) -> Result<Self> {
        Self::restore_parts(device, crew, state, |_| Err(Error::input("this is only one rank's part of a saved state")))
    }

    /// Goes on from the root's part of a state. A rank asks for each other `part(rank)` that it needs, one at a time.
    pub fn restore_parts(
        device: &Device,
        crew: impl Into<Crew>,
        mut root: State,
        part: impl Fn(usize) -> Result<State>,
    ) -> Result<Self> {
        let empty = Self::empty(device, crew.into(), root.design.clone(), root.tracks.clone())?;
        let mut evolution = Self { tick: root.tick, updates: root.updates, ..empty };
        let hierarchy: Vec<_> = root.levels.iter().map(|level| level.boxes.clone()).collect();
        evolution.deal(&hierarchy);
        for (number, boxes) in hierarchy.iter().enumerate() {
            evolution.levels.push(evolution.new_level(number, boxes)?);
        }
        let mut wanted: Vec<_> = (0..hierarchy.len()).map(|number| evolution.wanted(number)).collect();
        let holdings: Vec<_> = root.levels.iter_mut().map(|level| std::mem::take(&mut level.holdings)).collect();
        evolution.absorb(root, &mut wanted)?;

        // On as many ranks as before, a rank finds all in its own part.
        let (parts, cluster) = (holdings.first().ok_or_else(misfit)?.len(), evolution.crew.cluster.clone());
        let likeliest = cluster.rank().0 * parts / cluster.size();
        for rank in (likeliest..parts).chain(0..likeliest).filter(|&rank| rank > 0) {
            let is_useful = |(wanted, holdings): (&Wanted, &Vec<Vec<Region>>)| {
                let mut regions = wanted.values.iter().chain(wanted.edge.iter());
                regions.any(|region| holdings.get(rank).into_iter().flatten().any(|&held| held.meets(region)))
            };
            if wanted.iter().zip(&holdings).any(is_useful) {
                evolution.absorb(part(rank)?, &mut wanted)?;
            }
        }
        for (level, Wanted { values, edge, mail }) in evolution.levels.iter_mut().zip(wanted) {
            if !(values.is_empty() && edge.is_empty()) {
                return Err(misfit());
            }
            let joined = |message: Message| message.into_iter().flat_map(|(_, records)| records).collect();
            let states = mail.into_iter().map(|messages| messages.into_iter().map(joined).collect());
            level.link.as_mut().map_or(Ok(()), |link| link.write_edge(device, states))?;
            level.refresh(&mut evolution.post)?;
        }
        Ok(evolution)
    }

    fn wanted(&self, number: usize) -> Wanted {
        let (level, states) = (&self.levels[number], self.open_states(number));
        let incoming = level.link.iter().filter(|_| states > 0).flat_map(|link| &link.prolongation.incoming);
        let blank = |&region: &Region| (region, vec![Record::default(); region.len()]);
        Wanted {
            values: level.share(&self.post, &level.shape.boxes).into_iter().map(|(_, region)| region).collect(),
            edge: incoming.clone().flat_map(|incoming| incoming.regions.iter().copied()).collect(),
            mail: vec![incoming.map(|incoming| incoming.regions.iter().map(blank).collect()).collect(); states],
        }
    }

    /// Takes from one saved part what this rank wants of it.
    fn absorb(&mut self, part: State, wanted: &mut [Wanted]) -> Result<()> {
        for ((level, wanted), SavedLevel { values, edge, .. }) in self.levels.iter_mut().zip(wanted).zip(part.levels) {
            let is_whole = |piece: &Piece| piece.values.0.len() == piece.region.len();
            if edge.len() != wanted.mail.len() || !values.iter().chain(edge.iter().flatten()).all(is_whole) {
                return Err(misfit());
            }
            let covered = |pieces: &[Piece]| pieces.iter().map(|piece| piece.region).collect();
            wanted.values = wanted.values.without(&covered(&values));
            wanted.edge = wanted.edge.without(&edge.first().map(|pieces| covered(pieces)).unwrap_or_default());
            for piece in values {
                level.write(&self.post, &piece.region.into(), |region| {
                    region.indices().map(|n| piece.at(n)).collect()
                })?;
            }
            for (pieces, mail) in edge.iter().zip(&mut wanted.mail) {
                for (region, records) in mail.iter_mut().flatten() {
                    for piece in pieces.iter().filter(|piece| piece.region.meets(*region)) {
                        let shared = piece.region.intersection(*region).indices();
                        shared.for_each(|index| records[region.place_of(index)] = piece.at(index));
                    }
                }
            }
        }
        Ok(())
    }
}
