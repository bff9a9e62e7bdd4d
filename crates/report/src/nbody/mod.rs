//! The figures of an N-body run.
//!
//! | Module | Holds |
//! |---|---|
//! | `outputs` | what the run has measured at each output time, or else what its snapshots show |
//! | `thinned` | a share of the particles of a large snapshot |
//! | `density` | images of the projected density |

mod density;
mod outputs;
mod thinned;

use job::Result;
use outputs::Output;

use crate::plot::Scale::{Linear, Log};
use crate::plot::{Figure, short};
use crate::run::Run;

/// The names of the units of length, mass and velocity, or what stands for all.
enum Units {
    Named([String; 3]),
    Unnamed(&'static str),
}

impl Units {
    fn of(run: &Run) -> Self {
        match ["length", "mass", "velocity"].map(|name| run.settings["units"][name].as_str()) {
            [Some(length), Some(mass), Some(velocity)] => Self::Named([length, mass, velocity].map(String::from)),
            _ => Self::Unnamed("code units"),
        }
    }

    /// Those of the figure of an analysis.
    fn of_analysis(run: &Run, analysis: &str) -> Self {
        if outputs::has_own_units(run, analysis) { Self::of(run) } else { Self::Unnamed("the snapshots' units") }
    }

    /// A label whose `unit` has L, M and V for those of length, mass and velocity.
    fn label(&self, quantity: &str, unit: &str) -> String {
        let names = match self {
            Self::Named(names) => names,
            Self::Unnamed(words) => return format!("{quantity} ({words})"),
        };
        let named = |letter: char| match "LMV".find(letter).map(|n| names[n].replace("Msun", "M☉")) {
            Some(name) if unit.len() > 1 && letter != 'M' && name.contains([' ', '/']) => format!("({name})"),
            name => name.unwrap_or(letter.into()),
        };
        format!("{quantity} ({})", unit.chars().map(named).collect::<String>().replace("1/(Mpc/h)", "h/Mpc"))
    }
}

/// A curve for each output that has one, in that output's colour.
fn over_time(mut figure: Figure, outputs: &[Output], curve: fn(&Output) -> &[(f64, f64)]) -> Figure {
    for (colour, output) in outputs.iter().enumerate().filter(|(_, output)| !curve(output).is_empty()) {
        figure.add(&output.moment, colour, false, curve(output).into());
    }
    figure
}

fn energies(run: &Run, units: &Units, is_comoving: bool) -> Result<[Figure; 2]> {
    let log = run.table("energy.csv", &["time", "kinetic", "potential", "energy", "energy_error"])?;
    let clock = if is_comoving { "scale factor".into() } else { units.label("t", "L/V") };
    let parts = [("kinetic", "kinetic"), ("potential", "potential"), ("total", "energy")];
    let title = if is_comoving { "Error of the Layzer-Irvine equation" } else { "Error of the energy" };
    Ok([
        Figure::new("Energy", [(&clock, Linear), (&units.label("energy", "M V²"), Linear)])
            .with(parts.map(|(name, column)| (name.into(), log.points("time", column)))),
        Figure::new(title, [(&clock, Linear), ("relative error", Linear)])
            .with([(String::new(), log.points("time", "energy_error"))]),
    ])
}

fn moment(time: f64, is_comoving: bool) -> String {
    match is_comoving {
        true => format!("z = {}", short(((1.0 / time - 1.0) * 1e6).round() / 1e6, 3)),
        false => format!("t = {}", short(time, 4)),
    }
}

pub(crate) fn figures(run: &Run) -> Result<Vec<Figure>> {
    let is_comoving = !run.settings["cosmology"].is_null();
    let outputs = outputs::gather(run, is_comoving)?;
    let mut figures = density::figures(run, &outputs)?;
    let [mut energy, error] = energies(run, &Units::of(run), is_comoving)?;
    if figures.is_empty() && !outputs.is_empty() {
        energy.caption =
            "The run has no snapshots that a report can read. [analysis.image] makes images as it goes.".into();
    }
    figures.extend([energy, error]);

    let logarithmic = |title, [x, y]: [String; 2]| Figure::new(title, [(&x, Log), (&y, Log)]);
    let [of_power, of_halos, own] =
        [Units::of_analysis(run, "power"), Units::of_analysis(run, "halos"), Units::of(run)];
    let power = logarithmic("Power spectrum", [of_power.label("k", "1/L"), of_power.label("P", "L³")]);
    let groups = logarithmic("Mass function", [of_halos.label("mass", "M"), "groups above that mass".into()]);
    let profile = logarithmic("Density profile", [own.label("r", "L"), own.label("density", "M / L³")]);
    figures.extend([
        over_time(power, &outputs, |output| &output.power),
        over_time(groups.captioned("Of friends-of-friends groups."), &outputs, |output| &output.groups),
        over_time(profile, &outputs, |output| &output.profile),
    ]);
    Ok(figures)
}
