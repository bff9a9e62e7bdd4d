//! Species and their collisions.

mod cross_section;
mod species;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub use cross_section::{CrossSection, CrossSections, Process, Resonance};
use job::{Error, Result};
pub use species::{Species, Statistics};

/// A mixture in equilibrium.
#[derive(Clone, Debug)]
pub struct Gas {
    temperature: f64,
    species: Vec<Species>,
    cross_sections: CrossSections,
    /// The pairs that have an elastic process of their own, with the lower number first.
    elastic: Arc<HashMap<[usize; 2], CrossSection>>,
    reactions: Vec<Process>,
}

fn sorted([i, j]: [usize; 2]) -> [usize; 2] {
    [i.min(j), i.max(j)]
}

impl Gas {
    /// A gas at a temperature in GeV. Every species must be able to reach every other through collisions.
    pub fn new(temperature: f64, species: Vec<Species>, cross_sections: CrossSections) -> Result<Self> {
        Self::with_processes(temperature, species, cross_sections, vec![])
    }

    /// The same with further processes. An elastic one replaces its pair's entry in `cross_sections`.
    pub fn with_processes(
        temperature: f64,
        species: Vec<Species>,
        cross_sections: CrossSections,
        processes: Vec<Process>,
    ) -> Result<Self> {
        let count = species.len();
        if matches!(&cross_sections, CrossSections::Matrix(rows) if rows.len() != count || rows.iter().any(|row| row.len() != count))
        {
            return Err(Error::input(format!(
                "the cross sections must be a {count} × {count} matrix, with a row for each species"
            )));
        }
        let (mut elastic, mut reactions, mut seen) = (HashMap::new(), vec![], HashSet::new());
        for Process { from, to, cross_section } in processes {
            let process @ Process { from, to, .. } = Process { from: sorted(from), to: sorted(to), cross_section };
            if from[1].max(to[1]) >= count {
                return Err(Error::input(format!("a process names a species beyond the gas's {count}")));
            }
            let error = |flaw: &str| Error::input(format!("{} {flaw}", describe(&species, &process)));
            let change =
                |k: usize| (0..count).map(|n| process.change(n) * f64::from(species[n].charges[k])).sum::<f64>();
            if !seen.insert([from.min(to), from.max(to)]) {
                return Err(
                    error("is given twice").fix("give one direction only; the other follows by detailed balance")
                );
            } else if !process.cross_section.is_sound() {
                return Err(error("has a cross section that is negative or not finite"));
            } else if from == to {
                elastic.insert(from, process.cross_section);
            } else if (0..3).any(|k| change(k) != 0.0) {
                return Err(error("changes baryon number, strangeness or charge"));
            } else if !process.cross_section.is_zero() {
                reactions.push(process);
            }
        }
        let gas = Self { temperature, species, cross_sections, elastic: Arc::new(elastic), reactions };
        gas.check_state()?;
        gas.check_collisions()?;
        Ok(gas)
    }

    /// The same gas at another temperature, and with these chemical potentials of baryon number, strangeness and charge
    /// added to those of its species. All are in GeV.
    pub fn at(&self, temperature: f64, potentials: [f64; 3]) -> Result<Self> {
        self.changed(temperature, |species| species.chemical_potential = species.potential_at(potentials))
    }

    pub(crate) fn changed(&self, temperature: f64, change: impl FnMut(&mut Species)) -> Result<Self> {
        let mut gas = Self { temperature, ..self.clone() };
        gas.species.iter_mut().for_each(change);
        gas.check_state().map(|()| gas)
    }

    fn check_state(&self) -> Result<()> {
        if self.species.is_empty() || !(self.temperature.is_normal() && self.temperature > 0.0) {
            return Err(Error::input("a gas needs a species, and a temperature above 0"));
        }
        if let Some(flaw) = self.species.iter().find_map(Species::flaw) {
            return Err(Error::input(flaw));
        }
        for reaction in &self.reactions {
            let [before, after] =
                [reaction.from, reaction.to].map(|pair| pair.map(|n| self.species[n].chemical_potential));
            if (before[0] + before[1] - after[0] - after[1]).abs() > 1e-9 * self.temperature {
                return Err(Error::input(format!("{} is not in equilibrium", describe(&self.species, reaction)))
                    .fix("the chemical potentials on its two sides must have the same sum"));
            }
        }
        Ok(())
    }

    fn check_collisions(&self) -> Result<()> {
        let (count, name) = (self.species.len(), |i: usize| &self.species[i].name);
        for (i, j) in (0..count).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let (forth, back) = (self.elastic(i, j), self.elastic(j, i));
            if !(forth.is_sound() && forth == back) {
                let message = format!(
                    "{} on {} has {} mb, and the reverse {} mb",
                    name(i),
                    name(j),
                    forth.constant,
                    back.constant
                );
                return Err(Error::input(message).fix("cross sections must be symmetric, and 0 or more"));
            }
        }
        // Parts of a gas that never meet would each keep their own temperature, and have no bulk viscosity in common.
        let react = |i: usize, j: usize| {
            self.reactions.iter().any(|one| [i, j].iter().all(|n| one.from.contains(n) || one.to.contains(n)))
        };
        let (mut reached, mut waiting) = (vec![false; count], vec![0]);
        while let Some(i) = waiting.pop() {
            let partners = (0..count).filter(|&j| !self.elastic(i, j).is_zero() || react(i, j));
            waiting.extend(partners.filter(|&j| !std::mem::replace(&mut reached[j], true)));
        }
        reached.iter().position(|&reached| !reached).map_or(Ok(()), |j| {
            Err(Error::input(format!(
                "no chain of collisions joins {} to {}, so the viscosity is infinite",
                name(j),
                name(0)
            )))
        })
    }

    /// The temperature in GeV.
    pub fn temperature(&self) -> f64 {
        self.temperature
    }

    /// The species.
    pub fn species(&self) -> &[Species] {
        &self.species
    }

    /// The processes that change species.
    pub fn reactions(&self) -> &[Process] {
        &self.reactions
    }

    /// The elastic cross section of two species.
    pub fn elastic(&self, i: usize, j: usize) -> CrossSection {
        let size = |n: usize| {
            let [all, strange] = self.species[n].quarks.map(f64::from);
            (all - 0.4 * strange) / 3.0
        };
        self.elastic.get(&sorted([i, j])).cloned().unwrap_or_else(|| match &self.cross_sections {
            CrossSections::Constant(sigma) => (*sigma).into(),
            CrossSections::Matrix(rows) => rows[i][j].into(),
            CrossSections::AdditiveQuark => (40.0 * (size(i) * size(j))).into(),
            CrossSections::Function(function) => function.clone(),
        })
    }

    /// What collisions conserve besides momentum, in words. The bulk correction changes none of these.
    pub fn conserved(&self) -> Vec<String> {
        let reacting: Vec<usize> =
            (0..self.species.len()).filter(|&n| self.reactions.iter().any(|one| one.change(n) != 0.0)).collect();
        // Each reaction in turn takes one combination of numbers away, and mends the others with it.
        let mut numbers: Vec<Vec<f64>> =
            reacting.iter().map(|n| reacting.iter().map(|m| f64::from(m == n)).collect()).collect();
        for reaction in &self.reactions {
            let change =
                |number: &[f64]| reacting.iter().zip(number).map(|(&n, c)| c * reaction.change(n)).sum::<f64>();
            let Some(lost) = numbers.iter().rposition(|number| change(number).abs() > 1e-9) else { continue };
            let lost = numbers.remove(lost);
            for number in &mut numbers {
                let factor = change(number) / change(&lost);
                number.iter_mut().zip(&lost).for_each(|(c, part)| *c -= factor * part);
            }
        }
        let in_words = |number: &Vec<f64>| {
            let terms = reacting.iter().zip(number).filter(|(_, c)| c.abs() > 1e-9).map(|(&n, c)| {
                let size = if (c.abs() - 1.0).abs() < 1e-9 { String::new() } else { format!("{} ", c.abs() as f32) };
                format!(" {} {size}N({})", if *c < 0.0 { '−' } else { '+' }, self.species[n].name)
            });
            terms.collect::<String>().trim_start_matches([' ', '+']).to_owned()
        };
        let others = match reacting.len() {
            0 => Some("the number of each species"),
            count => (count < self.species.len()).then_some("the number of each other species"),
        };
        ["energy".into()].into_iter().chain(numbers.iter().map(in_words)).chain(others.map(String::from)).collect()
    }
}

fn describe(species: &[Species], process: &Process) -> String {
    let [[a, b], [c, d]] = [process.from, process.to].map(|pair| pair.map(|n| &species[n].name));
    format!("{a} + {b} → {c} + {d}")
}
