//! The gas in the states of a surface, on a device.

use std::collections::HashMap;

use deltaf_cpu::CATALOGUE;
use deltaf_kernels::distribution::{self, Hadron};
use deltaf_kernels::matching::{self, RESPONSE_WORDS, Respond, Response};
use device::{Buffer, Device, Host, Kernel};
use job::{Error, Result};

use super::{ChiTable, Corrections};
use crate::HBAR_C;
use crate::gas::{Species, Statistics};
use crate::surface::{Cell, Surface};

pub(crate) struct Medium {
    pub device: Device,
    pub corrections: Corrections,
    /// The state of each cell. Cells of one part whose T and μ agree to seven digits share one.
    pub state_of: Vec<usize>,
    states: Buffer<f64>,
    hadrons: Buffer<f64>,
    nodes: usize,
    series: Buffer<f64>,
    weights: Buffer<f64>,
}

impl Surface {
    /// Refuses chemical potentials at which one of these species condenses.
    fn check_bosons(&self, species: &[Species]) -> Result<()> {
        let reach = [0, 1, 2].map(|k| self.most(|_, cell| cell.potentials[k].abs()));
        let most = |one: &Species| {
            one.chemical_potential + (0..3).map(|k| f64::from(one.charges[k].abs()) * reach[k]).sum::<f64>()
        };
        let suspects: Vec<&Species> =
            species.iter().filter(|one| one.statistics == Statistics::Bose && most(one) >= one.mass).collect();
        let check = |Cell { position, potentials, .. }: &Cell| {
            let condenses = |one: &&&Species| one.potential_at(*potentials) >= one.mass.max(f64::MIN_POSITIVE);
            suspects.iter().find(condenses).map_or(Ok(()), |one| {
                Err(Error::input(format!(
                    "{} condenses at {position:.3?} fm, where μ is {potentials:.4?} GeV",
                    one.name
                ))
                .fix("set chemical_potentials = \"baryon\" in [surface]"))
            })
        };
        job::agreed(&self.cluster, self.cells.iter().try_for_each(check))
    }
}

impl Medium {
    pub fn new(
        device: &Device,
        species: &[Species],
        surface: &Surface,
        corrections: Corrections,
        table: Option<&ChiTable>,
    ) -> Result<Self> {
        let (mut numbers, mut distinct) = (HashMap::new(), vec![]);
        let state_of = surface.cells.iter().enumerate().map(|(n, cell)| {
            if n.is_multiple_of(surface.parts.span) {
                numbers.clear();
            }
            let key = ((cell.temperature as f32).to_bits(), cell.potentials.map(|mu| (mu as f32).to_bits()));
            *numbers.entry(key).or_insert_with(|| {
                distinct.push(cell);
                distinct.len() - 1
            })
        });
        let state_of = state_of.collect();
        surface.check_bosons(species)?;
        let state = |cell: &&Cell| {
            [1.0].into_iter().chain(cell.potentials).map(|energy| energy / cell.temperature).collect::<Vec<_>>()
        };
        let hadron = |one: &Species| Hadron {
            mass: one.mass,
            degeneracy: one.degeneracy,
            statistics: one.statistics.sign(),
            chemical_potential: one.chemical_potential,
            charges: one.charges.map(f64::from),
        };
        let upload = |words: &mut dyn Iterator<Item = f64>| device.upload(&words.collect::<Vec<_>>());
        Ok(Self {
            device: device.clone(),
            corrections,
            state_of,
            states: upload(&mut distinct.iter().flat_map(state))?,
            hadrons: upload(&mut species.iter().flat_map(|one| hadron(one).words()))?,
            nodes: table.map_or(0, ChiTable::nodes),
            series: upload(&mut table.iter().flat_map(|table| (0..species.len()).flat_map(|n| table.series(n))))?,
            weights: upload(&mut table.iter().flat_map(|table| distinct.iter().flat_map(|cell| table.weights(cell))))?,
        })
    }

    pub fn arguments(&self) -> distribution::Medium<Host<'_>> {
        distribution::Medium {
            shear: self.corrections.shear as i64,
            bulk: self.corrections.bulk as i64,
            hadrons: &self.hadrons,
            nodes: self.nodes as i64,
            series: &self.series,
            weights: &self.weights,
        }
    }

    /// What a range of the hadrons does in each state.
    pub fn respond(&self, range: [usize; 2]) -> Result<Vec<Response<f64>>> {
        let (count, rule) = (self.states.len() / 4, matching::rule());
        let mut responses = self.device.zeros(count * RESPONSE_WORDS)?;
        let arguments = Respond {
            medium: self.arguments(),
            range: range.map(|n| n as i64),
            rule: &self.device.upload(rule.as_flattened())?,
            points: rule.len() as i64,
            states: &self.states,
            responses: responses.writable(),
        };
        self.device.launch(&Kernel::new(&CATALOGUE, matching::respond()), count, arguments)?;
        Ok(responses.read()?.as_chunks().0.iter().map(Response::from_words).collect())
    }

    /// n in fm⁻³, and e and P in GeV/fm³, in each cell.
    pub fn equilibrium(&self, surface: &Surface, responses: &[Response<f64>]) -> Vec<[f64; 3]> {
        let in_units = |(cell, &state): (&Cell, &usize)| {
            let [n, e, p] = responses[state].equilibrium.map(|density| density * (cell.temperature / HBAR_C).powi(3));
            [n, e * cell.temperature, p * cell.temperature]
        };
        surface.cells.iter().zip(&self.state_of).map(in_units).collect()
    }
}
