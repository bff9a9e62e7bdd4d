//! The part of a run that goes from surfaces to spectra and events.

use device::Device;
use job::{Error, Folder, Kind, Observer, Result, RunFile};
use serde::Serialize;
use serde_json::{Value, json};

use super::observables::{Measured, Observables};
use super::report::Report;
use super::sampling;
use super::surfaces::{Loaded, Reader, Surfaces};
use crate::emission::{ChiTable, Corrections, Emission, Form};
use crate::gas::Gas;
use crate::hadrons::List;
use crate::sample::{Format, Options, Sampler, Totals};
use crate::settings::{CorrectionSettings, Diffusion, Normalisation, Settings};
use crate::spectra::Rule;
use crate::surface::COLDEST;

/// The user is told if δf exceeds f for more than this share of a hadron.
const NOTABLE_SHARE: f64 = 0.05;

/// What is found of one surface. The summary has the sums of the counts, and the means of the rest.
#[derive(Clone, Copy, Default, Serialize)]
struct Facts {
    cells: usize,
    negative_cells: usize,
    cold_cells: usize,
    repeated_cells: usize,
    overcorrected_cells: usize,
    volume: f64,
    temperature: f64,
    enthalpy_ratio: f64,
}

/// What one surface has given.
struct Outcome {
    facts: Facts,
    /// For each correction, its overcorrected cells and each hadron's results.
    measured: Vec<(usize, Vec<Measured>)>,
    events: Option<(String, Totals)>,
}

pub(super) struct Particles {
    surfaces: Surfaces,
    /// The main correction and then the compared ones, with their names.
    corrections: Vec<(String, Corrections)>,
    rule: Rule,
    tolerance: f64,
    observables: Option<Observables>,
    sample: Option<(Options, Format, usize)>,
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
        let reader =
            Reader { device, species: &list.species, viscous: corrections.iter().any(|(_, one)| one.is_viscous()) };
        let surfaces = Surfaces::prepare(file, reader, surface, &settings.gas, observer)?;
        let first = &surfaces.first.1.surface;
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
        Ok(Some(Self { observables: observables.transpose()?, surfaces, corrections, rule, tolerance, sample }))
    }

    /// The surfaces' mean, in GeV.
    pub fn temperature(&self) -> f64 {
        self.surfaces.states.mean()[0]
    }

    /// Whether shear and whether bulk needs χ.
    pub fn channels(&self) -> [bool; 2] {
        [0, 1].map(|k| self.corrections.iter().any(|(_, corrections)| corrections.channels()[k]))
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
        let (corrections, states) = (self.corrections[0].1, &self.surfaces.states);
        let table = self
            .channels()
            .contains(&true)
            .then(|| ChiTable::new(device, gas, states, self.channels(), self.tolerance));
        let (table, surface) = (table.transpose()?, &self.surfaces.first.1.surface);
        work(&Sampler::new(
            &Emission::new(device, surface, &list.species, corrections, table.as_ref())?,
            list,
            options,
        )?)
    }

    fn convert(
        &self,
        device: &Device,
        list: &List,
        table: Option<&ChiTable>,
        n: usize,
        folder: &Folder,
        progress: &dyn Fn(f64),
    ) -> Result<Outcome> {
        let loaded = self.surfaces.load(device, n)?;
        let Loaded { surface, negative, .. } = &*loaded;
        if surface.boost_invariant != self.surfaces.first.1.surface.boost_invariant {
            return Err(Error::input("only one of this surface and the first is boost invariant"));
        }
        let emission = |corrections: Corrections| Emission::new(device, surface, &list.species, corrections, table);
        let main = emission(self.corrections[0].1)?;
        let facts = Facts {
            cells: surface.cells.len(),
            negative_cells: *negative,
            cold_cells: surface.cold,
            repeated_cells: surface.repeated,
            overcorrected_cells: main.overcorrected_cells()?,
            volume: surface.volume(),
            temperature: surface.temperature(),
            enthalpy_ratio: main.enthalpy_ratio,
        };
        let steps = (self.observables.as_ref().map_or(0, |_| self.corrections.len())
            + usize::from(self.sample.is_some())) as f64;
        let mut measured = vec![];
        if let Some(observables) = &self.observables {
            measured.push((facts.overcorrected_cells, observables.measure(&main)?));
            for &(_, corrections) in &self.corrections[1..] {
                progress(measured.len() as f64 / steps);
                let other = emission(corrections)?;
                measured.push((other.overcorrected_cells()?, observables.measure(&other)?));
            }
        }
        let events = self.sample.map(|(options, format, count)| {
            let name = format!(
                "particles{}.{}",
                if self.surfaces.are_many { format!("-{n:04}") } else { String::new() },
                format.extension()
            );
            let sampler = Sampler::new(&main, list, Options { surface: n as u64, ..options })?;
            let totals = sampler
                .write(&folder.path().join(&name), format, count, |done| progress((steps - 1.0 + done) / steps))?;
            Ok::<_, Error>((name, totals))
        });
        Ok(Outcome { facts, measured, events: events.transpose()? })
    }

    /// Converts every surface, and returns the summary's entries.
    pub fn solve(
        &self,
        device: &Device,
        list: &List,
        gas: &Gas,
        folder: &Folder,
        observer: &dyn Observer,
    ) -> Result<Value> {
        observer.progress(0.0, "χ over the surfaces' states");
        let table = self
            .channels()
            .contains(&true)
            .then(|| ChiTable::new(device, gas, &self.surfaces.states, self.channels(), self.tolerance))
            .transpose()?;
        let names: Vec<&str> = self.corrections.iter().map(|(name, _)| name.as_str()).collect();
        let mut report = self
            .observables
            .as_ref()
            .map(|observables| Report::new(folder, observables, names.clone(), self.rule))
            .transpose()?;
        let columns =
            "surface file cells negative_cells cold_cells overcorrected_cells volume temperature enthalpy_ratio fault";
        let mut listing = folder.table("surfaces.csv", &columns.split(' ').collect::<Vec<_>>())?;
        let (mut good, mut bad, mut files, mut totals, mut overcorrected) =
            (vec![], vec![], vec![], Totals::default(), vec![0; names.len()]);

        for (n, (path, _)) in self.surfaces.files.iter().enumerate() {
            let progress = |done: f64| {
                observer.progress((n as f64 + done) / self.surfaces.files.len() as f64, &format!("surface {}", n + 1))
            };
            progress(0.0);
            let name = job::inert_text(&path.to_string_lossy());
            match self.convert(device, list, table.as_ref(), n, folder, &progress) {
                Ok(Outcome { facts, measured, events }) => {
                    let counts = [facts.cells, facts.negative_cells, facts.cold_cells, facts.overcorrected_cells];
                    listing.row((n, name, counts, facts.volume, facts.temperature, facts.enthalpy_ratio, ""))?;
                    overcorrected.iter_mut().zip(&measured).for_each(|(sum, (count, _))| *sum += count);
                    if let Some(report) = &mut report {
                        report.add(n, measured.into_iter().map(|(_, results)| results).collect())?;
                    }
                    if let Some((file, written)) = events {
                        files.push(file);
                        totals += written;
                    }
                    good.push(facts);
                }
                Err(error) if self.surfaces.are_many && error.kind == Kind::Input => {
                    observer.note(&format!("left out {}: {error}", path.display()));
                    listing.row((n, name, [""; 7], job::inert_text(&error.to_string())))?;
                    bad.push(json!({ "file": path.to_string_lossy(), "fault": error.to_string() }));
                }
                Err(error) => return Err(error),
            }
            listing.flush()?;
        }
        if good.is_empty() {
            return Err(Error::input("no surface could be used; surfaces.csv has their faults"));
        }

        let mut summary =
            json!({ "surface": self.describe(&good, observer), "surfaces": good.len(), "bad_surfaces": bad });
        summary["correction"] = json!({ "name": names[0], "rule": self.rule });
        if let Some(table) = &table {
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
                    place["overcorrected_cells"] = json!(overcorrected[k]);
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
            summary["sample"] = json!(totals);
            summary["sample"]["files"] = json!(files);
        }
        Ok(summary)
    }

    fn describe(&self, good: &[Facts], observer: &dyn Observer) -> Value {
        let count = |one: fn(&Facts) -> usize| good.iter().map(one).sum();
        let mean = |one: fn(&Facts) -> f64| good.iter().map(one).sum::<f64>() / good.len() as f64;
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
        let (mut description, first) = (json!(facts), &self.surfaces.first.1);
        description["boost_invariant"] = json!(first.surface.boost_invariant);
        description["enthalpy_from"] = json!(if first.assumes_enthalpy { "built-in hadron gas" } else { "surface" });
        description
    }
}
