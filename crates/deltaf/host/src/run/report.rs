//! Spectra and flow in the run folder and in the summary.

use std::f64::consts::TAU;

use job::{Folder, Result, Table};
use serde_json::{Map, Value, json};

use super::conversion::Outcome;
use super::observables::{Measured, Observables};
use crate::spectra::flow::Coefficient;
use crate::spectra::{HIGHEST, Harmonics, Rule};

/// The tables that have rows for each surface.
pub(super) struct Rows<'a> {
    observables: &'a Observables,
    corrections: Vec<&'a str>,
    spectra: Table,
    yields: Table,
}

/// The results of all surfaces.
pub(super) struct Report<'a> {
    observables: &'a Observables,
    /// The names of the corrections, of which the first is the main one.
    corrections: Vec<&'a str>,
    /// The rule of the main results.
    rule: Rule,
    /// For each surface, each correction and each hadron.
    events: Vec<Vec<Vec<Measured>>>,
}

fn flow_vectors(harmonics: &Harmonics, rule: Rule) -> [[f64; 2]; HIGHEST] {
    std::array::from_fn(|n| harmonics.flow(rule, n + 1))
}

fn mean_pt(measured: &Measured, rule: Rule) -> f64 {
    let [number, momentum] = measured.integrals.map(|integral| integral.number(rule));
    if number == 0.0 { 0.0 } else { momentum / number }
}

/// The results under the main rule, with those under every rule inside.
fn under_each_rule(main: Rule, results: impl Fn(Rule) -> Value) -> Value {
    let mut all = results(main);
    Rule::ALL.into_iter().for_each(|rule| all[format!("{rule:?}").to_lowercase()] = results(rule));
    all
}

impl<'a> Rows<'a> {
    pub fn new(folder: &Folder, observables: &'a Observables, corrections: Vec<&'a str>) -> Result<Self> {
        let table = |name: &str, own: [&str; 2]| {
            let vectors: Vec<String> =
                (1..=HIGHEST).flat_map(|n| ["re", "im"].map(|part| format!("v{n}_{part}"))).collect();
            let columns = ["surface", "correction", "rule", "pdg"]
                .into_iter()
                .chain(own)
                .chain(vectors.iter().map(String::as_str));
            folder.table(name, &columns.collect::<Vec<_>>())
        };
        let (spectra, yields) = (table("spectra.csv", ["pt", "spectrum"])?, table("yields.csv", ["dn_dy", "mean_pt"])?);
        Ok(Self { observables, corrections, spectra, yields })
    }

    /// Adds those of surface `number`.
    pub fn add(&mut self, number: usize, outcome: &Outcome) -> Result<()> {
        for (correction, (_, record)) in self.corrections.iter().zip(&outcome.measured) {
            let results = &self.observables.results(&record.0);
            for (rule, (name, measured)) in Rule::ALL
                .into_iter()
                .flat_map(|rule| self.observables.names.iter().zip(results).map(move |one| (rule, one)))
            {
                let (key, whole) = ((number, correction, rule, name), &measured.integrals[0]);
                self.yields.row((key, whole.number(rule), mean_pt(measured, rule), flow_vectors(whole, rule)))?;
                for (pt, harmonics) in self.observables.pt.iter().zip(&measured.differential) {
                    self.spectra.row((key, pt, harmonics.number(rule) / TAU, flow_vectors(harmonics, rule)))?;
                }
            }
        }
        self.yields.flush().and(self.spectra.flush())
    }
}

impl<'a> Report<'a> {
    pub fn new(observables: &'a Observables, corrections: Vec<&'a str>, rule: Rule, outcomes: &[&Outcome]) -> Self {
        let event =
            |outcome: &&Outcome| outcome.measured.iter().map(|(_, record)| observables.results(&record.0)).collect();
        Self { observables, corrections, rule, events: outcomes.iter().map(event).collect() }
    }

    /// The spectra of the mean event.
    pub fn spectra(&self, correction: usize) -> Value {
        let hadron = |n: usize| {
            let mean =
                Measured::sum(self.events.iter().map(|event| &event[correction][n]), 1.0 / self.events.len() as f64);
            let mut results = under_each_rule(self.rule, |rule| {
                let each = |value: &dyn Fn(&Harmonics) -> f64| mean.differential.iter().map(value).collect::<Vec<_>>();
                json!({
                    "dn_dy": mean.integrals[0].number(rule),
                    "mean_pt": mean_pt(&mean, rule),
                    "mean_v2": mean.integrals[0].flow(rule, 2)[0],
                    "spectrum": each(&|harmonics| harmonics.number(rule) / TAU),
                    "v2": each(&|harmonics| harmonics.flow(rule, 2)[0]),
                })
            });
            results["pt"] = json!(self.observables.pt);
            results["ideal_yield"] = json!(mean.ideal_yield);
            results["clipped_share"] = json!(mean.integrals[0].clipped_share());
            results
        };
        let count = self.observables.names.len() - usize::from(self.observables.has_reference());
        (0..count).map(|n| (self.observables.names[n].clone(), hadron(n))).collect::<Map<_, _>>().into()
    }

    /// vₙ{SP} of a hadron at transverse momentum number `pt`, or of all of it. For all the reference, that is vₙ{2}.
    fn coefficient(&self, correction: usize, rule: Rule, n: usize, hadron: usize, pt: Option<usize>) -> Coefficient {
        let vectors = |event: &Vec<Vec<Measured>>| {
            let (own, reference) = (&event[correction][hadron], &event[correction][self.observables.names.len() - 1]);
            [pt.map_or(&own.integrals[0], |pt| &own.differential[pt]), &reference.integrals[0]]
                .map(|harmonics| harmonics.flow(rule, n))
        };
        Coefficient::scalar_product(&self.events.iter().map(vectors).collect::<Vec<_>>())
    }

    /// Writes every coefficient and its difference from the main correction's.
    pub fn write_flow(&self, folder: &Folder) -> Result<()> {
        let columns = ["correction", "rule", "pdg", "n", "pt", "value", "error", "difference", "difference_error"];
        let (mut table, Observables { names, pt, .. }) = (folder.table("flow.csv", &columns)?, self.observables);
        for (correction, rule) in
            (0..self.corrections.len()).flat_map(|correction| Rule::ALL.map(|rule| (correction, rule)))
        {
            for (hadron, n) in (0..names.len()).flat_map(|hadron| (1..=HIGHEST).map(move |n| (hadron, n))) {
                for point in std::iter::once(None).chain((0..pt.len()).map(Some)) {
                    let own = self.coefficient(correction, rule, n, hadron, point);
                    let [own, change] =
                        [&own, &own.minus(&self.coefficient(0, rule, n, hadron, point))].map(Coefficient::measurement);
                    let key = (self.corrections[correction], rule, &names[hadron], n, point.map(|point| pt[point]));
                    table.row((key, own.value, own.error, change.value, change.error))?;
                }
            }
        }
        table.flush()
    }

    /// vₙ{2} of the reference, and its difference from the main correction's.
    pub fn flow(&self, correction: usize) -> Value {
        let reference = self.observables.names.len() - 1;
        under_each_rule(self.rule, |rule| {
            let numbers = self.events.iter().map(|event| event[correction][reference].integrals[0].number(rule));
            let mut results = json!({ "multiplicity": numbers.sum::<f64>() / self.events.len() as f64 });
            for n in 2..=HIGHEST {
                let own = self.coefficient(correction, rule, n, reference, None);
                results[format!("v{n}")] = json!(own.measurement());
                if correction > 0 {
                    results[format!("v{n}_difference")] =
                        json!(own.minus(&self.coefficient(0, rule, n, reference, None)).measurement());
                }
            }
            results
        })
    }
}
