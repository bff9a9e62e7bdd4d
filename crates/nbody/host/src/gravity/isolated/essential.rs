//! Grafts what this rank's targets need of the other ranks' trees onto its own.

use device::{Device, Kernel};
use job::Result;
use nbody_cpu::CATALOGUE;
use nbody_kernels::Precision;
use nbody_kernels::particle::Particle;
use nbody_kernels::tree::{self, Cell, Essential, Multipole, Regions, region_words};

use super::engine::Set;
use super::multipole::Multipoles;
use crate::branch::{Branch, Grafts};
use crate::buffers::{Marks, write_from};
use crate::gravity::{Request, Targets};

/// A region's acceleration is only an estimate, so a sealed cell gets this part of the share of the error.
const MARGIN: f64 = 0.5;

/// The kernels that find the branches.
pub(super) struct Pruning<T: Precision> {
    regions: Kernel<Regions<T>>,
    essential: Kernel<Essential<T>>,
}

impl<T: Precision> Pruning<T> {
    pub fn new() -> Self {
        Self {
            regions: Kernel::new(&CATALOGUE, tree::regions()),
            essential: Kernel::new(&CATALOGUE, tree::essential()),
        }
    }
}

fn record<T>(records: &[T], words: usize, index: usize) -> &[T] {
    &records[index * words..][..words]
}

impl<T: Precision> Multipoles<T> {
    /// Puts the links and the cells of `grafts` behind this rank's own, and makes their roots known.
    fn graft(&mut self, device: &Device, own: usize, grafts: &Grafts<T>, cells: &[T]) -> Result<()> {
        let links: Vec<i32> = grafts.links.iter().flat_map(|links| links.words()).collect();
        write_from(device, &mut self.sources.links, 6 * own, &links)?;
        write_from(device, &mut self.sources.cells, own * Cell::<T>::WORDS, cells)?;
        self.roots = (own > 0).then_some(0).into_iter().chain(grafts.roots.iter().copied()).collect();
        Ok(())
    }

    /// The regions of every rank's targets. Their accelerations come from the crowns of all trees.
    fn regions(&mut self, device: &Device, sources: &Set<T>, request: Request) -> Result<Vec<Vec<T>>> {
        let (cluster, topology) = (&request.sources.cluster, &sources.topology);
        let (limit, cells) = (topology.crown_limit(cluster), self.sources.cells.read()?);
        let crown = topology.branch(
            |node| topology.links[node].count > limit && topology.links[node].children > 0,
            |node, out| out.extend_from_slice(record(&cells, Cell::<T>::WORDS, node)),
            |_, _| {},
        );
        let mut crowns = vec![crown; cluster.size()];
        crowns[cluster.rank().0] = Branch::empty();
        let crowns = Grafts::exchange(cluster, crowns, topology.links.len(), |_| 0);
        self.graft(device, topology.links.len(), &crowns, &crowns.nodes)?;

        let nodes = &device.upload(&topology.crown(cluster))?;
        self.estimate(sources, sources, nodes)?;
        let active = if let Targets::Active(indices) = request.targets { Some(indices) } else { None };
        let marks = active.map_or(Marks::new(0, &[]), |indices| Marks::new(sources.count, indices));
        let mut regions = device.zeros(nodes.len() * region_words::<T>())?;
        let arguments = Regions {
            tree: self.sources.tree(sources),
            order: &sources.order,
            marks: &device.upload(marks.words())?,
            is_all: active.is_none().into(),
            nodes,
            accelerations: &self.accelerations,
            regions: regions.writable(),
        };
        device.launch(&self.pruning.regions, nodes.len(), arguments)?;
        Ok(cluster.gather_lists(&regions.read()?))
    }

    /// Sends every rank what it needs of this one's tree, and grafts on what they send.
    pub fn import(&mut self, device: &Device, sources: &mut Set<T>, request: Request, error_share: f64) -> Result<()> {
        let (cluster, own) = (&request.sources.cluster, sources.topology.links.len());
        if cluster.size() == 1 {
            return Ok(());
        }
        assert!(request.targets_are_sources(), "other points than the sources are for one rank");
        let regions = self.regions(device, sources, request)?;
        let [cell_words, multipole_words, particle_words] =
            [Cell::<T>::WORDS, Multipole::<T>::words_at(self.plan.order), Particle::<T>::WORDS];
        let (cells, multipoles, particles) =
            (self.sources.cells.read()?, self.multipoles.read()?, sources.particles.read()?);
        let (mut opened, mut branches) = (device.zeros(own)?, vec![]);
        for (rank, regions) in regions.iter().enumerate() {
            if rank == cluster.rank().0 || regions.is_empty() || own == 0 {
                branches.push(Branch::empty());
                continue;
            }
            let stamp = rank as i32 + 1;
            let arguments = Essential {
                tree: self.sources.tree(sources),
                rule: self.plan.rule(MARGIN * error_share),
                regions: &device.upload(regions)?,
                stamp,
                opened: opened.writable(),
            };
            device.launch(&self.pruning.essential, regions.len() / region_words::<T>(), arguments)?;
            let opened = opened.read()?;
            branches.push(sources.topology.branch(
                |node| opened[node] == stamp,
                |node, out| {
                    out.extend_from_slice(record(&cells, cell_words, node));
                    out.extend_from_slice(record(&multipoles, multipole_words, node));
                },
                |range, out| {
                    out.extend_from_slice(&particles[range.start * particle_words..range.end * particle_words])
                },
            ));
        }

        let mut grafts = Grafts::exchange(cluster, branches, own, |_| sources.count);
        let (mut cells, mut multipoles) = (vec![], vec![]);
        for (links, node) in grafts.links.iter().zip(grafts.nodes.chunks_mut(cell_words + multipole_words)) {
            if links.count == 0 {
                Cell::seal(node);
            }
            cells.extend_from_slice(&node[..cell_words]);
            multipoles.extend_from_slice(&node[cell_words..]);
        }
        self.graft(device, own, &grafts, &cells)?;
        write_from(device, &mut self.multipoles, own * multipole_words, &multipoles)?;
        write_from(device, &mut sources.particles, sources.count * particle_words, &grafts.particles)?;
        write_from(device, &mut sources.order, sources.count, &vec![-1; grafts.particles.len() / particle_words])
    }
}
