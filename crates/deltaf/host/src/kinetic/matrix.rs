//! The collision matrix A.

use deltaf_cpu::CATALOGUE;
use deltaf_kernels::collision::{self, BLOCK, Features, Gram, POINTS, Task, Tasks, WEIGHT_ROWS};
use device::{Buffer, Kernel};
use faer::Mat;
use job::Result;
use rayon::prelude::*;

use super::Channel;
use super::basis::Basis;
use super::grid::{Grid, Level};
use super::mixture::Mixture;

/// Pairs are taken this many at a time, which bounds the memory of their nodes and blocks.
const PAIRS: usize = 256;

/// The tasks in one launch on a GPU. A CPU takes one, whose table then stays in its cache.
const GPU_TASKS: usize = 512;

/// The lower triangle of A, without the largest density factor. Rows run through the components for each degree.
pub(super) fn assemble(mixture: &Mixture, bases: &[Basis], channel: Channel, level: Level) -> Result<Mat<f64>> {
    let Mixture { device, components, .. } = mixture;
    let (grid, count, functions) = (Grid::new(level), components.len(), level.functions);
    let (features, gram) =
        (Kernel::new(&CATALOGUE, collision::features(channel)), Kernel::new(&CATALOGUE, collision::gram()));
    let recurrences = &device.upload(&bases.iter().flat_map(|basis| basis.recurrence).flatten().collect::<Vec<_>>())?;
    let cosines = &device.upload(grid.cosines.as_flattened())?;
    // A task's matrix has the first particle's functions and then the second's, and is symmetric.
    let corner_list: Vec<[usize; 2]> = (0..2 * functions)
        .step_by(BLOCK)
        .flat_map(|row| (0..=row).step_by(BLOCK).map(move |column| [row, column]))
        .collect();
    let corners = &device.upload(&corner_list.as_flattened().iter().map(|&n| n as i64).collect::<Vec<_>>())?;
    let span = if device.is_cpu() { 1 } else { GPU_TASKS };
    let mut workspaces: Vec<Buffer<f64>> =
        (0..device.workers()).map(|_| device.zeros(0)).collect::<device::Result<_>>()?;
    let mut results = device.zeros(0)?;

    let mut matrix = Mat::zeros(count * functions, count * functions);
    let pairs: Vec<[usize; 2]> = (0..count).flat_map(|i| (0..=i).map(move |j| [i, j])).collect();
    for pairs in pairs.chunks(PAIRS) {
        let species = |pair: [usize; 2]| pair.map(|i| components[i].species);
        let node_lists: Vec<Vec<[f64; 3]>> = pairs.par_iter().map(|&pair| grid.nodes(species(pair))).collect();
        let (mut list, mut first) = (vec![], 0);
        for (&pair, nodes) in pairs.iter().zip(&node_lists) {
            let cosines = grid.cosines_of(species(pair));
            for chunk in nodes.chunks(POINTS / (cosines[1] + 1) / 8 * 8) {
                list.push(Task { species: pair, nodes: [first, chunk.len()], cosines });
                first += chunk.len();
            }
        }
        let nodes = &device.upload(node_lists.concat().as_flattened())?;
        let table = &device
            .upload(&list.iter().flat_map(|task| task.words()).flatten().map(|n| n as i64).collect::<Vec<_>>())?;
        let task_words = corner_list.len() * BLOCK * BLOCK;
        device.reserve(&mut results, list.len() * task_words)?;
        let blocks = results.writable();

        device.for_each_task(list.len().div_ceil(span), &mut workspaces, |device, tables, number| {
            let own = &list[number * span..list.len().min((number + 1) * span)];
            let (first, depth) = ((number * span) as i64, functions as i64);
            device.reserve(tables, own.len() * (2 * functions + WEIGHT_ROWS) * POINTS)?;
            let widest = own.iter().map(|task| task.nodes[1]).max().unwrap_or(0);
            let arguments = Features {
                tasks: Tasks { table, first, functions: depth },
                species: &mixture.table,
                recurrences,
                nodes,
                cosines,
                tables: tables.writable(),
            };
            device.launch(&features, [widest, own.len()], arguments)?;
            let arguments = Gram {
                tasks: Tasks { table, first, functions: depth },
                tables: &*tables,
                count: corner_list.len() as i64,
                corners,
                blocks,
            };
            device.launch(&gram, [corner_list.len(), own.len()], arguments)
        })?;

        let results = results.read_range(0..list.len() * task_words)?;
        for (task, blocks) in list.iter().zip(results.chunks(task_words)) {
            add_task(&mut matrix, mixture, task.species, &corner_list, blocks);
        }
    }
    Ok(matrix)
}

/// Adds the blocks of one task of the components `pair`.
fn add_task(
    matrix: &mut Mat<f64>,
    mixture: &Mixture,
    pair @ [i, j]: [usize; 2],
    corners: &[[usize; 2]],
    blocks: &[f64],
) {
    let count = mixture.components.len();
    let functions = matrix.nrows() / count;
    // dR has both densities, and each function has the inverse root of its own.
    let partner_root = [j, i].map(|partner| mixture.components[partner].density.sqrt());
    let strength = mixture.cross_section(i, j) * if i == j { 0.5 } else { 1.0 };
    let locate = |n: usize| (n % functions * count + pair[n / functions], partner_root[n / functions]);
    for (&[first_row, first_column], block) in corners.iter().zip(blocks.chunks(BLOCK * BLOCK)) {
        let (rows, columns) =
            ([0, 1, 2, 3].map(|k| locate(first_row + k)), [0, 1, 2, 3].map(|k| locate(first_column + k)));
        for (k, &value) in block.iter().enumerate().filter(|(k, _)| first_row + k / BLOCK >= first_column + k % BLOCK) {
            let ((row, row_factor), (column, column_factor)) = (rows[k / BLOCK], columns[k % BLOCK]);
            // In a pair of one species, an entry and its mirror image can fall on the same diagonal element.
            let mirrored = row == column && first_row + k / BLOCK != first_column + k % BLOCK;
            matrix[(row.max(column), row.min(column))] +=
                strength * row_factor * column_factor * value * if mirrored { 2.0 } else { 1.0 };
        }
    }
}
