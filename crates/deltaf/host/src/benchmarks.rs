//! Timings of solves, collision integrals, spectra and sampling.

use std::f64::consts::TAU;

use cubature::Options;
use device::Device;
use job::Result;
use job::bench::{Benchmark, Effort, Measurement, shortest_time};
use job::number::NonNegative;

use crate::emission::{ChiTable, Corrections, Emission, Form, States, equation_of_state};
use crate::gas::{CrossSections, Gas, Species, Statistics};
use crate::hadrons::List;
use crate::kinetic::{Channel, Solver, gain_moments};
use crate::sample::{self, Event, Sampler};
use crate::spectra::Resolution;
use crate::surface::{BlastWave, Surface};

/// A pion, and heavier species whose masses are spread from 0.5 to 2.25 GeV as those of a hadron list are.
fn gas(count: usize) -> Result<Gas> {
    let mass = |n: usize| if n == 0 { 0.138 } else { 0.5 + 1.75 * ((n - 1) as f64 / count as f64).sqrt() };
    let species =
        (0..count).map(|n| Species::new(&n.to_string(), mass(n), 3.0 + n as f64 / 4.0, Statistics::Boltzmann));
    Gas::new(0.15, species.collect(), CrossSections::Constant(30.0))
}

/// A whole solve to eight digits.
fn solve(device: &Device, channel: Channel, count: usize) -> Result<Measurement> {
    let (gas, mut error) = (gas(count)?, None);
    let seconds = shortest_time(device, || {
        let solver = Solver::new(device, &gas)?;
        let correction = solver.solve(channel, 1e-8)?;
        error = Some(correction.error / correction.viscosity);
        Ok(())
    })?;
    Ok(Measurement { seconds, rate: (count * (count + 1) / 2) as f64 / seconds, unit: "species pairs/s", error })
}

/// Gain moments to a tolerance. The error is the largest true one of those whose values are known.
fn integrals(device: &Device, k: [usize; 2], l: [usize; 2], options: &Options) -> Result<Measurement> {
    let mut values = vec![];
    let seconds = shortest_time(device, || {
        values = gain_moments(device, k, l, options)?.values;
        Ok(())
    })?;
    let known = [(1, 1, 0.077_850_622_492_519_5), (2, 2, 1.934_902_816_423_73), (16, 10, 1.959_932_949_625_27e26)];
    let errors = known.into_iter().filter(|one| (k[0]..=k[1]).contains(&one.0));
    let errors =
        errors.map(|(row, column, exact)| values[(row - k[0]) * (l[1] - l[0] + 1) + column - l[0]] / exact - 1.0);
    let error = errors.map(f64::abs).reduce(f64::max);
    Ok(Measurement { seconds, rate: values.len() as f64 / seconds, unit: "integrals/s", error })
}

/// Calls `work` with what `copies` of a blast wave of the built-in hadrons emit.
fn on_blast_wave(
    device: &Device,
    form: Form,
    copies: usize,
    work: impl Fn(&Emission, &List) -> Result<Measurement>,
) -> Result<Measurement> {
    let (list, temperature, corrections) = (List::built_in(), 0.15, Corrections::all(form));
    let [_, energy, pressure] = equation_of_state(device, &list.species, temperature, [0.0; 3])?;
    let blast_wave = BlastWave { zeta_over_s: NonNegative::of(0.02), ..BlastWave::default() };
    let one = blast_wave.surface(temperature, [0.0; 3], [energy, pressure])?;
    let surface = Surface::of_cells(one.cells.repeat(copies), true);
    let gas = Gas::new(temperature, list.species.clone(), CrossSections::AdditiveQuark)?;
    let table = ChiTable::new(device, &gas, &States::of(&surface), corrections.channels(), 1e-3)?;
    work(&Emission::new(device, &surface, &list.species, corrections, Some(&table))?, &list)
}

fn spectra(device: &Device, form: Form, copies: usize) -> Result<Measurement> {
    let Resolution { momenta, angles, boosts } = Resolution::default();
    let point = |n: usize| {
        let (pt, (sin, cos)) = (0.15 * (n / angles + 1) as f64, (TAU * n as f64 / angles as f64).sin_cos());
        [pt * cos, pt * sin, 0.0]
    };
    let points: Vec<[f64; 3]> = (0..momenta * angles).map(point).collect();
    on_blast_wave(device, form, copies, |emission, _| {
        let seconds = shortest_time(device, || emission.spectrum(1, &points, boosts).map(drop))?;
        let count = points.len() * boosts * emission.surface.cells.len();
        Ok(Measurement { seconds, rate: count as f64 / seconds, unit: "integrand points/s", error: None })
    })
}

fn sampling(device: &Device, form: Form, decays: bool) -> Result<Measurement> {
    on_blast_wave(device, form, 1, |emission, list| {
        let options = sample::Options { rapidities: Some([-2.0, 2.0]), decays, ..sample::Options::default() };
        let (sampler, mut events) = (Sampler::new(emission, list, options)?, vec![Event::default(); 32]);
        let seconds = shortest_time(device, || sampler.refill(&mut events, 0))?;
        let hadrons: usize = events.iter().map(|event| event.drawn).sum();
        Ok(Measurement { seconds, rate: hadrons as f64 / seconds, unit: "hadrons/s", error: None })
    })
}

/// The δf benchmarks.
pub fn benchmarks() -> Vec<Benchmark> {
    let mut all = vec![];
    for (channel, count) in Channel::BOTH.into_iter().flat_map(|channel| [2, 78, 186].map(|count| (channel, count))) {
        all.push(Benchmark::new(format!("deltaf/{channel:?}/{count}").to_lowercase(), move |device| {
            solve(device, channel, count)
        }));
    }
    for (name, k, l, points) in
        [("smooth", [2, 2], [2, 2], 15), ("kink", [1, 1], [1, 1], 15), ("matrix", [0, 16], [0, 10], 21)]
    {
        // The first tolerance leaves true errors below 1e-11.
        for tolerance in [1e-8, 1e-11] {
            let options = Options { points, inner_points: points, ..Options::relative(tolerance) };
            let name = format!("deltaf/cubature/{name}/{tolerance:e}");
            all.push(Benchmark::new(name, move |device| integrals(device, k, l, &options)));
        }
    }
    for (form, name) in
        [(Form::SelfConsistent, "self-consistent"), (Form::Grad, "grad"), (Form::Rescaling, "rescaling")]
    {
        for (copies, size) in [(1, "small"), (100, "large")] {
            let benchmark =
                Benchmark::new(format!("deltaf/spectra/{name}/{size}"), move |device| spectra(device, form, copies));
            // Only this form takes nearly every branch of the kernel.
            let effort =
                || Effort { double: deltaf_kernels::spectra::sum().record().arithmetic() as f64, ..Effort::default() };
            all.push(if form == Form::SelfConsistent { benchmark.costing(effort) } else { benchmark });
        }
        all.push(Benchmark::new(format!("deltaf/sampling/{name}"), move |device| sampling(device, form, false)));
    }
    all.push(Benchmark::new("deltaf/sampling/with-decays".into(), |device| {
        sampling(device, Form::SelfConsistent, true)
    }));
    all
}
