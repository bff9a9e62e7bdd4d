//! The figures of an N-body run.

use std::path::Path;

use job::{Error, Result};
use rust_hdf5::H5File;

use crate::plot::Scale::{Linear, Log};
use crate::plot::{Figure, Image, short};
use crate::run::{Run, spread};

/// The most output times in one figure, and the most images.
const MOST_TIMES: usize = 6;

fn from_hdf5<T>(path: &Path, read: impl FnOnce(&H5File) -> std::result::Result<T, rust_hdf5::Hdf5Error>) -> Result<T> {
    H5File::options().no_locking().open(path).and_then(|file| read(&file)).map_err(|cause| Error::reading(path, cause))
}

/// The names of a run's units, and when its outputs were made.
struct Labels {
    length: String,
    energy: String,
    is_comoving: bool,
    times: Vec<f64>,
}

impl Labels {
    fn new(run: &Run) -> Result<Self> {
        let (units, is_comoving) = (&run.settings["units"], !run.settings["cosmology"].is_null());
        let [length, mass, velocity] = ["length", "mass", "velocity"].map(|name| units[name].as_str());
        Ok(Self {
            length: length.unwrap_or("G = 1").into(),
            energy: mass.zip(velocity).map_or("G = 1".into(), |(mass, velocity)| format!("{mass} ({velocity})²")),
            is_comoving,
            times: run.table("outputs.csv", &["time"])?.column("time"),
        })
    }

    fn moment(&self, output: usize) -> String {
        match self.times.get(output) {
            Some(a) if self.is_comoving => format!("z = {}", short(((1.0 / a - 1.0) * 1e6).round() / 1e6, 3)),
            Some(time) => format!("t = {}", short(*time, 4)),
            None => format!("output {output}"),
        }
    }
}

fn image(run: &Run, labels: &Labels, (output, name): (usize, String)) -> Result<Figure> {
    let path = run.folder.join(name);
    let (centre, width) = from_hdf5(&path, |file| {
        let numbers = |name: &str| file.root_group().attr(name)?.read_numeric_as::<f64>();
        Ok((numbers("Centre")?, numbers("Width")?))
    })?;
    let axes = match run.settings["analysis"]["image"]["axis"].as_str() {
        Some("x") => [1, 2],
        Some("y") => [0, 2],
        _ => [0, 1],
    };
    let (&[x, y, z], &[side]) = (&centre[..], &width[..]) else {
        return Err(Error::reading(&path, "it has no centre or width"));
    };
    let [right, up] = axes.map(|i| format!("{} ({})", ["x", "y", "z"][i], labels.length));
    let mut figure =
        Figure::new(&format!("Projected density at {}", labels.moment(output)), [(&right, Linear), (&up, Linear)]);
    let png = std::fs::read(path.with_extension("png"))
        .map_err(|cause| Error::reading(&path.with_extension("png"), cause))?;
    figure.image = Some(Image { png, corner: axes.map(|i| [x, y, z][i] - 0.5 * side), side });
    Ok(figure)
}

fn mass_function(run: &Run, labels: &Labels) -> Result<Figure> {
    let curve = |(output, name): (usize, String)| {
        // A catalogue with no group has no datasets.
        let read = |file: &H5File| {
            file.dataset("Group/GroupMass").map_or(Ok(vec![]), |masses| masses.read_numeric_as::<f64>())
        };
        let mut masses = from_hdf5(&run.folder.join(name), read)?;
        masses.sort_by(|a, b| b.total_cmp(a));
        Ok((labels.moment(output), masses.into_iter().zip((1..).map(f64::from)).collect::<Vec<_>>()))
    };
    let curves = spread(&run.numbered("fof_subhalo_tab", "hdf5"), MOST_TIMES)
        .into_iter()
        .map(curve)
        .collect::<Result<Vec<_>>>()?;
    let unit = match (labels.length.as_str(), labels.is_comoving) {
        ("G = 1", _) => "G = 1",
        (_, true) => "10¹⁰ M☉/h",
        _ => "10¹⁰ M☉",
    };
    let figure = Figure::new("Mass function", [(&format!("mass ({unit})"), Log), ("groups above that mass", Log)]);
    Ok(figure.with(curves.into_iter().filter(|(_, points)| !points.is_empty())))
}

pub(crate) fn figures(run: &Run) -> Result<Vec<Figure>> {
    let labels = Labels::new(run)?;
    let images = spread(&run.numbered("image", "hdf5"), MOST_TIMES).into_iter().map(|file| image(run, &labels, file));
    let mut figures = images.collect::<Result<Vec<_>>>()?;

    let log = run.table("energy.csv", &["time", "kinetic", "potential", "energy", "energy_error"])?;
    let clock = match run.settings["units"]["velocity"].as_str() {
        _ if labels.is_comoving => "scale factor".into(),
        Some(velocity) => format!("t ({} / ({velocity}))", labels.length),
        None => "t (G = 1)".into(),
    };
    let energies = [("kinetic", "kinetic"), ("potential", "potential"), ("total", "energy")];
    figures.push(
        Figure::new("Energy", [(&clock, Linear), (&format!("energy ({})", labels.energy), Linear)])
            .with(energies.map(|(name, column)| (name.into(), log.points("time", column)))),
    );
    let title = if labels.is_comoving { "Error of the Layzer-Irvine equation" } else { "Error of the energy" };
    figures.push(
        Figure::new(title, [(&clock, Linear), ("relative error", Linear)])
            .with([(String::new(), log.points("time", "energy_error"))]),
    );

    let over_time = |stem: &str, columns: [&str; 2]| -> Result<Vec<_>> {
        let curve = |(output, name): (usize, String)| {
            Ok((labels.moment(output), run.table(&name, &columns)?.points(columns[0], columns[1])))
        };
        spread(&run.numbered(stem, "csv"), MOST_TIMES).into_iter().map(curve).collect()
    };
    let [wavenumber, power, radius] =
        ["k (1/({}))", "P (({})³)", "r ({})"].map(|label| label.replace("{}", &labels.length));
    figures.push(
        Figure::new("Power spectrum", [(&wavenumber, Log), (&power, Log)]).with(over_time("power", ["k", "power"])?),
    );
    figures.push(mass_function(run, &labels)?);
    figures.push(
        Figure::new("Density profile", [(&radius, Log), ("density (the run's units)", Log)])
            .with(over_time("profile", ["outer_radius", "density"])?),
    );
    Ok(figures)
}
