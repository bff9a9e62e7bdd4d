//! The collision matrix A, by the reduction to three dimensions.
//!
//! With means taken under the weight W of [`collision`], a reaction adds, once and with its forward rate,
//!
//! ```text
//! ∫ dR ⟨W⟩ ⟨W′⟩ [ Cov(Φ) + Cov(Φ′) + (⟨Φ⟩ − ⟨Φ′⟩)(⟨Φ⟩ − ⟨Φ′⟩)ᵀ ]
//! ```
//!
//! where primes mark the outgoing pair. The covariances are those of elastic scattering at other rates.

use deltaf_cpu::CATALOGUE;
use deltaf_kernels::collision::{self, BLOCK, Features, Gram, POINTS, Task, Tasks, WEIGHT_ROWS};
use device::{Buffer, Device, Kernel};
use faer::Mat;
use job::Result;
use rayon::prelude::*;

use super::Channel;
use super::basis::Basis;
use super::grid::{Grid, Level};
use super::mixture::Mixture;
use crate::gas::Process;

/// Pairs are taken this many at a time, which bounds the memory of their nodes and blocks.
const PAIRS: usize = 512;

/// The tasks in one launch on a GPU. A CPU takes one, whose table then stays in its cache.
const GPU_TASKS: usize = 512;

/// Two components, the first of their cosines with its number, and records of their nodes.
struct Pair {
    components: [usize; 2],
    cosines: [usize; 2],
    nodes: Vec<[f64; 3]>,
}

/// The tasks of some pairs, on the host and on the device.
struct Batch {
    list: Vec<Task<usize>>,
    table: Buffer<i64>,
    nodes: Buffer<f64>,
}

impl Batch {
    fn new(device: &Device, pairs: &[Pair]) -> Result<Self> {
        let (mut list, mut first) = (vec![], 0);
        for &Pair { components, cosines, ref nodes } in pairs {
            for chunk in nodes.chunks(POINTS / (cosines[1] + 1) / 8 * 8) {
                list.push(Task { species: components, nodes: [first, chunk.len()], cosines });
                first += chunk.len();
            }
        }
        let table = device
            .upload(&list.iter().flat_map(|task| task.words()).flatten().map(|n| n as i64).collect::<Vec<_>>())?;
        let nodes =
            device.upload(pairs.iter().map(|pair| &pair.nodes[..]).collect::<Vec<_>>().concat().as_flattened())?;
        Ok(Self { list, table, nodes })
    }
}

struct Assembly<'a> {
    mixture: &'a Mixture,
    functions: usize,
    features: Kernel<Features>,
    recurrences: Buffer<f64>,
    cosines: Buffer<f64>,
}

/// The lower triangle of A, without the largest density factor. Rows run through the components for each degree.
pub(super) fn assemble(mixture: &Mixture, bases: &[Basis], channel: Channel, level: Level) -> Result<Mat<f64>> {
    let Mixture { device, components, .. } = mixture;
    let (grid, count) = (Grid::new(level), components.len());
    let assembly = Assembly {
        mixture,
        functions: level.functions,
        features: Kernel::new(&CATALOGUE, collision::features(channel)),
        recurrences: device.upload(&bases.iter().flat_map(|basis| basis.recurrence).flatten().collect::<Vec<_>>())?,
        cosines: device.upload(grid.cosines.as_flattened())?,
    };
    let sides = |&Process { from, to, ref cross_section }: &Process| {
        let species = [from, to].map(|pair| pair.map(|i| components[i].species));
        let (cosines, nodes) = grid.nodes(species, cross_section);
        let symmetry = if from[0] == from[1] { 0.5 } else { 1.0 };
        move |side: usize| {
            let nodes = nodes.iter().map(|node| [node.momenta[side], node.boost, symmetry * node.rate]).collect();
            Pair { components: [from, to][side], cosines, nodes }
        }
    };
    let mut matrix = Mat::zeros(count * level.functions, count * level.functions);
    let pairs: Vec<[usize; 2]> = (0..count).flat_map(|i| (0..=i).map(move |j| [i, j])).collect();
    let mut blocks = device.zeros(0)?;
    for pairs in pairs.chunks(PAIRS) {
        let pairs: Vec<Pair> = pairs.par_iter().map(|&pair| sides(&mixture.elastic(pair))(0)).collect();
        assembly.add_covariances(&mut matrix, &pairs, &mut blocks)?;
    }
    for reaction in &mixture.reactions {
        let mut pairs = [0, 1].map(sides(reaction));
        assembly.add_means(&mut matrix, &mut pairs)?;
        assembly.add_covariances(&mut matrix, &pairs, &mut blocks)?;
    }
    Ok(matrix)
}

impl Assembly<'_> {
    fn tasks<'a>(&self, batch: &'a Batch, first: usize) -> Tasks<device::Host<'a>> {
        Tasks { table: &batch.table, first: first as i64, functions: self.functions as i64 }
    }

    /// Fills the tables of `count` tasks from `first` on.
    fn tabulate(
        &self,
        device: &Device,
        batch: &Batch,
        [first, count]: [usize; 2],
        tables: &mut Buffer<f64>,
    ) -> device::Result<()> {
        device.reserve(tables, count * (2 * self.functions + WEIGHT_ROWS) * POINTS)?;
        let widest = batch.list[first..][..count].iter().map(|task| task.nodes[1]).max().unwrap_or(0);
        let arguments = Features {
            tasks: self.tasks(batch, first),
            species: &self.mixture.table,
            recurrences: &self.recurrences,
            nodes: &batch.nodes,
            cosines: &self.cosines,
            tables: tables.writable(),
        };
        device.launch(&self.features, [widest, count], arguments)
    }

    fn add_covariances(&self, matrix: &mut Mat<f64>, pairs: &[Pair], results: &mut Buffer<f64>) -> Result<()> {
        let Self { mixture: Mixture { device, components, .. }, functions, .. } = *self;
        let (batch, gram) = (Batch::new(device, pairs)?, Kernel::new(&CATALOGUE, collision::gram()));
        // A task's matrix has the first particle's functions and then the second's, and is symmetric.
        let starts = (0..2 * functions as i64).step_by(BLOCK);
        let corners: Vec<i64> =
            starts.flat_map(|row| (0..=row).step_by(BLOCK).flat_map(move |column| [row, column])).collect();
        let (block_count, corners) = (corners.len() / 2, &device.upload(&corners)?);
        let (list, task_words) = (&batch.list, block_count * BLOCK * BLOCK);
        let span = if device.is_cpu() { 1 } else { GPU_TASKS };
        let mut workspaces: Vec<Buffer<f64>> =
            (0..device.workers()).map(|_| device.zeros(0)).collect::<device::Result<_>>()?;
        device.reserve(results, list.len() * task_words)?;
        let blocks = results.writable();
        device.for_each_task(list.len().div_ceil(span), &mut workspaces, |device, tables, number| {
            let (first, count) = (number * span, span.min(list.len() - number * span));
            self.tabulate(device, &batch, [first, count], tables)?;
            let arguments =
                Gram { tasks: self.tasks(&batch, first), tables: &*tables, count: block_count as i64, corners, blocks };
            device.launch(&gram, [block_count, count], arguments)
        })?;

        // Each thread has whole columns, and adds to them in the order of the tasks.
        let results = results.read_range(0..list.len() * task_words)?;
        let mut parts = vec![vec![]; components.len()];
        for (task, blocks) in list.iter().zip(results.chunks(task_words)) {
            (0..2).for_each(|particle| parts[task.species[particle]].push((task.species, particle, blocks)));
        }
        let (count, roots): (usize, Vec<f64>) =
            (components.len(), components.iter().map(|one| one.density.sqrt()).collect());
        let columns: Vec<_> = matrix.col_iter_mut().collect();
        columns.into_par_iter().enumerate().with_min_len(16).for_each(|(column, mut entries)| {
            let degree = column / count;
            for &(pair, particle, blocks) in &parts[column % count] {
                for other in 0..2 {
                    // dR has both densities, and each function has the inverse root of its own.
                    let factor = roots[pair[1 - particle]] * roots[pair[1 - other]];
                    for k in degree + usize::from(pair[other] < pair[particle])..functions {
                        let (a, b) = (other * functions + k, particle * functions + degree);
                        let (high, low) = (a.max(b), a.min(b));
                        let block = high / BLOCK * (high / BLOCK + 1) / 2 + low / BLOCK;
                        entries[k * count + pair[other]] +=
                            factor * blocks[(block * BLOCK + high % BLOCK) * BLOCK + low % BLOCK];
                    }
                }
            }
        });
        Ok(())
    }

    /// For each node of a pair: ⟨W⟩, and the means of the first particle's functions and then the second's.
    fn means(&self, pair: &Pair) -> Result<Vec<(f64, Vec<f64>)>> {
        let (device, nodes) = (&self.mixture.device, pair.nodes.iter().map(|&[k, boost, _]| [k, boost, 1.0]).collect());
        let (batch, mut table, mut means) = (Batch::new(device, &[Pair { nodes, ..*pair }])?, device.zeros(0)?, vec![]);
        for (n, &Task { nodes: [_, nodes], cosines: [_, cosines], .. }) in batch.list.iter().enumerate() {
            self.tabulate(device, &batch, [n, 1], &mut table)?;
            let table = table.read()?;
            means.extend((0..nodes).map(|node| {
                let weight = (0..cosines).map(|cosine| table[cosine * nodes + node]).sum::<f64>().sqrt();
                let mean = |k: usize| table[(WEIGHT_ROWS + k) * POINTS + cosines * nodes + node] / weight;
                (weight, (0..2 * self.functions).map(mean).collect())
            }));
        }
        Ok(means)
    }

    /// Adds the term of a reaction that has the means, and gives its two pairs the rates of their covariances.
    fn add_means(&self, matrix: &mut Mat<f64>, pairs: &mut [Pair; 2]) -> Result<()> {
        let (components, functions) = (&self.mixture.components, self.functions);
        let means = [self.means(&pairs[0])?, self.means(&pairs[1])?];
        let roots = pairs.each_ref().map(|pair| pair.components.map(|i| components[i].density.sqrt()));
        let differences = Mat::from_fn(4 * functions, means[0].len(), |n, node| {
            let (side, own) = (n / (2 * functions), n % (2 * functions));
            let rate = pairs[0].nodes[node][2] * means[0][node].0 * means[1][node].0;
            [1.0, -1.0][side]
                * rate.sqrt()
                * means[side][node].1[own]
                * (roots[0][0] * roots[0][1] / roots[side][own / functions])
        });
        let products = &differences * differences.transpose();
        let place =
            |n: usize| n % functions * components.len() + pairs[n / (2 * functions)].components[n / functions % 2];
        for (a, b) in (0..4 * functions).flat_map(|a| (0..4 * functions).map(move |b| (a, b))) {
            if place(a) >= place(b) {
                matrix[(place(a), place(b))] += products[(a, b)];
            }
        }
        for side in 0..2 {
            let densities = (roots[0][0] / roots[side][0] * (roots[0][1] / roots[side][1])).powi(2);
            for (n, node) in pairs[side].nodes.iter_mut().enumerate() {
                node[2] *= densities * means[1 - side][n].0 / means[side][n].0;
            }
        }
        Ok(())
    }
}
