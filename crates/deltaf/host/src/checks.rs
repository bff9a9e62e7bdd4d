//! Computations that between them run every δf kernel.

use cubature::Options;
use deltaf_kernels::direct::GAIN_POWERS;
use device::Device;
use device::verify::{Check, Result};

use crate::emission::{ChiTable, Corrections, Emission, Form, States, equation_of_state};
use crate::gas::{CrossSections, Gas, Species, Statistics};
use crate::hadrons::List;
use crate::kinetic::{Channel, Solver, gain_moments};
use crate::sample::{self, Sampler};
use crate::surface::BlastWave;

const TEMPERATURE: f64 = 0.165;

fn gas() -> Result<Gas> {
    let nucleon = Species { charges: [1, 0, 0], ..Species::new("nucleon", 0.94, 4.0, Statistics::Fermi) };
    Ok(Gas::new(
        TEMPERATURE,
        vec![Species::new("pion", 0.14, 3.0, Statistics::Bose), nucleon],
        CrossSections::AdditiveQuark,
    )?)
}

/// Spectra and an event from a blast wave.
fn particles(device: &Device, form: Form) -> Result<Vec<f64>> {
    let (gas, potentials) = (gas()?, [0.2, 0.0, 0.0]);
    let [_, energy, pressure] = equation_of_state(device, gas.species(), TEMPERATURE, potentials)?;
    let blast_wave = BlastWave { zeta_over_s: job::number::NonNegative::of(0.01), ..BlastWave::default() };
    let (surface, list) =
        (blast_wave.surface(TEMPERATURE, potentials, [energy, pressure])?, List::stable(gas.species().into()));
    let table = ChiTable::new(device, &gas, &States::of(&surface), [true; 2], 1e-3)?;
    let emission = Emission::new(device, &surface, &list.species, Corrections::all(form), Some(&table))?;
    let mut results = vec![emission.overcorrected_cells()? as f64];
    results
        .extend(emission.spectrum(1, &[[0.3, 0.1, 0.0], [-0.5, 1.0, 0.0]], 6)?.iter().map(|density| density.clipped));
    let options = sample::Options { rapidities: Some([0.0, 0.1]), ..sample::Options::default() };
    results.extend(
        Sampler::new(&emission, &list, options)?.events(0..1)?[0].particles.iter().flat_map(|one| one.momentum),
    );
    Ok(results)
}

/// Viscosities, χ, spectra and events, which must have the same bits on every device.
pub fn checks() -> Vec<Check> {
    let mut checks = vec![];
    for channel in Channel::BOTH {
        checks.push(Check::new(format!("deltaf: {channel:?} correction").to_lowercase(), 0.0, move |device| {
            let solver = Solver::new(device, &gas()?)?;
            let correction = solver.solve(channel, 1e-3)?;
            Ok([vec![correction.viscosity], correction.chi(&[0.1, 0.5, 2.0])?.concat()].concat())
        }));
        checks.push(Check::new(format!("deltaf: {channel:?} by cubature").to_lowercase(), 0.0, move |device| {
            let nucleons = Gas::new(TEMPERATURE, gas()?.species()[1..].into(), CrossSections::AdditiveQuark)?;
            Ok(vec![Solver::new(device, &nucleons)?.solve_by_cubature(channel, 1e-2)?.viscosity])
        }));
    }
    checks.push(Check::new("deltaf: gain moments", 0.0, |device| {
        let options = Options { most_points: 700, ..Options::relative(1e-2) };
        let logs =
            |powers| Ok(gain_moments(device, powers, [1, 1], &options)?.values.into_iter().map(f64::ln).collect());
        Ok(GAIN_POWERS.into_iter().map(logs).collect::<Result<Vec<Vec<f64>>>>()?.concat())
    }));
    for (form, name) in [(Form::SelfConsistent, "self-consistent"), (Form::Rescaling, "rescaled")] {
        checks.push(Check::new(format!("deltaf: {name} hadrons"), 0.0, move |device| particles(device, form)));
    }
    checks
}
