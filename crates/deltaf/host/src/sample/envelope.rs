//! A bound on the Cooper-Frye integrand that is a product of factors, each of which can be drawn from at once.
//!
//! Cells with nearly the same T and μ form a class, and share one table of species. Species with nearly the same m/T
//! share one table of kinetic energies. Each part of the surface has its own table of cells.

use std::collections::HashMap;
use std::f64::consts::PI;

use deltaf_kernels::sampling::{self, BIN_WIDTH, BINS, Flux, Slice};
use device::{Buffer, Device, Host};
use job::{Error, Result};

use super::inflow::Inflow;
use crate::HBAR_C;
use crate::emission::{Emission, Form};
use crate::gas::Statistics;
use crate::hadrons::List;

/// The widths of a class in ln T and in μ/T. They cost a few percent of the candidates.
const CLASS: [f64; 2] = [0.01, 0.1];

/// Tables of kinetic energy are this far apart in ln(1 + m/T), and in the logarithm of the Bose enhancement at rest.
const TABLE_STEP: f64 = 0.02;

/// The ranges into which the masses of a resonance are cut.
const SLICES: usize = 10;

/// Alias tables of equal length, with a record for each entry.
#[derive(Default)]
struct Tables {
    aliases: Vec<[f64; 2]>,
    count: usize,
    records: Vec<f64>,
}

impl Tables {
    /// Adds a table by Vose's method, and returns where it starts and the sum of its weights.
    fn add(&mut self, weights: &[f64]) -> (f64, f64) {
        let (start, total) = (self.aliases.len(), weights.iter().sum::<f64>());
        let scale = if total > 0.0 { weights.len() as f64 / total } else { 0.0 };
        self.aliases.extend(weights.iter().enumerate().map(|(n, weight)| [weight * scale, n as f64]));
        let table = &mut self.aliases[start..];
        let (mut short, mut tall): (Vec<usize>, Vec<usize>) = (0..table.len()).partition(|&n| table[n][0] < 1.0);
        while let Some((low, &high)) = short.pop().zip(tall.last()) {
            table[low][1] = high as f64;
            table[high][0] -= 1.0 - table[low][0];
            if table[high][0] < 1.0 {
                short.extend(tall.pop());
            }
        }
        self.count = weights.len();
        (start as f64, total)
    }

    fn upload(&self, device: &Device) -> Result<Choice> {
        Ok(Choice {
            aliases: device.upload(self.aliases.as_flattened())?,
            count: self.count,
            records: device.upload(&self.records)?,
        })
    }
}

/// [`Tables`] on a device.
pub(super) struct Choice {
    aliases: Buffer<f64>,
    count: usize,
    records: Buffer<f64>,
}

impl Choice {
    pub fn arguments(&self) -> sampling::Choice<Host<'_>> {
        sampling::Choice { aliases: &self.aliases, count: self.count as f64, records: &self.records }
    }
}

/// The least and the most that a class has of 1/T, of each μ/T, and of each μ/T with the part that Z adds to it.
type Bounds = [[f64; 2]; 7];

/// The tables of kinetic energy.
#[derive(Default)]
struct Energies {
    tables: Tables,
    known: HashMap<[i64; 2], (f64, f64)>,
}

impl Energies {
    /// Where a table starts that bounds ∫ p² dp f e^((m − μ)/T) up to this m/T and this a e^((μ − m)/T), and its integral.
    fn bound(&mut self, mass: f64, fugacity: f64) -> (f64, f64) {
        let key = [mass.ln_1p(), -(-fugacity).ln_1p()].map(|log| (log.min(40.0) / TABLE_STEP).ceil() as i64);
        *self.known.entry(key).or_insert_with(|| {
            let (mass, fugacity) = ((key[0] as f64 * TABLE_STEP).exp_m1(), -(-key[1] as f64 * TABLE_STEP).exp_m1());
            let density = |bins: f64| {
                let kinetic = (bins * BIN_WIDTH).max(1e-4).powi(2);
                kinetic * (kinetic + 2.0 * mass).sqrt() * (kinetic + mass) / (kinetic.exp() - fugacity)
            };
            // The factor covers a maximum between the three points.
            let height = |bin: usize| {
                1.002 * [0.0, 0.5, 1.0].into_iter().map(|part| density(bin as f64 + part)).fold(0.0, f64::max)
            };
            let heights: Vec<f64> = (0..BINS).map(height).collect();
            self.tables.records.extend(heights.iter().map(|height| 1.0 / height));
            let (start, total) = self.tables.add(&heights);
            (start, total * 2.0 * BIN_WIDTH)
        })
    }
}

/// A hadron's ranges of mass. Each has its start and length, 2/Γ, the most that 1/(1 + 4 (m − m₀)²/Γ²) is in it, and
/// what that is to be multiplied by for the range's share of the hadron.
fn mass_ranges(list: &List, hadron: usize, widths: bool) -> Vec<([f64; 2], f64, f64, f64)> {
    let (mass, [least, most]) = (list.species[hadron].mass, list.mass_range(hadron));
    if !widths || least == most {
        return vec![([mass, 0.0], 0.0, 1.0, 1.0)];
    }
    let (sharpness, length) = (2.0 / list.widths[hadron], (most - least) / SLICES as f64);
    let area = (((most - mass) * sharpness).atan() - ((least - mass) * sharpness).atan()) / sharpness;
    let range = |start: f64| {
        let nearest = mass.clamp(start, start + length);
        ([start, length], sharpness, 1.0 / (1.0 + ((nearest - mass) * sharpness).powi(2)), length / area)
    };
    (0..SLICES).map(|n| range(least + n as f64 * length)).collect()
}

pub(super) struct Envelope {
    pub fluxes: Choice,
    pub slices: Choice,
    pub bins: Choice,
    /// The mean number of candidates from each of this rank's parts, per unit of rapidity if the surface is boost
    /// invariant.
    pub candidates: Vec<f64>,
}

fn widen(bounds: &mut Bounds, others: impl IntoIterator<Item = [f64; 2]>) {
    bounds.iter_mut().zip(others).for_each(|(own, [low, high])| *own = [own[0].min(low), own[1].max(high)]);
}

/// The class of each of this rank's cells, and the bounds of those classes over all ranks.
fn classes(emission: &Emission) -> (Vec<usize>, Vec<Bounds>) {
    let (mut numbers, mut classes) = (HashMap::new(), Vec::<Bounds>::new());
    let rescales = f64::from(emission.medium.corrections.bulk == Form::Rescaling);
    let cells = emission.surface.cells.iter().zip(&emission.matched);
    let class_of = cells.map(|(cell, (_, bulk))| {
        let potentials = cell.potentials.map(|potential| potential / cell.temperature);
        let key = (
            (cell.temperature.ln() / CLASS[0]).round() as i64,
            potentials.map(|alpha| (alpha / CLASS[1]).round() as i64),
        );
        let number = *numbers.entry(key).or_insert(classes.len());
        classes.resize(classes.len().max(number + 1), [[f64::INFINITY, f64::NEG_INFINITY]; 7]);
        let values = [1.0 / cell.temperature]
            .into_iter()
            .chain(potentials)
            .chain((0..3).map(|k| potentials[k] + rescales * bulk[k]));
        widen(&mut classes[number], values.map(|value| [value; 2]));
        number
    });
    let class_of = class_of.collect();
    let own: Vec<_> = numbers.iter().map(|(&key, &number)| (key, classes[number])).collect();
    for (key, bounds) in emission.surface.cluster.gather(own).into_iter().flatten() {
        numbers.get(&key).into_iter().for_each(|&number| widen(&mut classes[number], bounds));
    }
    (class_of, classes)
}

impl Envelope {
    pub fn new(emission: &Emission, list: &List, widths: bool, inflow: &Inflow) -> Result<Self> {
        let (device, corrections) = (&emission.medium.device, emission.medium.corrections);
        let ranges: Vec<_> = (0..list.species.len())
            .flat_map(|n| {
                mass_ranges(list, n, widths)
                    .into_iter()
                    .map(move |range| (n, range, inflow.rung(range.0[0] + 0.5 * range.0[1])))
            })
            .collect();
        let (class_of, classes) = classes(emission);
        let (mut slices, mut energies, mut totals) = (Tables::default(), Energies::default(), vec![]);
        let add_class = |[coldness, potentials @ ..]: Bounds| {
            let mut weights = vec![];
            for &(hadron, (masses, sharpness, peak, share), rung) in &ranges {
                let species = &emission.species[hadron];
                let most = |factor: f64, [low, high]: [f64; 2]| (factor * low).max(factor * high);
                let fugacity = |potentials: &[[f64; 2]]| {
                    let charged: f64 =
                        species.charges.iter().zip(potentials).map(|(&q, &bounds)| most(q.into(), bounds)).sum();
                    (charged + most(species.chemical_potential - masses[0], coldness)).max(-400.0).exp()
                };
                let enhancement = if species.statistics == Statistics::Bose { fugacity(&potentials[..3]) } else { 0.0 };
                if enhancement > 1.0 {
                    return Err(Error::input(format!("{} is too close to condensing to be sampled", species.name)));
                }
                let (bins, integral) = energies.bound((masses[0] + masses[1]) * coldness[1], enhancement);
                let height = peak * fugacity(&potentials[3..]);
                slices.records.extend(
                    Slice { hadron: hadron as f64, masses, sharpness, inverse: 1.0 / height, bins, rung }.words(),
                );
                weights.push(species.degeneracy * share * height * integral);
            }
            totals.push(slices.add(&weights));
            Ok(())
        };
        job::agreed(&emission.surface.cluster, classes.into_iter().try_for_each(add_class))?;

        // A clipped δf at most doubles f.
        let is_linear = |form: Form| !matches!(form, Form::Ideal | Form::Rescaling);
        let (mut fluxes, mut weights) = (Tables::default(), vec![]);
        for ((cell, &(stretches, bulk)), class) in emission.surface.cells.iter().zip(&emission.matched).zip(class_of) {
            let diffuses = corrections.diffusion && cell.current != [0.0; 3];
            let bound = if is_linear(corrections.shear) || is_linear(corrections.bulk) || diffuses { 2.0 } else { 1.0 };
            let scale = bound * if corrections.bulk == Form::Rescaling { bulk[3].exp() } else { 1.0 };
            let normal = [0, 1, 2].map(|a| cell.normal[a + 1] * stretches[a]);
            let size = normal.iter().map(|part| part * part).sum::<f64>().sqrt();
            // No p′/E is above 1 over the least Λ.
            let forward =
                (size / stretches.into_iter().fold(f64::INFINITY, f64::min) + cell.volume().min(0.0)).max(0.0);
            let (isotropic, (slices, total)) = (cell.volume().max(0.0), totals[class]);
            let axis = normal.map(|part| part / size.max(f64::MIN_POSITIVE));
            fluxes.records.extend(
                Flux { isotropic, forward, axis, inverse: stretches.iter().product::<f64>() / scale, slices }.words(),
            );
            weights.push(
                (cell.temperature / HBAR_C).powi(3) / (2.0 * PI * PI) * (isotropic + 0.25 * forward) * scale * total,
            );
        }
        let span = emission.surface.parts.span;
        weights.resize(weights.len().next_multiple_of(span), 0.0);
        let candidates = weights.chunks(span).map(|part| fluxes.add(part).1).collect();
        Ok(Self {
            fluxes: fluxes.upload(device)?,
            slices: slices.upload(device)?,
            bins: energies.tables.upload(device)?,
            candidates,
        })
    }
}
