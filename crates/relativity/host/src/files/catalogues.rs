//! Waveforms in the formats of two catalogues. Both count times and strains in the total mass.

use std::f64::consts::PI;

use job::{Error, Result};

use super::hdf5::{Node, Tree};
use crate::vector::{cross, minus, scaled, unit};
use crate::waveform::{Report, RunFolder, Series, Waveform, labels};

/// GM☉/c³ in seconds.
const SOLAR_TIME: f64 = 4.925_490_947_641_267e-6;

/// The file that the `sxs` and `scri` packages read.
pub(super) fn sxs(run: &RunFolder, waveform: &Waveform, report: &Report) -> Tree {
    let mass = run.start.mass();
    let dataset = |((l, m), mode): ((i32, i32), &Series)| {
        (
            format!("Y_l{l}_m{m}.dat"),
            Node::rows(mode.values.iter().enumerate().map(|(n, value)| (mode.time(n) / mass, value / mass))),
        )
    };
    let mut group: Tree = labels(waveform.strain.len()).zip(&waveform.strain).map(dataset).collect();
    // In scri's codes: an inertial frame and the strain, with the distance and the mass scaled out.
    ["FrameType", "DataType", "RIsScaledOut", "MIsScaledOut"]
        .into_iter()
        .for_each(|name| group.add(name, Node::Integer(1)));
    let method = report.limits.degree.map_or("perturbative".into(), |degree| format!("polynomial of degree {degree}"));
    group.add("Extrapolation", Node::Text(method));
    let name = match report.limits.degree {
        Some(0) => "OutermostExtraction.dir".into(),
        Some(degree) => format!("Extrapolated_N{degree}.dir"),
        // Readers look for this name first. The attribute says how the limit was taken.
        None => "Extrapolated_N2.dir".into(),
    };
    Tree::from_iter([(name, Node::Group(group))])
}

/// Format 1 of arXiv:1703.01076: the amplitude and the phase of each mode, with the peak at time 0.
pub(super) fn lvc(run: &RunFolder, waveform: &Waveform, report: &Report) -> Result<Tree> {
    let (mass, sample) = (run.start.mass(), &waveform.strain[0]);
    let ([one, other], true) = (&run.start.holes[..], run.start.orbital_frequency > 0.0) else {
        return Err(Error::input("the LVC format holds only two holes in orbit"));
    };
    let (apart, highest) =
        (minus(one.position, other.position), labels(waveform.strain.len()).last().map_or(2, |(l, _)| l));
    let mut file = Tree::from_iter([
        ("Format", Node::Integer(1)),
        ("Lmax", Node::Integer(highest.into())),
        ("type", Node::Text("NRinjection".into())),
        ("NR-code", Node::Text(format!("Triskele {}", job::VERSION))),
        ("name", Node::Text(run.path.file_name().unwrap_or_default().to_string_lossy().into())),
        ("object1", Node::Text("BH".into())),
        ("object2", Node::Text("BH".into())),
        ("mass1", Node::Real(one.mass / mass)),
        ("mass2", Node::Real(other.mass / mass)),
        ("eta", Node::Real(one.mass * other.mass / (mass * mass))),
        ("Omega", Node::Real(run.start.orbital_frequency * mass)),
        ("f_lower_at_1MSUN", Node::Real(run.start.orbital_frequency * mass / (PI * SOLAR_TIME))),
        ("eccentricity", Node::Real(report.orbit.map_or(f64::NAN, |orbit| orbit.eccentricity))),
    ]);
    let spins = [one, other].map(|hole| scaled(hole.spin, hole.mass.powi(-2)));
    let normal = unit(cross(apart, minus(one.momentum, other.momentum)));
    for (name, vector) in [("spin1", spins[0]), ("spin2", spins[1]), ("nhat", unit(apart)), ("LNhat", normal)] {
        ["x", "y", "z"]
            .into_iter()
            .zip(vector)
            .for_each(|(axis, value)| file.add(format!("{name}{axis}"), Node::Real(value)));
    }

    // The waveform starts with the first signal from the holes, and peaks where all its modes together do.
    let (len, first) = (sample.values.len(), (-sample.start / sample.step).ceil() as usize);
    let power = |n: usize| waveform.strain.iter().map(|mode| mode.values[n].norm_sqr()).sum::<f64>();
    let peak = (first..len).max_by(|&a, &b| power(a).total_cmp(&power(b))).unwrap_or(0);
    let times: Vec<f64> = (first..len).map(|n| (sample.time(n) - sample.time(peak)) / mass).collect();
    let column = |values: &[f64]| Node::Array(vec![values.len() as u64], values.into());
    for ((l, m), mode) in labels(waveform.strain.len()).zip(&waveform.strain) {
        let amplitudes: Vec<f64> = mode.values.iter().map(|value| value.norm() / mass).collect();
        for (kind, values) in [("amp", amplitudes), ("phase", mode.phases())] {
            let spline = [
                ("X", column(&times)),
                ("Y", column(&values[first..])),
                ("deg", Node::Array(vec![], vec![3.0])),
                ("tol", Node::Array(vec![], vec![0.0])),
            ];
            file.add(format!("{kind}_l{l}_m{m}"), Node::Group(spline.into_iter().collect()));
        }
    }
    file.add("NRtimes", column(&times));
    Ok(file)
}
