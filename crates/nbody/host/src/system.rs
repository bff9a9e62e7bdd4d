//! From settings to a system that is ready for forces: particles, units and softening.

use job::number::{Count, Positive};
use job::{Error, Observer, Result, RunFile};

use crate::gravity::{Bodies, Options};
use crate::models;
use crate::settings::{GravitySettings, Initial, Model, UnitSettings};
use crate::snapshot::{Family, Snapshot, Units};

/// An error, with the key of the run file that it is about.
pub(crate) type Complaint = (&'static str, Error);

/// The particles of `[initial]` in the units of `[units]`. Both tables are filled in with what was assumed.
pub(crate) fn initial_snapshot(file: &RunFile, initial: &mut Initial, units: &mut UnitSettings) -> Result<Snapshot> {
    let locate = |(key, error): Complaint| file.locate(key, error);
    match initial {
        Initial { file: Some(path), model: None, count: None, seed: None, mass: None, radius: None } => {
            *path = file.resolve(path);
            let mut snapshot = Snapshot::read(path).map_err(|error| file.locate("initial.file", error))?;
            snapshot.units = apply_units(units, snapshot.units).map_err(locate)?;
            Ok(snapshot)
        }
        Initial { file: None, model: Some(Model::Plummer), count: Some(Count(count)), seed, mass, radius } => {
            if !(1..=Bodies::LIMIT).contains(count) {
                return Err(file.error("initial.count", format!("`count` must be from 1 to {}", Bodies::LIMIT)));
            }
            let units = apply_units(units, Units::SCALE_FREE).map_err(locate)?;
            let [mass, radius] = [mass, radius].map(|size| size.get_or_insert(Positive::of(1.0)).get());
            let (positions, velocities) = models::plummer(*count, seed.get_or_insert(Count(1)).0 as u64);
            let scaled = |vectors: Vec<[f64; 3]>, unit: f64| vectors.into_iter().map(|v| v.map(|x| x * unit)).collect();
            let halo = Family {
                ids: (1..=*count as u64).collect(),
                positions: scaled(positions, radius),
                velocities: scaled(velocities, (units.g * mass / radius).sqrt()),
                masses: vec![mass / *count as f64; *count],
                softening: vec![],
            };
            Ok(Snapshot { time: 0.0, units, is_cosmological: false, families: vec![Family::default(), halo] })
        }
        _ => Err(file
            .error("initial", "[initial] must name either a file, or a model with its count")
            .fix("write file = \"snapshot.hdf5\" alone, or model = \"plummer\" and count = 100_000")),
    }
}

/// The units that `settings` make of a file's own. The settings are filled in with the result.
pub(crate) fn apply_units(settings: &mut UnitSettings, own: Units) -> std::result::Result<Units, Complaint> {
    let given =
        [("units.length", &settings.length), ("units.mass", &settings.mass), ("units.velocity", &settings.velocity)];
    let mut units = own;
    if given.iter().any(|(_, unit)| unit.is_some()) {
        let mut scale = own.scale.unwrap_or(Units::GADGET_SCALE);
        for (dimension, (key, unit)) in given.into_iter().enumerate() {
            if let Some(unit) = unit {
                let unknown = |fix: String| (key, Error::input(format!("unknown unit `{}`", unit.0)).fix(fix));
                scale[dimension] = unit.in_cgs(dimension).map_err(unknown)?;
            }
        }
        units = Units { hubble: own.hubble, ..Units::physical(scale) };
    }
    units.g = settings.g.map_or(units.g, Positive::get);
    let g = Positive::new(units.g).map_err(|cause| ("units", Error::input(format!("G is out of range: {cause}"))))?;
    let [length, mass, velocity] = units.names().map_or([None, None, None], |names| names.map(Some));
    *settings = UnitSettings { length, mass, velocity, g: Some(g) };
    Ok(units)
}

/// Gives the particles their softening, tells the user what is assumed, and returns the options for their forces.
pub(crate) fn apply_gravity(
    settings: &GravitySettings,
    snapshot: &mut Snapshot,
    observer: &dyn Observer,
) -> std::result::Result<Options, Complaint> {
    if snapshot.is_cosmological && !settings.isolated {
        let error = Error::input("the snapshot is of a periodic, expanding box, and Triskele's gravity is that of an isolated system")
            .fix("if the particles really are isolated, set isolated = true in [gravity], or pass --isolated to `nbody forces`");
        return Err(("initial.file", error));
    }
    for (kind, family) in snapshot.families.iter_mut().enumerate() {
        if let Some(length) = settings.softening.of_type(kind) {
            family.softening = vec![length; family.ids.len()];
        } else if family.softening.len() != family.ids.len() {
            let error = Error::input(format!("particles of type {kind} have no softening length"))
                .fix("set softening in [gravity], or pass --softening to `nbody forces`; 0 means none");
            return Err(("gravity.softening", error));
        }
    }
    let options = Options {
        method: settings.method,
        tolerance: settings.tolerance,
        law: settings.softening_law,
        g: Positive::of(snapshot.units.g),
        node_width: settings.node_width.0,
        order: settings.order.map(|order| order.0),
        opening_angle: settings.opening_angle,
    };
    options.check()?;

    observer.note(&format!("{} particles; units: {}", snapshot.len(), snapshot.units));
    if snapshot.units.written().1 != [1.0; 3] {
        observer.note("snapshots are written in kpc, 1e10 Msun and km/s");
    }
    if let Some(gas) = snapshot.families.first().filter(|gas| !gas.ids.is_empty()) {
        observer.note(&format!("the {} gas particles are treated as collisionless", gas.ids.len()));
    }
    Ok(options)
}
