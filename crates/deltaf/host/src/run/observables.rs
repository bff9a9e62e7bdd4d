//! From `[spectra]` and `[flow]` to what is measured on each surface.

use job::number::{Finite, NonNegative};
use job::{Result, RunFile};

use super::sampling::{check_decays, window};
use crate::emission::Emission;
use crate::hadrons::List;
use crate::journal::Journal;
use crate::settings::{FlowSettings, SpectraSettings};
use crate::spectra::{Harmonics, Plan, Resolution, Window};

/// A transverse momentum above this many GeV is taken for one in MeV.
const HIGHEST_PT: f64 = 30.0;

/// What is measured of one hadron, or of the reference hadrons together.
#[derive(Clone)]
pub(super) struct Measured {
    /// ∫ dN and ∫ p_T dN.
    pub integrals: [Harmonics; 2],
    /// dN/(p_T dp_T) at each of the run's transverse momenta.
    pub differential: Vec<Harmonics>,
    /// Σ n u·dΣ.
    pub ideal_yield: f64,
}

impl Measured {
    /// The sum of some, times a factor.
    pub fn sum<'a>(mut all: impl Iterator<Item = &'a Self>, factor: f64) -> Self {
        let first = all.next().expect("there is one to add");
        let mut sum = Self {
            integrals: [Harmonics::ZERO; 2],
            differential: vec![Harmonics::ZERO; first.differential.len()],
            ideal_yield: 0.0,
        };
        for one in all.chain([first]) {
            let sums = sum.integrals.iter_mut().chain(&mut sum.differential);
            sums.zip(one.integrals.iter().chain(&one.differential)).for_each(|(sum, term)| sum.add(factor, term));
            sum.ideal_yield += factor * one.ideal_yield;
        }
        sum
    }
}

/// The reference hadrons of the flow coefficients.
struct Reference {
    hadrons: Vec<usize>,
    pt: [f64; 2],
    window: Window,
}

pub(super) struct Observables {
    /// The hadrons' codes, and then `"reference"` if there is one.
    pub names: Vec<String>,
    pub pt: Vec<f64>,
    rapidity: f64,
    hadrons: Vec<usize>,
    reference: Option<Reference>,
    /// The hadrons of the plan.
    all: Vec<usize>,
    plan: Plan,
}

fn find_all(file: &RunFile, key: &str, list: &List, codes: &[i64]) -> Result<Vec<usize>> {
    if codes.is_empty() || (1..codes.len()).any(|n| codes[..n].contains(&codes[n])) {
        return Err(file.error(key, "expected at least one hadron's code, and each only once"));
    }
    let missing = |code: i64| file.error(key, format!("the list of hadrons has no particle with the code {code}"));
    codes.iter().map(|&code| list.find(code).ok_or_else(|| missing(code))).collect()
}

fn reference(file: &RunFile, settings: &mut FlowSettings, list: &List) -> Result<(Reference, [f64; 2])> {
    // Hadrons with charm or bottom are too rare to count.
    let charged = list
        .species
        .iter()
        .zip(&list.decays)
        .filter(|(one, decays)| one.charges[2] != 0 && decays.is_empty() && one.mass < 1.8);
    let stable =
        charged.filter_map(|(one, _)| one.pdg).filter(|&code| list.find(code).is_some_and(|n| list.widths[n] < 1e-3));
    let hadrons = find_all(file, "flow.pdg", list, settings.pdg.get_or_insert(stable.collect()))?;
    let pt @ [low, high] = settings.pt.map(NonNegative::get);
    if low >= high || low > HIGHEST_PT {
        return Err(file.error("flow.pt", "expected a lower and a higher transverse momentum in GeV"));
    }
    let (window, rapidities) = match (settings.rapidity, &mut settings.pseudorapidity) {
        (Some(_), Some(_)) => {
            return Err(file.error("flow.rapidity", "cut in `rapidity` or in `pseudorapidity`, and not in both"));
        }
        (Some(ends), None) => window(file, "flow.rapidity", ends).map(|ends| (Window::Rapidity(ends), ends))?,
        (None, ends) => {
            // A rapidity lies between 0 and its pseudorapidity.
            let ends = window(file, "flow.pseudorapidity", *ends.get_or_insert([-0.8, 0.8].map(Finite::of)))?;
            (Window::Pseudorapidity(ends), [ends[0].min(0.0), ends[1].max(0.0)])
        }
    };
    Ok((Reference { hadrons, pt, window }, rapidities))
}

impl Observables {
    pub fn prepare(
        file: &RunFile,
        spectra: &SpectraSettings,
        flow: Option<&mut FlowSettings>,
        list: &List,
        temperature: f64,
    ) -> Result<Self> {
        let (hadrons, rapidity) = (find_all(file, "spectra.pdg", list, &spectra.pdg)?, spectra.rapidity.get());
        let pt: Vec<f64> = spectra.pt.iter().map(|pt| pt.get()).collect();
        let highest = pt.iter().copied().fold(0.0, f64::max);
        if highest > HIGHEST_PT {
            return Err(file
                .error("spectra.pt", format!("no thermal hadron has p_T = {highest}"))
                .fix("give it in GeV"));
        }
        if rapidity.abs() > 12.0 {
            return Err(file.error("spectra.rapidity", "expected a rapidity between -12 and 12"));
        }
        if spectra.decays {
            check_decays(file, "spectra", list)?;
        }
        let (reference, covered) = flow.map(|flow| reference(file, flow, list)).transpose()?.unzip();
        let rapidities = covered.map_or([rapidity; 2], |[low, high]| [low.min(rapidity), high.max(rapidity)]);
        let mut all = hadrons.clone();
        all.extend(reference.iter().flat_map(|reference| &reference.hadrons).filter(|n| !hadrons.contains(n)));
        let resolution = Resolution { momenta: spectra.momenta.0, angles: spectra.angles.0, boosts: spectra.boosts.0 };
        let plan = Plan::new(list, &all, rapidities, highest, temperature, resolution, spectra.decays)
            .map_err(|error| file.locate("spectra", error))?;
        let names =
            spectra.pdg.iter().map(i64::to_string).chain(reference.as_ref().map(|_| "reference".into())).collect();
        Ok(Self { names, pt, rapidity, hadrons, reference, all, plan })
    }

    pub fn has_reference(&self) -> bool {
        self.reference.is_some()
    }

    /// One result for each of the names, from a record that [`measure`](Self::measure) has made.
    pub fn results(&self, record: &[f64]) -> Vec<Measured> {
        let result = |words: &[f64]| {
            let harmonics: &[Harmonics] = bytemuck::cast_slice(&words[1..]);
            Measured {
                ideal_yield: words[0],
                integrals: [harmonics[0], harmonics[1]],
                differential: harmonics[2..].into(),
            }
        };
        record.chunks(record.len() / self.names.len()).map(result).collect()
    }

    /// The record of all results.
    pub fn measure(&self, emission: &Emission, journal: &mut Journal) -> Result<Vec<f64>> {
        let spectra = self.plan.spectra_with(emission, journal)?;
        let measure = |hadrons: &[usize], pt: [f64; 2], window: Window| -> Result<Vec<Measured>> {
            let wanted = self.all.iter().zip(&spectra).filter(|(hadron, _)| hadrons.contains(hadron));
            wanted
                .map(|(&hadron, spectrum)| {
                    let (integrals, differential) = (spectrum.integrals(pt, window), spectrum.at(&self.pt, window));
                    Ok(Measured { integrals, differential, ideal_yield: emission.ideal_yield(hadron)? })
                })
                .collect()
        };
        let mut results = measure(&self.hadrons, [0.0, f64::INFINITY], Window::At(self.rapidity))?;
        if let Some(Reference { hadrons, pt, window }) = &self.reference {
            results.push(Measured::sum(measure(hadrons, *pt, *window)?.iter(), 1.0));
        }
        let words = |one: &Measured| {
            [&[one.ideal_yield], bytemuck::cast_slice(&one.integrals), bytemuck::cast_slice(&one.differential)].concat()
        };
        Ok(results.iter().flat_map(words).collect())
    }
}
