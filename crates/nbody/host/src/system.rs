//! From settings to a system that is ready for forces: units, cosmology and softening.

use job::number::{Finite, NonNegative, Positive};
use job::{Error, Observer};

use crate::cosmology::Cosmology;
use crate::gravity::{Method, Options};
use crate::settings::{CosmologySettings, GravitySettings, UnitSettings};
use crate::snapshot::{Column, Header, Portion, Provenance, Snapshot, Unit, Units};

/// An error, with the key of the run file that it is about.
pub(crate) type Complaint = (&'static str, Error);

/// How far the particles' masses may be from Ω_m.
const DENSITY_TOLERANCE: f64 = 0.01;

/// The units that `settings` make of a file's own. `hubble_constant` is the file's, if its box expands.
fn apply_units(settings: &UnitSettings, own: Units, hubble_constant: Option<f64>) -> Result<Units, Complaint> {
    let given =
        [("units.length", &settings.length), ("units.mass", &settings.mass), ("units.velocity", &settings.velocity)];
    let mut scale = own.scale.unwrap_or(Units::GADGET_SCALE);
    for (dimension, (key, unit)) in given.into_iter().enumerate() {
        if let Some(unit) = unit {
            let unknown = |fix: String| (key, Error::input(format!("unknown unit `{}`", unit.0)).fix(fix));
            // Without a cosmology h cancels, and is only a label.
            let lacks_h = hubble_constant.is_some() && dimension < 2 && !unit.is_per_h();
            scale[dimension] = unit.in_cgs(dimension).map_err(unknown)? * if lacks_h { own.hubble } else { 1.0 };
        }
    }
    let units = match given.map(|(_, unit)| unit.is_some()) {
        [false, false, false] => own,
        [true, false, false] if own.scale.is_none() && hubble_constant.is_some() => {
            Units { scale: Some(Units::scale_for(scale[0], own.g, hubble_constant)), ..own }
        }
        _ => Units { hubble: own.hubble, ..Units::physical(scale) },
    };
    let g = Positive::new(settings.g.map_or(units.g, Positive::get));
    Ok(Units { g: g.map_err(|cause| ("units", Error::input(format!("G is out of range: {cause}"))))?.get(), ..units })
}

/// The model that `settings` make of a file's own. They are filled in with the result.
fn apply_cosmology(settings: &mut CosmologySettings, own: Cosmology, gives_lambda: bool) -> Result<Cosmology, String> {
    let omega_matter = settings.omega_matter.get_or_insert(Positive::new(own.omega_matter)?).get();
    let omega_radiation = settings.omega_radiation.get_or_insert(NonNegative::new(own.omega_radiation)?).get();
    let lambda = if gives_lambda { own.omega_lambda } else { 1.0 - omega_matter - omega_radiation };
    Ok(Cosmology {
        omega_matter,
        omega_radiation,
        omega_lambda: settings.omega_lambda.get_or_insert(Finite::new(lambda)?).get(),
        w0: settings.w0.get_or_insert(Finite::new(own.w0)?).get(),
        wa: settings.wa.get_or_insert(Finite::new(own.wa)?).get(),
        hubble_constant: settings.hubble_constant.get_or_insert(Positive::new(own.hubble_constant)?).get(),
    })
}

/// Gives a header the units and the cosmology of the settings, and fills those in with what was assumed.
pub(crate) fn interpret(
    header: &mut Header,
    provenance: &Provenance,
    units: &mut UnitSettings,
    cosmology: &mut Option<CosmologySettings>,
) -> Result<(), Complaint> {
    let (mut own, before) = (header.units, header.units.hubble_constant());
    if let Some(h) = cosmology.as_ref().and_then(|given| given.h).map(Positive::get) {
        own = if provenance.lacks_h { own.with_h_taken_out(h) } else { Units { hubble: h, ..own } };
    }
    header.units = apply_units(units, own, header.cosmology.map(|model| model.hubble_constant))?;
    if let Some(model) = &mut header.cosmology {
        if (header.units.hubble_constant() / before - 1.0).abs() > 1e-12
            && (own.scale.is_some() || units.velocity.is_some() || units.mass.is_some())
        {
            model.hubble_constant = header.units.hubble_constant();
        }
        let unusable =
            |cause: String| ("cosmology", Error::input(format!("the file's cosmology is of no use: {cause}")));
        *model =
            apply_cosmology(cosmology.get_or_insert_default(), *model, provenance.gives_lambda).map_err(unusable)?;
    }
    let per_h =
        |(dimension, Unit(name))| Unit(if header.cosmology.is_some() && dimension < 2 { name + "/h" } else { name });
    let mut names = header.units.names().into_iter().flatten().enumerate().map(per_h);
    *units = UnitSettings {
        length: names.next(),
        mass: names.next(),
        velocity: names.next(),
        g: Some(Positive::of(header.units.g)),
    };
    Ok(())
}

/// Refuses an expanding box whose particles do not add up to its Ω_m.
pub(crate) fn check_density(portion: &Portion) -> job::Result<()> {
    let snapshot = &portion.own;
    match portion.omega_of_particles().zip(snapshot.header.cosmology) {
        Some((omega, model)) if (omega / model.omega_matter - 1.0).abs() > DENSITY_TOLERANCE => {
            let message =
                format!("the particles' masses amount to Ω_m = {:.4}, and not {}", omega as f32, model.omega_matter);
            Err(Error::input(message)
                .fix(format!("check omega_matter, the box and the units: {}", snapshot.header.units)))
        }
        _ => Ok(()),
    }
}

/// Gives the particles the softening of the settings.
fn apply_softening(settings: &GravitySettings, snapshot: &mut Snapshot) -> Result<(), Complaint> {
    let Snapshot { header, softening, .. } = snapshot;
    let types: Vec<_> = header.types().map(|(kind, range)| (kind, range, settings.softening.of_type(kind))).collect();
    for (kind, range, given) in &types {
        if given.is_none() && range.clone().any(|i| softening.at(i) == Column::UNKNOWN) {
            let error = Error::input(format!("particles of type {kind} have no softening length"));
            return Err((
                "gravity.softening",
                error.fix("set softening in [gravity], or pass --softening to `nbody forces`; 0 means none"),
            ));
        }
    }
    *softening = match types[..] {
        [(_, _, Some(length)), ..] if types.iter().all(|(_, _, other)| *other == Some(length)) => {
            Column::new(vec![length])
        }
        _ if types.iter().all(|(_, _, given)| given.is_none()) => std::mem::take(softening),
        _ => {
            let length = |i: usize, given: Option<f64>| given.unwrap_or_else(|| softening.at(i));
            Column::new(types.iter().flat_map(|(_, range, given)| range.clone().map(|i| length(i, *given))).collect())
        }
    };

    if settings.softening_cap.is_some() && header.cosmology.is_none() {
        return Err(("gravity.softening_cap", Error::input("only comoving softening has a physical cap")));
    }
    // The file's cap goes with the file's length.
    let cap = |kind: usize| {
        let own = header.softening_caps.get(kind).copied().filter(|_| settings.softening.of_type(kind).is_none());
        settings.softening_cap.as_ref().and_then(|caps| caps.of_type(kind)).or(own).unwrap_or(f64::INFINITY)
    };
    let caps: Vec<f64> = (0..header.counts.len()).map(cap).collect();
    header.softening_caps = if caps.iter().any(|cap| cap.is_finite()) { caps } else { vec![] };
    Ok(())
}

/// Gives the particles their softening, and returns the options for their forces.
pub(crate) fn apply_gravity(settings: &mut GravitySettings, snapshot: &mut Snapshot) -> Result<Options, Complaint> {
    apply_softening(settings, snapshot)?;
    options(settings, &snapshot.header)
}

/// The options for the forces among the particles of a header.
pub(crate) fn options(settings: &mut GravitySettings, header: &Header) -> Result<Options, Complaint> {
    let box_size = header.box_size.map(Positive::of);
    let options = Options {
        method: *settings.method.get_or_insert(Method::usual(box_size.is_some())),
        tolerance: settings.tolerance,
        law: settings.softening_law,
        g: Positive::of(header.units.g),
        box_size,
        mesh: settings.mesh.map(|cells| cells.0),
        node_width: settings.node_width.0,
        order: settings.order.map(|order| order.0),
        opening_angle: settings.opening_angle,
    };
    options.check().map(|()| options)
}

/// Tells the user what the particles are taken to be.
pub(crate) fn describe(portion: &Portion, observer: &dyn Observer) {
    let header = &portion.own.header;
    observer.note(&format!("{} particles; units: {}", portion.total(), header.units));
    if let Some(side) = header.box_size {
        let expansion = header.cosmology.map_or("that does not expand".into(), |model| {
            let [matter, lambda, hubble] =
                [model.omega_matter, model.omega_lambda, model.hubble_constant].map(|x| x as f32);
            format!("at a = {}, with Ω_m = {matter}, Ω_Λ = {lambda} and H₀ = {hubble}", header.time)
        });
        observer.note(&format!("a periodic box of side {side} {expansion}"));
    }
    if !portion.range(0).is_empty() {
        observer.note(&format!("the {} gas particles are treated as collisionless", portion.range(0).len()));
    }
}
