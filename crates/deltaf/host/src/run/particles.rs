//! The part of a run that goes from surfaces to spectra and events.

use cluster::Cluster;
use device::Device;
use job::number::Finite;
use job::{Error, Observer, Result, RunFile};
use serde_json::{Value, json};

use super::conversion::{Converter, Facts, Outcome};
use super::course::Course;
use super::ledger::Ledger;
use super::observables::Observables;
use super::report::Report;
use super::sampling;
use super::surfaces::{Surfaces, Surveyor};
use crate::emission::{ChiTable, Corrections, Form, equation_of_state};
use crate::gas::{Gas, Species};
use crate::hadrons::List;
use crate::journal::{Journal, Secure};
use crate::sample::{Format, Options, Sampler, Totals};
use crate::settings::{CorrectionSettings, Diffusion, Normalisation, Settings};
use crate::spectra::Rule;
use crate::surface::COLDEST;

/// The user is told if δf exceeds f for more than this share of a hadron.
const NOTABLE_SHARE: f64 = 0.05;

pub(super) struct Particles {
    pub surfaces: Surfaces,
    /// The main correction and then the compared ones, with their names.
    pub corrections: Vec<(String, Corrections)>,
    rule: Rule,
    tolerance: f64,
    pub observables: Option<Observables>,
    pub sample: Option<(Options, Format, usize)>,
    /// About how many particles a hadron of the gas decays into.
    pub multiplicity: f64,
}

fn corrections(file: &RunFile, settings: &mut CorrectionSettings) -> Result<Vec<(String, Corrections)>> {
    let [(shear, shear_name), (bulk, bulk_name)] = [settings.shear.get(), settings.bulk.get()];
    let is_ideal = (shear, bulk) == (Form::Ideal, Form::Ideal);
    let diffusion =
        *settings.diffusion.get_or_insert(if is_ideal { Diffusion::None } else { Diffusion::RelaxationTime })
            != Diffusion::None;
    let main =
        Corrections { shear, bulk, diffusion, surface_enthalpy: settings.normalisation == Normalisation::Surface };
    let name = match (shear, bulk) {
        (Form::Ideal, _) => bulk_name.into(),
        _ if bulk == Form::Ideal || bulk == shear => shear_name.into(),
        _ => format!("{shear_name}+{bulk_name}"),
    };
    let mut all = vec![(name, main)];
    for (form, name) in settings.compare.iter().map(|form| form.get()) {
        let replaced = |own: Form| if own == Form::Ideal && !is_ideal { own } else { form };
        let other = Corrections {
            shear: replaced(shear),
            bulk: replaced(bulk),
            diffusion: diffusion && form != Form::Ideal,
            ..main
        };
        if all.iter().any(|(known, _)| known == name) {
            return Err(file.error("correction.compare", format!("the run has `{name}` already")));
        }
        all.push((name.into(), other));
    }
    Ok(all)
}

impl Particles {
    /// `None` if the run has no surface.
    pub fn prepare(
        file: &RunFile,
        device: &Device,
        cluster: &Cluster,
        settings: &mut Settings,
        list: &List,
        observer: &dyn Observer,
    ) -> Result<Option<Self>> {
        let Settings { surface, correction, spectra, flow, sample, .. } = settings;
        let Some(surface) = surface else {
            let given = [correction.is_some(), spectra.is_some(), flow.is_some(), sample.is_some()];
            let table = ["correction", "spectra", "flow", "sample"].into_iter().zip(given).find(|table| table.1);
            return table.map_or(Ok(None), |(table, _)| Err(file.error(table, format!("[{table}] needs a [surface]"))));
        };
        let correction = correction.get_or_insert_default();
        let corrections = corrections(file, correction)?;
        let (rule, tolerance) =
            (if correction.clip { Rule::Clipped } else { Rule::Unclipped }, correction.tolerance.get());
        let viscous = corrections.iter().any(|(_, one)| one.is_viscous());
        let window = sample.as_ref().and_then(|sample| sample.rapidity).map(|ends| ends.map(Finite::get));
        let surveyor = Surveyor { device, species: &list.species, viscous, window };
        let surfaces = Surfaces::prepare(file, surveyor, cluster, surface, &settings.gas, observer)?;
        let (_, first) = surfaces.first();
        if settings.sample.is_none() || settings.flow.is_some() || corrections.len() > 1 {
            settings.spectra.get_or_insert_default();
        }
        if surfaces.are_many && settings.spectra.is_some() && list.species.iter().any(|one| one.charges[2] != 0) {
            settings.flow.get_or_insert_default();
        }
        let sample = settings.sample.as_mut().map(|sample| {
            sampling::prepare(file, sample, list, first.boost_invariant)
                .map(|(options, format)| (options, format, sample.events.0))
        });
        let (sample, temperature) = (sample.transpose()?, surfaces.states.mean()[0]);
        let observables = settings
            .spectra
            .as_ref()
            .map(|spectra| Observables::prepare(file, spectra, settings.flow.as_mut(), list, temperature));
        let observables = observables.transpose()?;
        let weighted = |(one, count): (&Species, f64)| Species { degeneracy: one.degeneracy * count, ..one.clone() };
        let weighted: Vec<Species> = list.species.iter().zip(list.multiplicities()).map(weighted).collect();
        let density = |species: &[Species]| equation_of_state(device, species, temperature, [0.0; 3]).map(|all| all[0]);
        let multiplicity = density(&weighted)? / density(&list.species)?;
        Ok(Some(Self { surfaces, corrections, rule, tolerance, observables, sample, multiplicity }))
    }

    /// The surfaces' mean, in GeV.
    pub fn temperature(&self) -> f64 {
        self.surfaces.states.mean()[0]
    }

    /// Whether shear and whether bulk needs χ.
    pub fn channels(&self) -> [bool; 2] {
        [0, 1].map(|k| self.corrections.iter().any(|(_, corrections)| corrections.channels()[k]))
    }

    /// Those of the corrections.
    pub fn names(&self) -> Vec<&str> {
        self.corrections.iter().map(|(name, _)| name.as_str()).collect()
    }

    /// χ over the surfaces' states, if a correction needs it.
    pub fn table(
        &self,
        device: &Device,
        gas: &Gas,
        cluster: &Cluster,
        journal: &mut Journal,
    ) -> Result<Option<ChiTable>> {
        let (states, channels) = (&self.surfaces.states, self.channels());
        channels
            .contains(&true)
            .then(|| ChiTable::shared(device, gas, states, channels, self.tolerance, cluster, journal))
            .transpose()
    }

    /// Lends `work` the sampler of the one surface.
    pub fn with_sampler(
        &self,
        device: &Device,
        list: &List,
        gas: &Gas,
        work: impl FnOnce(&Sampler) -> Result<()>,
    ) -> Result<()> {
        let (options, ..) = self.sample.ok_or_else(|| Error::input("events need [sample]"))?;
        if self.surfaces.are_many {
            return Err(Error::input("events in memory come from one surface").fix("name one file, and no pattern"));
        }
        let table = self.table(device, gas, &self.surfaces.team, &mut Journal::default())?;
        let (converter, loaded) =
            (Converter { particles: self, device, list, table: table.as_ref() }, self.surfaces.load(device, 0)?);
        work(&Sampler::new(&converter.emission(&loaded.surface, 0)?, list, options)?)
    }

    /// Converts every surface that is not finished, and returns the table of χ.
    pub fn solve(&self, device: &Device, list: &List, gas: &Gas, course: &mut Course) -> Result<Option<ChiTable>> {
        let Course { folder, observer, cluster, .. } = *course;
        observer.progress(0.0, "χ over the surfaces' states");
        let mut pause = |_, secure: Secure| course.offer(|part| secure().map(|record| part.chi = record));
        let mut journal = Journal::new(course.saved.chi.clone(), &mut pause);
        let table = folder.timed("chi", || self.table(device, gas, cluster, &mut journal))?;
        course.saved.chi = journal.record;
        let converter = Converter { particles: self, device, list, table: table.as_ref() };
        folder.timed("surfaces", || {
            Ledger::keep(self, course, |n, journal| converter.convert(n, folder.path(), journal))
        })?;
        Ok(table)
    }

    /// The summary's entries, on the root. This writes the flow coefficients too.
    pub fn summary(&self, table: Option<&ChiTable>, course: &Course) -> Result<Value> {
        let (&Course { folder, observer, .. }, finished, names) = (course, &course.saved.finished, self.names());
        let good: Vec<&Outcome> = finished.values().flatten().collect();
        if good.is_empty() {
            return Err(Error::input("no surface could be used; surfaces.csv has their faults"));
        }
        let fault = |(&n, fate): (&usize, &std::result::Result<_, String>)| {
            Some(json!({ "file": self.surfaces.files[n].0.to_string_lossy(), "fault": fate.as_ref().err()? }))
        };
        let bad: Vec<Value> = finished.iter().filter_map(fault).collect();
        let report =
            self.observables.as_ref().map(|observables| Report::new(observables, names.clone(), self.rule, &good));
        let mut summary =
            json!({ "surface": self.describe(&good, observer), "surfaces": good.len(), "bad_surfaces": bad });
        summary["correction"] = json!({ "name": names[0], "rule": self.rule });
        if let Some(table) = table {
            summary["correction"]["chi"] = json!({ "states": table.nodes(), "error": table.error });
            if table.error > self.tolerance {
                observer.note(&format!("χ is interpolated between states to {:.1e} only", table.error));
            }
        }
        if let Some(report) = &report {
            let has_flow = self.observables.as_ref().is_some_and(Observables::has_reference);
            for (k, name) in names.iter().enumerate() {
                let place = if k == 0 { &mut summary } else { &mut summary["compared"][name] };
                place["spectra"] = report.spectra(k);
                if has_flow {
                    place["flow"] = report.flow(k);
                }
                if k > 0 {
                    place["overcorrected_cells"] = json!(good.iter().map(|one| one.measured[k].0).sum::<usize>());
                }
            }
            let shares = summary["spectra"]
                .as_object()
                .into_iter()
                .flatten()
                .filter_map(|(_, one)| one["clipped_share"].as_f64());
            if let Some(share) = shares.max_by(f64::total_cmp).filter(|&share| share > NOTABLE_SHARE) {
                observer.note(&format!(
                    "δf exceeds f for {:.0}% of a hadron; compare `clipped` with `unclipped`",
                    100.0 * share
                ));
            }
            has_flow.then(|| report.write_flow(folder)).transpose()?;
        }
        if self.sample.is_some() {
            let (files, mut totals) = (good.iter().flat_map(|one| &one.events), Totals::default());
            files.clone().for_each(|&(_, written)| totals += written);
            summary["sample"] = json!(totals);
            summary["sample"]["files"] = files.map(|(name, _)| name.as_str()).collect();
        }
        Ok(summary)
    }

    fn describe(&self, good: &[&Outcome], observer: &dyn Observer) -> Value {
        let count = |one: fn(&Facts) -> usize| good.iter().map(|outcome| one(&outcome.facts)).sum();
        let mean =
            |one: fn(&Facts) -> f64| good.iter().map(|outcome| one(&outcome.facts)).sum::<f64>() / good.len() as f64;
        let facts = Facts {
            cells: count(|facts| facts.cells),
            negative_cells: count(|facts| facts.negative_cells),
            cold_cells: count(|facts| facts.cold_cells),
            repeated_cells: count(|facts| facts.repeated_cells),
            overcorrected_cells: count(|facts| facts.overcorrected_cells),
            volume: mean(|facts| facts.volume),
            temperature: mean(|facts| facts.temperature),
            enthalpy_ratio: mean(|facts| facts.enthalpy_ratio),
        };
        if facts.cold_cells > 0 {
            observer.note(&format!("{} cells at or below {COLDEST} GeV emit nothing", facts.cold_cells));
        }
        if facts.repeated_cells > 0 {
            observer.note(&format!(
                "a surface holds each cell more than once; {} repeats were left out",
                facts.repeated_cells
            ));
        }
        let (mut description, first) = (json!(facts), self.surfaces.first().1);
        description["boost_invariant"] = json!(first.boost_invariant);
        description["enthalpy_from"] = json!(if first.assumes_enthalpy { "built-in hadron gas" } else { "surface" });
        description
    }
}
