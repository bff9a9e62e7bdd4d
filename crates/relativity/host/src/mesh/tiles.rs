//! Tables of tiles, and sweeps over them.

use std::ops::Range;

use device::{Buffer, Device, Host, Result};
use relativity_kernels::grid::{TILE_ROWS, TILE_WIDTH, Tile, Tiles};

use super::{Layout, Region};

/// The fewest planes in a CPU's task. Each task starts by loading a whole stencil's planes.
const SHORTEST_TASK: usize = 4;

/// Tasks for each worker, which even out their shares.
const TASKS_PER_WORKER: usize = 6;

/// Fewer points than this are not worth waking another thread for.
const POINTS_PER_WORKER: usize = 2048;

/// Boxes of this rank's patches, cut into tiles.
pub(crate) struct TileSet {
    tiles: Vec<Tile<i64>>,
    table: Buffer<i64>,
    /// Runs of tiles that lie above each other. Each needs only one new plane of the stencil from memory.
    columns: Vec<Range<usize>>,
    /// The first tile of each box, and the end of the last.
    boxes: Vec<usize>,
    points: usize,
    strides: [i64; 3],
}

/// The tiles of one launch.
#[derive(Clone)]
pub(crate) struct Span<'a> {
    set: &'a TileSet,
    range: Range<usize>,
}

impl TileSet {
    /// Cuts each box, which is given with the number of its patch.
    pub fn new(device: &Device, layout: &Layout, regions: impl IntoIterator<Item = (usize, Region)>) -> Result<Self> {
        let (mut tiles, mut columns, mut boxes, mut points) = (vec![], vec![], vec![0], 0);
        for (patch, region @ Region { start, end }) in regions.into_iter().filter(|(_, region)| !region.is_empty()) {
            let [nx, ny, _] = region.size();
            let width = nx.div_ceil(nx.div_ceil(TILE_WIDTH)).next_multiple_of(8);
            for j in (start[1]..end[1]).step_by(TILE_ROWS) {
                for i in (start[0]..end[0]).step_by(width) {
                    let first = tiles.len();
                    tiles.extend((start[2]..end[2]).map(|k| Tile {
                        offset: layout.offset(patch, [i, j, k]) as i64,
                        width: (end[0] - i).min(width as i64),
                        rows: (end[1] - j).min(TILE_ROWS as i64),
                        corner: [i, j, k],
                        record: points as i64 + ((k - start[2]) * ny as i64 + j - start[1]) * nx as i64 + i - start[0],
                        pitch: nx as i64,
                    }));
                    columns.push(first..tiles.len());
                }
            }
            boxes.push(tiles.len());
            points += region.len();
        }
        let table = device.upload(&tiles.iter().flat_map(|tile| tile.words()).collect::<Vec<_>>())?;
        Ok(Self { tiles, table, columns, boxes, points, strides: layout.strides.map(|stride| stride as i64) })
    }

    pub fn len(&self) -> usize {
        self.tiles.len()
    }

    pub fn points(&self) -> usize {
        self.points
    }

    /// The tiles of some of the boxes as one launch.
    pub fn of_boxes(&self, boxes: Range<usize>) -> Span<'_> {
        Span { set: self, range: self.boxes[boxes.start]..self.boxes[boxes.end] }
    }

    /// Calls `work` on spans of up to `most` tiles that cover the set, with a worker for each entry of `scratch`.
    pub fn sweep<S: Send>(
        &self,
        device: &Device,
        most: usize,
        scratch: &mut [S],
        work: impl Fn(&Device, &mut S, &Span) -> Result<()> + Sync,
    ) -> Result<()> {
        let workers = scratch.len().min(self.points.div_ceil(POINTS_PER_WORKER).max(1));
        let longest = if workers == 1 { self.len() } else { self.len() / (workers * TASKS_PER_WORKER) };
        let tasks: Vec<Range<usize>> = if device.is_cpu() {
            let split = |column: &Range<usize>| {
                chunks(column.clone(), column.len().div_ceil(column.len().div_ceil(longest.max(SHORTEST_TASK))))
            };
            self.columns.iter().flat_map(split).collect()
        } else {
            chunks(0..self.len(), most).collect()
        };
        device.for_each_task(tasks.len(), &mut scratch[..workers], |device, scratch, task| {
            chunks(tasks[task].clone(), most).try_for_each(|range| work(device, scratch, &Span { set: self, range }))
        })
    }

    /// A sweep whose launches need no scratch memory, and can be as long as they come.
    pub fn each(&self, device: &Device, work: impl Fn(&Device, &Span) -> Result<()> + Sync) -> Result<()> {
        self.sweep(device, self.len().max(1), &mut vec![(); device.workers()], |device, (), span| work(device, span))
    }
}

fn chunks(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(len).map(move |start| start..range.end.min(start + len))
}

impl<'a> Span<'a> {
    pub fn len(&self) -> usize {
        self.range.len()
    }

    /// The record of the span's first point.
    pub fn first_record(&self) -> i64 {
        self.set.tiles[self.range.start].record
    }

    /// The extent of a launch with one item for each point.
    pub fn extent(&self) -> [usize; 3] {
        let tiles = &self.set.tiles[self.range.clone()];
        let [width, rows] =
            tiles.iter().fold([0, 0], |[width, rows], tile| [tile.width.max(width), tile.rows.max(rows)]);
        [width as usize, rows as usize, tiles.len()]
    }

    pub fn tiles(&self) -> Tiles<Host<'a>> {
        Tiles { table: &self.set.table, first: self.range.start as i64, strides: self.set.strides }
    }
}
