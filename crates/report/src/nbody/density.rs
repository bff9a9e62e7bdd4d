//! Images of the projected density. All of a run's have one scale of colours.

use job::Result;
use nbody::analysis;
use nbody::gravity::percentile;

use super::Units;
use super::outputs::Output;
use crate::plot::Scale::Linear;
use crate::plot::{ColourKey, Figure, Image};
use crate::run::Run;

/// Ever shorter reaches of smoothing, in pixels. Each takes over between two shares of nearby pixels that hold mass,
/// from where it averages over some five particles.
const BLENDS: [(usize, [f64; 2]); 3] = [(4, [0.07, 0.14]), (2, [0.25, 0.5]), (1, [0.7, 0.95])];

/// The most pixels along a side that a page holds.
const MOST_PIXELS: usize = 640;

/// The most decades on the scale.
const DECADES: f64 = 5.0;

/// The means over squares that reach `reach` pixels each way, taken twice, which rounds their edges.
fn blurred(image: &[f64], pixels: usize, reach: usize) -> Vec<f64> {
    // Each pass takes the means along the rows, and swaps rows and columns.
    let pass = |image: Vec<f64>, _| {
        let mut means = vec![0.0; image.len()];
        for (y, row) in image.chunks(pixels).enumerate() {
            for x in 0..pixels {
                let near = &row[x.saturating_sub(reach)..pixels.min(x + reach + 1)];
                means[x * pixels + y] = near.iter().sum::<f64>() / near.len() as f64;
            }
        }
        means
    };
    (0..4).fold(image.into(), pass)
}

/// The image with no more pixels than a page holds.
pub(super) fn reduced(image: analysis::Image) -> analysis::Image {
    let (fine, pixels) = (image.pixels, image.pixels.div_ceil(image.pixels.div_ceil(MOST_PIXELS)));
    let mut sums = vec![[0.0; 2]; pixels * pixels];
    for (n, density) in image.surface_density.iter().enumerate() {
        let [sum, count] = &mut sums[n / fine * pixels / fine * pixels + n % fine * pixels / fine];
        (*sum, *count) = (*sum + density, *count + 1.0);
    }
    analysis::Image { pixels, surface_density: sums.iter().map(|[sum, count]| sum / count).collect(), ..image }
}

/// The density, smoothed more widely where particles are sparser.
fn smoothed(image: &analysis::Image) -> Vec<f64> {
    let (density, pixels) = (&image.surface_density, image.pixels);
    let lit: Vec<f64> = density.iter().map(|&density| f64::from(density > 0.0)).collect();
    let mut result = blurred(density, pixels, 8);
    for (reach, [start, end]) in BLENDS {
        let finer = blurred(density, pixels, reach).into_iter().zip(blurred(&lit, pixels, reach));
        for (value, (finer, share)) in result.iter_mut().zip(finer) {
            *value += (finer - *value) * ((share - start) / (end - start)).clamp(0.0, 1.0);
        }
    }
    result
}

pub(super) fn figures(run: &Run, outputs: &[Output]) -> Result<Vec<Figure>> {
    let images: Vec<_> = outputs.iter().filter_map(|output| Some((&output.moment, output.image.as_ref()?))).collect();
    let densities: Vec<Vec<f64>> = images.iter().map(|(_, image)| smoothed(image)).collect();
    let lit: Vec<f64> = densities.iter().flatten().step_by(7).copied().filter(|&density| density > 0.0).collect();
    let bright = densities.iter().flatten().copied().fold(f64::MIN_POSITIVE, f64::max);
    let dark = (0.7 * percentile(&lit, 0.05)).max(bright / 10_f64.powf(DECADES)).min(0.1 * bright);

    let units = Units::of_analysis(run, "image");
    let key = ColourKey { colours: colorous::MAGMA, label: units.label("log scale", "M / L²"), ends: [dark, bright] };
    let axes = match run.settings["analysis"]["image"]["axis"].as_str() {
        Some("x") => [1, 2],
        Some("y") => [0, 2],
        _ => [0, 1],
    };
    let [right, up] = axes.map(|i| units.label(["x", "y", "z"][i], "L"));
    let figure = |((moment, image), density): ((&String, &analysis::Image), Vec<f64>)| {
        let level = |&density: &f64| (density.max(dark) / dark).ln() / (bright / dark).ln();
        let levels: Vec<f64> = density.chunks(image.pixels).rev().flatten().map(level).collect();
        let corner = axes.map(|i| image.centre[i] - 0.5 * image.width);
        let mut figure = Figure::new(&format!("Projected density at {moment}"), [(&right, Linear), (&up, Linear)]);
        figure.image = Some(Image::new(&levels, corner, image.width, key.clone())?);
        Ok(figure)
    };
    let mut figures: Vec<Figure> = images.into_iter().zip(densities).map(figure).collect::<Result<_>>()?;
    figures.iter_mut().take(1).for_each(|first| first.caption = "Smoothed where particles are sparse.".into());
    Ok(figures)
}
