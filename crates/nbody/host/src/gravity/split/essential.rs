//! Grafts what this rank's targets need of the other ranks' short-range trees onto its own.

use device::{Device, Kernel};
use job::Result;
use nbody_cpu::CATALOGUE;
use nbody_kernels::short_range::{self, CELL_WORDS, Essential, PROXIES, Regions, relink};

use super::short_range::{ShortRange, Task};
use crate::branch::{Branch, Grafts};
use crate::buffers::{update, write_from};

/// A particle or a proxy travels as its position, its mass and the square of its reach.
const POINT_WORDS: usize = 5;

/// The kernels that find the branches.
pub(super) struct Pruning {
    regions: Kernel<Regions>,
    essential: Kernel<Essential>,
}

impl Pruning {
    pub fn new() -> Self {
        Self {
            regions: Kernel::new(&CATALOGUE, short_range::regions()),
            essential: Kernel::new(&CATALOGUE, short_range::essential()),
        }
    }
}

impl ShortRange {
    /// Every rank's regions: the boxes around its `leaves` in each node of its crown.
    fn regions(&self, device: &Device, task: &Task, leaves: &[i32]) -> Result<Vec<Vec<i32>>> {
        let (cluster, start) = (&task.request.sources.cluster, |node: i32| self.topology.links[node as usize].start);
        let first_in = |&node: &i32| leaves.partition_point(|&leaf| start(leaf) < start(node)) as i32;
        let mut starts: Vec<i32> =
            self.topology.crown(cluster).iter().map(first_in).chain([leaves.len() as i32]).collect();
        starts.dedup();
        let mut regions = device.zeros(CELL_WORDS * (starts.len() - 1))?;
        let arguments = Regions {
            cells: &self.cells,
            packing: self.packing(task),
            leaves: &device.upload(leaves)?,
            starts: &device.upload(&starts)?,
            regions: regions.writable(),
        };
        device.launch(&self.pruning.regions, starts.len() - 1, arguments)?;
        Ok(cluster.gather_lists(&regions.read()?))
    }

    /// What each rank needs of this one's tree, if one cell may have this share of its acceleration as its error.
    fn branches(
        &self,
        device: &Device,
        task: &Task,
        regions: &[Vec<i32>],
        term_share: f32,
    ) -> Result<Vec<Branch<i32>>> {
        let (bodies, nodes) = (task.request.sources, self.topology.links.len());
        let (cells, points, reaches) = (self.cells.read()?, self.points.read()?, self.reaches.read()?);
        let reach_stride = usize::from(bodies.softening_varies());
        let point = |n: usize| {
            let [x, y, z, mass] = [0, 1, 2, 3].map(|k| points[k * self.stride + n]);
            [x, y, z, mass, reaches[n * reach_stride].to_bits() as i32]
        };
        let (mut opened, mut is_needed) = (device.zeros(nodes)?, device.zeros(1)?);
        let branch = |(rank, regions): (usize, &Vec<i32>)| {
            if rank == bodies.cluster.rank().0 || nodes == 0 {
                return Ok(Branch::empty());
            }
            let stamp = rank as i32 + 1;
            let arguments = Essential {
                links: &self.links,
                cells: &self.cells,
                packing: self.packing(task),
                reaches: self.reaches(task),
                regions: &device.upload(regions)?,
                term_share,
                stamp,
                opened: opened.writable(),
                is_needed: is_needed.writable(),
            };
            device.launch(&self.pruning.essential, regions.len() / CELL_WORDS, arguments)?;
            if is_needed.read()?[0] != stamp {
                return Ok(Branch::empty());
            }
            let opened = opened.read()?;
            Ok(self.topology.branch(
                |node| opened[node] == stamp,
                |node, out| {
                    out.extend_from_slice(&cells[node * CELL_WORDS..][..CELL_WORDS]);
                    out.extend((0..PROXIES).flat_map(|k| point(bodies.len() + node * PROXIES + k)));
                },
                |range, out| out.extend(range.flat_map(point)),
            ))
        };
        regions.iter().enumerate().map(branch).collect()
    }

    /// Grafts on what `leaves` need of the other ranks, and returns the roots of all trees. The proxies of the new nodes
    /// follow this rank's own, and then come the new particles.
    pub(super) fn import(&mut self, device: &Device, task: &Task, leaves: &[i32], term_share: f32) -> Result<Vec<i32>> {
        let (bodies, nodes) = (task.request.sources, self.topology.links.len());
        if bodies.cluster.size() == 1 {
            return Ok(vec![0]);
        }
        let branches = self.branches(device, task, &self.regions(device, task, leaves)?, term_share)?;
        let first = bodies.len() + PROXIES * nodes;
        let mut grafts = Grafts::exchange(&bodies.cluster, branches, nodes, |more| first + PROXIES * more);
        let (mut cells, mut points) = (vec![], vec![]);
        for (&links, node) in grafts.links.iter().zip(grafts.nodes.chunks_mut(CELL_WORDS + PROXIES * POINT_WORDS)) {
            relink(node, links);
            cells.extend_from_slice(&node[..CELL_WORDS]);
            points.extend_from_slice(&node[CELL_WORDS..]);
        }
        points.append(&mut grafts.particles);
        let points: &[[i32; POINT_WORDS]] = points.as_chunks().0;
        if first + points.len() > self.stride {
            self.spare = points.len() + points.len() / 4;
            self.measure(device, task)?;
        }
        write_from(device, &mut self.cells, CELL_WORDS * nodes, &cells)?;
        update(device, &mut self.points, |all| {
            for (k, array) in all.chunks_mut(self.stride.max(1)).take(4).enumerate() {
                array.iter_mut().skip(first).zip(points).for_each(|(word, point)| *word = point[k]);
            }
        })?;
        if bodies.softening_varies() {
            let reaches: Vec<f32> = points.iter().map(|point| f32::from_bits(point[4] as u32)).collect();
            write_from(device, &mut self.reaches, first, &reaches)?;
        }
        Ok((nodes > 0).then_some(0).into_iter().chain(grafts.roots).collect())
    }
}
