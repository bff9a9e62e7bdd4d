//! Tables of tiles, and sweeps over them.

use std::ops::Range;

use device::{Buffer, Device, Host, Result};
use relativity_kernels::grid::{TILE_ROWS, TILE_WIDTH, Tile, Tiles};

use super::{Layout, Region};

/// A CPU's task goes up at most this many planes, so that there are enough tasks for many threads.
const COLUMN: usize = 32;

/// Fewer points than this are not worth waking another thread for.
const POINTS_PER_WORKER: usize = 8192;

/// Boxes of this rank's patches, cut into tiles.
pub(crate) struct TileSet {
    tiles: Vec<Tile<i64>>,
    table: Buffer<i64>,
    /// Runs of tiles that lie above each other. Each needs only one new plane of the stencil from memory.
    columns: Vec<Range<usize>>,
    strides: [i64; 3],
}

/// The tiles of one launch.
#[derive(Clone)]
pub(crate) struct Span<'a> {
    set: &'a TileSet,
    range: Range<usize>,
}

impl TileSet {
    /// Cuts each box, which is given with the number of its patch. Boxes of one size are cut alike.
    pub fn new(device: &Device, layout: &Layout, boxes: impl IntoIterator<Item = (usize, Region)>) -> Result<Self> {
        let (mut tiles, mut columns, mut before) = (vec![], vec![], 0);
        for (patch, region @ Region { start, end }) in boxes.into_iter().filter(|(_, region)| !region.is_empty()) {
            let points = region.size()[0];
            let width = points.div_ceil(points.div_ceil(TILE_WIDTH)).next_multiple_of(8);
            let steps = [width, TILE_ROWS, COLUMN];
            let counts = Region::of_size([0, 1, 2].map(|i| region.size()[i].div_ceil(steps[i])));
            for column in counts.indices() {
                let [i, j, bottom] = [0, 1, 2].map(|axis| start[axis] + column[axis] * steps[axis] as i64);
                let (width, rows, first) =
                    ((end[0] - i).min(steps[0] as i64), (end[1] - j).min(steps[1] as i64), tiles.len());
                for k in bottom..end[2].min(bottom + COLUMN as i64) {
                    tiles.push(Tile {
                        offset: layout.offset(patch, [i, j, k]) as i64,
                        width,
                        rows,
                        corner: [i, j, k],
                        before,
                    });
                    before += width * rows;
                }
                columns.push(first..tiles.len());
            }
        }
        let table = device.upload(&tiles.iter().flat_map(|tile| tile.words()).collect::<Vec<_>>())?;
        Ok(Self { tiles, table, columns, strides: layout.strides.map(|stride| stride as i64) })
    }

    pub fn len(&self) -> usize {
        self.tiles.len()
    }

    pub fn points(&self) -> usize {
        self.tiles.last().map_or(0, |last| (last.before + last.width * last.rows) as usize)
    }

    /// All the tiles as one launch.
    pub fn whole(&self) -> Span<'_> {
        Span { set: self, range: 0..self.tiles.len() }
    }

    /// Calls `work` on spans of up to `most` tiles that cover the set, with a worker for each entry of `scratch`.
    pub fn sweep<S: Send>(
        &self,
        device: &Device,
        most: usize,
        scratch: &mut [S],
        work: impl Fn(&Device, &mut S, &Span) -> Result<()> + Sync,
    ) -> Result<()> {
        let whole = [self.whole().range];
        let tasks = if device.is_cpu() { &self.columns[..] } else { &whole };
        let workers = scratch.len().min(self.points().div_ceil(POINTS_PER_WORKER).max(1));
        device.for_each_task(tasks.len(), &mut scratch[..workers], |device, scratch, task| {
            let Range { start, end } = tasks[task];
            (start..end)
                .step_by(most)
                .try_for_each(|first| work(device, scratch, &Span { set: self, range: first..end.min(first + most) }))
        })
    }
}

impl<'a> Span<'a> {
    pub fn len(&self) -> usize {
        self.range.len()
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
