//! Images of the projected density.

use std::f64::consts::TAU;
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use job::number::{Count, Finite, Positive};
use job::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{chosen, separation};
use crate::gravity::{percentile, sample_part};
use crate::ranks::Together;
use crate::snapshot::{Portion, Snapshot, hdf5};

/// The line of sight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    /// y runs to the right, and z upwards.
    X,
    /// x runs to the right, and z upwards.
    Y,
    /// x runs to the right, and y upwards.
    Z,
}

/// `[analysis.image]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ImageSettings {
    /// The line of sight.
    pub axis: Axis,
    /// The pixels along a side.
    pub pixels: Count,
    /// The default is the middle of a periodic box, or of the particles.
    #[serde(alias = "center")]
    pub centre: Option<[Finite; 3]>,
    /// The default is a periodic box, or holds four particles in five.
    pub width: Option<Positive>,
    /// The thickness of the slab that is seen. The default is all of it.
    pub depth: Option<Positive>,
    /// The types that count. The default is all.
    pub types: Vec<Count>,
}

impl Default for ImageSettings {
    fn default() -> Self {
        Self { axis: Axis::Z, pixels: Count(512), centre: None, width: None, depth: None, types: vec![] }
    }
}

/// A square image.
#[derive(Clone, Debug)]
pub struct Image {
    /// The pixels along a side.
    pub pixels: usize,
    /// Its centre.
    pub centre: [f64; 3],
    /// Its side.
    pub width: f64,
    /// The mass per area, row by row from the bottom.
    pub surface_density: Vec<f64>,
}

impl ImageSettings {
    /// Checks the settings for a snapshot.
    pub fn check(&self, portion: &Portion) -> Result<()> {
        if chosen(portion, &self.types)?.is_empty() || !(2..=16_384).contains(&self.pixels.0) {
            return Err(Error::input("an image needs particles, and from 2 to 16,384 pixels along a side"));
        }
        Ok(())
    }

    /// Projects a snapshot, with each particle shared among four pixels.
    pub fn project(&self, snapshot: &Snapshot) -> Result<Image> {
        self.project_together(&snapshot.whole())
    }

    /// Projects the particles of all ranks.
    pub fn project_together(&self, portion: &Portion) -> Result<Image> {
        self.check(portion)?;
        let Portion { cluster, own: snapshot, .. } = portion;
        let (kinds, box_size, pixels) = (chosen(portion, &self.types)?, snapshot.header.box_size, self.pixels.0);
        let ranges: Vec<_> = kinds.into_iter().map(|kind| snapshot.header.range(kind)).collect();
        let particles = || ranges.iter().cloned().flatten();
        let some =
            sample_part(cluster, particles().count(), 10_000).into_iter().filter_map(|n| particles().nth(n as usize));
        let some = cluster.gather_lists(&some.map(|i| snapshot.positions[i]).collect::<Vec<_>>()).concat();
        let quantile = |share: f64, of: &dyn Fn([f64; 3]) -> f64| {
            percentile(&some.iter().map(|&x| of(x)).collect::<Vec<_>>(), share)
        };
        let middle = |k: usize| {
            box_size.map_or_else(|| 0.5 * (quantile(0.1, &|x| x[k]) + quantile(0.9, &|x| x[k])), |side| 0.5 * side)
        };
        let centre = self.centre.map_or([0, 1, 2].map(middle), |centre| centre.map(Finite::get));
        let [right, up, along] = [[1, 2, 0], [0, 2, 1], [0, 1, 2]][self.axis as usize];
        let reach = quantile(0.8, &|x| (x[right] - centre[right]).abs().max((x[up] - centre[up]).abs()));
        let width = self.width.map(Positive::get).or(box_size).unwrap_or(if reach > 0.0 { 2.0 * reach } else { 1.0 });

        let (size, mut surface_density) = (width / pixels as f64, vec![0.0; pixels * pixels]);
        let shares = |x: f64| {
            let place = x / size + 0.5 * (pixels - 1) as f64;
            let wrapped = |pixel: f64| if box_size == Some(width) { pixel.rem_euclid(pixels as f64) } else { pixel };
            let both = [(place.floor(), 1.0 - (place - place.floor())), (place.floor() + 1.0, place - place.floor())];
            both.map(|(pixel, share)| (wrapped(pixel), share))
                .into_iter()
                .filter(|(pixel, _)| (0.0..pixels as f64).contains(pixel))
        };
        for i in particles() {
            let x = separation(box_size, centre, snapshot.positions[i]);
            for (row, a) in shares(x[up]).filter(|_| self.depth.is_none_or(|depth| x[along].abs() <= 0.5 * depth.get()))
            {
                for (column, b) in shares(x[right]) {
                    surface_density[row as usize * pixels + column as usize] +=
                        a * b * snapshot.masses.at(i) / (size * size);
                }
            }
        }
        cluster.add_to_root(&mut surface_density);
        Ok(Image { pixels, centre, width, surface_density })
    }
}

/// Green's (2011) cube helix, whose brightness rises evenly from 0 to 1.
fn colour(level: f64) -> [u8; 3] {
    let ((sin, cos), amplitude) = ((TAU * (0.5 / 3.0 - 1.5 * level)).sin_cos(), 0.5 * level * (1.0 - level));
    [(-0.14861, 1.78277), (-0.29227, -0.90649), (1.97294, 0.0)]
        .map(|(a, b)| (255.0 * (level + amplitude * (a * cos + b * sin))).round() as u8)
}

impl Image {
    /// Writes a PNG with a logarithmic scale, and beside it the numbers as `SurfaceDensity` in an HDF5 file.
    pub fn write(&self, path: &Path) -> Result<()> {
        let lit: Vec<f64> = self.surface_density.iter().copied().filter(|&density| density > 0.0).collect();
        let (dark, bright) = (0.5 * percentile(&lit, 0.2), percentile(&lit, 1.0));
        let level = |density: f64| if density > dark { (density / dark).ln() / (bright / dark).ln() } else { 0.0 };
        job::write_whole(path, |partial| {
            let mut encoder =
                png::Encoder::new(BufWriter::new(File::create(partial)?), self.pixels as u32, self.pixels as u32);
            encoder.set_color(png::ColorType::Rgb);
            let rows = self.surface_density.chunks(self.pixels).rev().flatten();
            let mut writer = encoder.write_header()?;
            writer.write_image_data(&rows.flat_map(|&density| colour(level(density))).collect::<Vec<_>>())?;
            Ok(writer.finish()?)
        })?;
        job::write_whole(&path.with_extension("hdf5"), |partial| {
            let (file, pixels) = (hdf5::create(partial)?, self.pixels);
            let root = file.root_group();
            hdf5::write(&root, "SurfaceDensity", pixels, pixels, |rows| {
                self.surface_density[rows.start * pixels..rows.end * pixels].to_vec()
            })?;
            root.set_attr_array_numeric("Centre", &self.centre)?;
            hdf5::write_numbers(&root, &[("Width", self.width)])?;
            hdf5::write_numbers(&root, &[("TriskeleFormat", 1_i32)])?;
            Ok(file.close()?)
        })
    }
}
