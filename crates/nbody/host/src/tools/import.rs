//! From a parameter file of GADGET-2, 3 or 4 to a run file.

use std::collections::BTreeMap;
use std::path::Path;

use job::table::{Numbers, number};
use job::{Error, Result, read_text};
use toml::{Table, Value};

use crate::snapshot::{Unit, Units};

/// The names of the types in GADGET-2's softening keys.
const TYPE_NAMES: [&str; 6] = ["Gas", "Halo", "Disk", "Bulge", "Stars", "Bndry"];

/// The starts of keys that have no bearing on the results, or that say what is found from the files.
const NEEDLESS: &[&str] = &[
    "ActivePartFrac",
    "BufferSize",
    "CpuFile",
    "CpuTimeBet",
    "EnergyFile",
    "FlushCpu",
    "ICFormat",
    "InfoFile",
    "MaxFilesWith",
    "MaxMemSize",
    "NumFilesWritten",
    "OutputDir",
    "PartAlloc",
    "RestartFile",
    "Resubmit",
    "SnapshotFileBase",
    "Softening",
    "TimeBetStatistics",
    "TimeLimit",
    "TimingsFile",
    "TimebinFile",
    "TopNode",
    "TreeAlloc",
    "TreeDomain",
    "TypeOfTimestep",
    "OutputListFilename",
    "TimeBetSnapshot",
    "TimeOfFirst",
];

/// The starts of keys that cannot be honoured, with the reason.
const REASONS: &[(&[&str], &str)] = &[
    (
        &["ErrTolTheta", "ErrTolForce", "TypeOfOpening"],
        "cells are opened to meet gravity.tolerance, which is 1e-3 unless it is set",
    ),
    (&["MinSizeTimestep"], "steps are as short as the accuracy needs"),
    (&["MaxRMSDisplacement"], "the step of the long range follows from time.accuracy"),
    (
        &["Courant", "DesNumNgb", "MaxNumNgb", "ArtBulk", "InitGas", "MinGas", "MinEgy", "Viscosity", "Cooling"],
        "there is no hydrodynamics, and gas is collisionless",
    ),
    (&["DesLinkNgb"], "there is no finder of subhalos; [analysis.halos] finds groups"),
];

/// A run file, and what it leaves out.
#[derive(Clone, Debug)]
pub struct Import {
    /// The run file.
    pub text: String,
    /// Each setting that it cannot honour, with the reason.
    pub not_honoured: Vec<String>,
}

/// The parameters that are still to be dealt with, and the run file so far.
struct Translator<'a> {
    path: &'a Path,
    /// For each key its value, and the number and text of its line.
    parameters: BTreeMap<&'a str, (&'a str, usize, &'a str)>,
    run: Table,
    not_honoured: Vec<String>,
}

impl<'a> Translator<'a> {
    fn parse(path: &'a Path, text: &'a str) -> Result<Self> {
        let mut parameters = BTreeMap::new();
        for (n, line) in (1..).zip(job::table::lines(text)) {
            let mut words = line.split(['%', '#', ';']).next().unwrap_or("").split_whitespace();
            let Some(key) = words.next() else { continue };
            let refuse = |what: &str| Error::input(format!("`{}` {what}", key.escape_debug())).at_line(path, n, line);
            if parameters.insert(key, (words.next().ok_or_else(|| refuse("has no value"))?, n, line)).is_some() {
                return Err(refuse("is set twice"));
            }
        }
        Ok(Self { path, parameters, run: Table::from_iter([("problem".into(), "nbody".into())]), not_honoured: vec![] })
    }

    fn peek(&self, key: &str) -> Result<Option<f64>> {
        let parsed = |&(word, n, line): &(&str, usize, &str)| {
            number(word)
                .filter(|x| x.is_finite())
                .ok_or_else(|| Error::input(format!("`{key}` is not a number")).at_line(self.path, n, line))
        };
        self.parameters.get(key).map(parsed).transpose()
    }

    fn take(&mut self, key: &str) -> Result<Option<f64>> {
        self.peek(key).inspect(|_| _ = self.parameters.remove(key))
    }

    fn need(&mut self, key: &str) -> Result<f64> {
        self.take(key)?
            .ok_or_else(|| Error::reading(self.path, format!("it has no {key}, so it is no parameter file of GADGET")))
    }

    /// The path under a key, which GADGET takes from the folder that it runs in. That is taken to be this file's.
    fn take_path(&mut self, key: &str) -> Option<String> {
        let joined = self.path.with_file_name(self.parameters.remove(key)?.0);
        Some(std::path::absolute(&joined).unwrap_or(joined).display().to_string())
    }

    fn set(&mut self, table: &str, key: &str, value: impl Into<Value>) {
        let table = self.run.entry(table).or_insert(Table::new().into()).as_table_mut();
        table.into_iter().zip([value.into()]).for_each(|(table, value)| _ = table.insert(key.into(), value));
    }

    /// Carries over a number that is above 0.
    fn carry(&mut self, from: &str, table: &str, key: &str) -> Result<()> {
        self.take(from)?.filter(|&x| x > 0.0).into_iter().for_each(|x| self.set(table, key, x));
        Ok(())
    }

    /// The file of particles, or the box that GADGET-4's N-GenIC would make.
    fn initial(&mut self, is_periodic: bool) -> Result<()> {
        let file = self.take_path("InitCondFile");
        if let Some(grid) = self.take("GridSize")?.or(self.take("NSample")?) {
            self.set("initial", "model", "2lpt");
            self.set("initial", "grid", grid as i64);
            self.carry("Sigma8", "initial", "sigma8")?;
            self.take("Seed")?.into_iter().for_each(|seed| self.set("initial", "seed", seed as i64));
            let index = self.take("PrimordialIndex")?.unwrap_or(1.0);
            self.set("cosmology", "n_s", index);
            self.not_honoured
                .push("Seed: the phases are Triskele's own, and the spectrum is the fit of Eisenstein and Hu".into());
        } else {
            let missing = || Error::reading(self.path, "it has no InitCondFile, so it is no parameter file of GADGET");
            let file = file.ok_or_else(missing)?;
            self.set("initial", "file", file);
        }
        self.take("BoxSize")?
            .filter(|_| is_periodic)
            .into_iter()
            .for_each(|side| self.set("initial", "box_size", side));
        Ok(())
    }

    fn units_and_cosmology(&mut self, is_comoving: bool) -> Result<()> {
        let mut scale = Units::GADGET_SCALE;
        for (size, key) in scale.iter_mut().zip(["UnitLength_in_cm", "UnitMass_in_g", "UnitVelocity_in_cm_per_s"]) {
            *size = self.take(key)?.unwrap_or(*size);
        }
        let names = Units::physical(scale).names().into_iter().flatten();
        for (key, Unit(name)) in ["length", "mass", "velocity"].into_iter().zip(names) {
            self.set("units", key, if is_comoving && key != "velocity" { name + "/h" } else { name });
        }
        self.carry("GravityConstantInternal", "units", "G")?;
        let keys = [
            ("Omega0", "omega_matter"),
            ("OmegaLambda", "omega_lambda"),
            ("OmegaBaryon", "omega_baryon"),
            ("HubbleParam", "h"),
            ("Hubble", "hubble_constant"),
        ];
        for (from, key) in keys {
            let value = self.take(from)?.filter(|&x| is_comoving && (x > 0.0 || from == "OmegaLambda"));
            value.into_iter().for_each(|x| self.set("cosmology", key, x));
        }
        Ok(())
    }

    fn softening(&mut self, is_comoving: bool) -> Result<()> {
        let mut tables = [Table::new(), Table::new()];
        for (kind, name) in TYPE_NAMES.into_iter().enumerate() {
            let keys = match self.peek(&format!("SofteningClassOfPartType{kind}"))? {
                Some(class) => ["Comoving", "MaxPhys"].map(|which| format!("Softening{which}Class{class}")),
                None => ["", "MaxPhys"].map(|which| format!("Softening{name}{which}")),
            };
            for (table, key) in tables.iter_mut().zip(keys) {
                table.extend(
                    self.peek(&key)?
                        .filter(|&length| length > 0.0)
                        .map(|length| (format!("type{kind}"), length.into())),
                );
            }
        }
        let [lengths, caps] = tables;
        self.set("gravity", "softening", lengths);
        if is_comoving && !caps.is_empty() {
            self.set("gravity", "softening_cap", caps);
        }
        Ok(())
    }

    /// The times of the snapshots. In a cosmological run the interval is a factor.
    fn output(&mut self, is_comoving: bool, [start, end]: [f64; 2]) -> Result<()> {
        let mut times = vec![];
        if self.take("OutputListOn")?.is_some_and(|flag| flag != 0.0) {
            let list = self.take_path("OutputListFilename").unwrap_or_default();
            match Numbers::read(list.as_ref()) {
                Ok(table) => times = table.column(0),
                Err(_) if !Path::new(&list).exists() => {
                    self.not_honoured.push(format!("OutputListFilename: there is no file {list}"))
                }
                Err(error) => return Err(error),
            }
        } else if let (Some(first), Some(interval)) = (self.take("TimeOfFirstSnapshot")?, self.take("TimeBetSnapshot")?)
        {
            let time = |n: i32| if is_comoving { first * interval.powi(n) } else { first + f64::from(n) * interval };
            let count = if time(1) > time(0) { 100_000 } else { 1 };
            let rounded = |time: f64| format!("{time:.12e}").parse().unwrap_or(time);
            times = (0..count).map(time).map(rounded).take_while(|&time| time <= end).collect();
        }
        self.set("output", "times", times.into_iter().filter(|&time| start < time && time < end).collect::<Vec<_>>());
        let format = self.take("SnapFormat")?.unwrap_or(3.0);
        self.set("output", "format", if format == 3.0 { "hdf5" } else { "gadget" });
        self.not_honoured
            .extend((format == 2.0).then(|| "SnapFormat: format 1 is written in place of format 2".into()));
        self.take("NumFilesPerSnapshot")?.into_iter().for_each(|files| self.set("output", "files", files as i64));
        Ok(())
    }
}

/// Translates a parameter file.
pub fn import(path: &Path) -> Result<Import> {
    let text = read_text(path)?;
    let mut translator = Translator::parse(path, &text)?;
    let times = [translator.need("TimeBegin")?, translator.need("TimeMax")?];
    let is_comoving = translator.need("ComovingIntegrationOn")? != 0.0;
    // GADGET-4 is made periodic when it is compiled.
    let (periodic, has_box) =
        (translator.take("PeriodicBoundariesOn")?, translator.peek("BoxSize")?.is_some_and(|side| side > 0.0));
    if is_comoving && (periodic == Some(0.0) || !has_box) {
        return Err(Error::reading(
            path,
            "it is of a comoving run with vacuum boundaries, and comoving runs are periodic here",
        ));
    }
    if !is_comoving && periodic.is_none() && has_box {
        translator
            .not_honoured
            .push("BoxSize: the file does not say that the box is periodic; if it is, set initial.box_size".into());
    }
    translator.initial(is_comoving || periodic.is_some_and(|flag| flag != 0.0))?;
    translator.units_and_cosmology(is_comoving)?;
    translator.softening(is_comoving)?;
    translator.set("time", "start", times[0]);
    translator.set("time", "end", times[1]);
    translator.carry("ErrTolIntAccuracy", "time", "accuracy")?;
    translator.carry("MaxSizeTimestep", "time", "longest_step")?;
    translator.output(is_comoving, times)?;

    let Translator { parameters, run, mut not_honoured, .. } = translator;
    let starts_as = |key: &str, starts: &[&str]| starts.iter().any(|start| key.starts_with(start));
    let mut reasons = BTreeMap::<&str, Vec<&str>>::new();
    for key in parameters.into_keys().filter(|key| !starts_as(key, NEEDLESS)) {
        let reason = REASONS
            .iter()
            .find(|(starts, _)| starts_as(key, starts))
            .map_or("Triskele has no such setting", |known| known.1);
        reasons.entry(reason).or_default().push(key);
    }
    not_honoured.extend(reasons.into_iter().map(|(reason, keys)| format!("{}: {reason}", keys.join(", "))));
    let comments: String =
        not_honoured.iter().map(|line| format!("# Not honoured: {}\n", line.replace(char::is_control, " "))).collect();
    Ok(Import { text: comments + &toml::to_string(&run).map_err(Error::failure)?, not_honoured })
}
