//! Slices, volumes and profiles along the x axis, each when it is due.

use std::path::Path;

use job::number::Positive;
use job::{Result, Table};
use serde::{Deserialize, Serialize};

use crate::evolution::Evolution;
use crate::files::vtk::Picture;
use crate::settings::Output;

/// The columns of `axis.csv`.
pub(super) const AXIS: [&str; 8] = ["time", "x", "w", "lapse", "k", "shift_x", "metric_xx", "metric_yy"];

/// When slices and volumes have been written.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Pictures([Vec<f64>; 2]);

/// The variables on the x axis, at the x of each cell of the finest level that can be interpolated there.
fn write_axis(evolution: &Evolution, table: &mut Table) -> Result<()> {
    let (grid, mut points) = (&evolution.design().grid, vec![]);
    for (level, boxes) in evolution.boxes().iter().enumerate() {
        let cells = boxes.map(|region| region.along(1, 0..1).along(2, 0..1));
        let on_axis =
            cells.iter().flat_map(|row| row.indices()).map(|index| [grid.position(level, index)[0], 0.0, 0.0]);
        points.extend(on_axis.filter(|&x| evolution.level_at(x, 0) == Some(level)));
    }
    points.sort_by(|a, b| a[0].total_cmp(&b[0]));
    for (x, fields) in points.iter().zip(evolution.values(&points)?.unwrap_or_default()) {
        let values = [fields.w, fields.lapse, fields.k, fields.shift[0], fields.metric[(0, 0)], fields.metric[(1, 1)]];
        table.row((evolution.time(), x[0], values))?;
    }
    table.flush()
}

impl Pictures {
    /// Writes each kind of picture at the step nearest to a multiple of its interval, and at the last step.
    pub fn take(
        &mut self,
        folder: &Path,
        evolution: &Evolution,
        output: &Output,
        is_last: bool,
        axis: &mut Table,
    ) -> Result<()> {
        let (time, step) = (evolution.time(), evolution.design().step);
        for (times, (picture, interval)) in
            self.0.iter_mut().zip([(Picture::Slice, output.slices), (Picture::Volume, output.volumes)])
        {
            let multiples = |time: f64, interval: Positive| (time / interval.get()).floor();
            if interval.is_some_and(|interval| {
                is_last || multiples(time - 0.5 * step, interval) < multiples(time + 0.5 * step, interval)
            }) {
                times.push(time);
                picture.write(folder, evolution, times)?;
                if picture == Picture::Slice {
                    write_axis(evolution, axis)?;
                }
            }
        }
        Ok(())
    }
}
