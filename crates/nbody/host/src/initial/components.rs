//! Spheres and files, put together into one isolated system.

use std::array::from_fn;

use job::number::{Count, Finite, NonNegative, Positive};
use job::{Observer, Result, RunFile};

use super::{King, Sphere, check_keys, read};
use crate::gravity::Bodies;
use crate::settings::{Initial, Model, Orbit, UnitSettings};
use crate::snapshot::{Assume, Family, Header, Provenance, Snapshot, Units};
use crate::system::interpret;

const PLACEMENT: &[&str] = &["type", "tracer", "position", "velocity", "orbit"];

/// The mass of some particles, with their mean position and velocity.
fn centre(families: &[Family]) -> (f64, [[f64; 3]; 2]) {
    let masses = || families.iter().flat_map(|family| &family.masses);
    let mass: f64 = masses().sum();
    let mean = |vectors: fn(&Family) -> &Vec<[f64; 3]>| {
        from_fn(|k| {
            families.iter().flat_map(vectors).zip(masses()).map(|(x, m)| m * x[k]).sum::<f64>()
                / mass.max(f64::MIN_POSITIVE)
        })
    };
    (mass, [mean(|family| &family.positions), mean(|family| &family.velocities)])
}

fn shift(families: &mut [Family], [position, velocity]: [[f64; 3]; 2]) {
    for family in families {
        for (vectors, by) in [(&mut family.positions, position), (&mut family.velocities, velocity)] {
            vectors.iter_mut().for_each(|x| *x = from_fn(|k| x[k] + by[k]));
        }
    }
}

impl Orbit {
    /// The relative position and velocity for the total mass `gm`/G, if the orbit gets to the separation.
    fn start(self, gm: f64) -> Option<[[f64; 3]; 2]> {
        let (r, q, e) = (self.separation.get(), self.pericentre.get(), self.eccentricity.map_or(1.0, NonNegative::get));
        let energy = if e == 1.0 { 0.0 } else { 0.5 * gm * (e - 1.0) / q };
        let across = (gm * q * (1.0 + e)).sqrt() / r;
        let inwards2 = 2.0 * (energy + gm / r) - across * across;
        (inwards2.is_finite() && inwards2 >= -1e-12 * gm / r)
            .then(|| [[r, 0.0, 0.0], [-inwards2.max(0.0).sqrt(), across, 0.0]])
    }
}

/// The particles of a sphere.
fn draw(file: &RunFile, key: &str, part: &mut Initial, number: usize, g: f64) -> Result<Family> {
    let refuse = |name: &str, message: String| Err(file.error(&format!("{key}.{name}"), message));
    let sphere = match (part.model, part.depth.map(Positive::get)) {
        (Some(Model::Plummer), None) => Sphere::Plummer,
        (Some(Model::Hernquist), None) => Sphere::Hernquist,
        (Some(Model::King), Some(depth)) if (0.01..=King::DEEPEST).contains(&depth) => Sphere::King(King::new(depth)),
        (Some(Model::King), _) => {
            return refuse("depth", format!("King's model needs a `depth` W₀ from 0.01 to {}", King::DEEPEST));
        }
        (Some(Model::Plummer | Model::Hernquist), _) => {
            return refuse("depth", "only King's model has a `depth`".into());
        }
        _ => {
            let error = file.error(key, "this must name a file, or a sphere as its model");
            return Err(error.fix("write file = \"snapshot.hdf5\", or model = \"plummer\" and count = 100_000"));
        }
    };
    check_keys(file, key, part, &[&["model", "count", "seed", "mass", "radius", "depth"], PLACEMENT].concat())?;
    let Some(Count(count)) = part.count.filter(|count| (1..=Bodies::LIMIT).contains(&count.0)) else {
        return refuse("count", format!("a sphere needs a `count` from 1 to {}", Bodies::LIMIT));
    };
    let [mass, radius] = [&mut part.mass, &mut part.radius].map(|size| size.get_or_insert(Positive::of(1.0)).get());
    let (mut positions, mut velocities) = sphere.draw(count, part.seed.get_or_insert(Count(number + 1)).0 as u64);
    for (vectors, unit) in [(&mut positions, radius), (&mut velocities, (g * mass / radius).sqrt())] {
        vectors.iter_mut().for_each(|x| *x = x.map(|x| x * unit));
    }
    Ok(Family {
        ids: (1..=count as u64).collect(),
        positions,
        velocities,
        masses: vec![mass / count as f64; count],
        softening: vec![],
    })
}

/// The system of these components, each with its key in the run file.
pub(super) fn assemble(
    file: &RunFile,
    mut parts: Vec<(String, &mut Initial)>,
    units: &mut UnitSettings,
    observer: &dyn Observer,
) -> Result<Snapshot<'static>> {
    let mut files = vec![];
    for (key, part) in &mut parts {
        let has_file = part.file.is_some();
        let mut open = || -> Result<Snapshot> {
            check_keys(file, key, part, &[&["file"], PLACEMENT].concat())?;
            let (snapshot, _) = read(file, key, part, Assume::default(), observer)?;
            let periodic =
                || file.error(&format!("{key}.file"), "this file is of a periodic box, and components are isolated");
            if snapshot.header.box_size.is_some() { Err(periodic()) } else { Ok(snapshot) }
        };
        files.push(if has_file { Some(open()?) } else { None });
    }
    // A file with no units, like a model, takes those of the others.
    let mut physical =
        files.iter().flatten().map(|snapshot| snapshot.header.units).filter(|units| units.scale.is_some());
    let mut header = Header::isolated(physical.next().unwrap_or(Units::SCALE_FREE));
    let differs = |other: &Units| {
        (0..3).any(|k| other.scale.zip(header.units.scale).is_some_and(|(a, b)| (a[k] / b[k] - 1.0).abs() > 1e-3))
    };
    if let Some(other) = physical.find(differs) {
        let error =
            file.error("initial.component", format!("the files have different units: {}, and {other}", header.units));
        return Err(error.fix("`triskele nbody convert` writes any of them in GADGET's units"));
    }
    interpret(&mut header, &Provenance::default(), units, &mut None).map_err(|(key, error)| file.locate(key, error))?;

    let (mut all, g, is_alone) = (vec![Family::default(); 256], header.units.g, parts.len() == 1);
    for (number, ((key, part), snapshot)) in parts.into_iter().zip(files).enumerate() {
        let mut own = match snapshot {
            Some(snapshot) => (0..snapshot.header.counts.len()).map(|kind| snapshot.family(kind)).collect(),
            None => vec![Family::default(), draw(file, &key, part, number, g)?],
        };
        if part.tracer == Some(true) {
            own.iter_mut().for_each(|family| family.masses.fill(0.0));
        }
        match (part.orbit, [part.position, part.velocity]) {
            (None, by) => shift(&mut own, by.map(|vector| vector.map_or([0.0; 3], |vector| vector.map(Finite::get)))),
            (Some(orbit), [None, None]) if centre(&all).0 > 0.0 => {
                let ((host, host_centre), (mass, own_centre)) = (centre(&all), centre(&own));
                let unreachable = || file.error(&format!("{key}.orbit"), "this orbit never has that separation");
                let relative = orbit.start(g * (host + mass)).ok_or_else(unreachable)?;
                // The centre of mass stays where it was.
                let share = mass / (host + mass);
                shift(&mut all, relative.map(|x| x.map(|x| -share * x)));
                shift(
                    &mut own,
                    from_fn(|n| from_fn(|k| host_centre[n][k] - own_centre[n][k] + (1.0 - share) * relative[n][k])),
                );
            }
            _ => {
                let message =
                    "an orbit is about the mass of the components before it, and stands for `position` and `velocity`";
                return Err(file.error(&format!("{key}.orbit"), message));
            }
        }
        if part.kind.is_some_and(|kind| kind.0 > 5) {
            return Err(file.error(&format!("{key}.type"), "a type is from 0 to 5"));
        }
        for (kind, mut family) in own.into_iter().enumerate() {
            let before = all.iter().map(|family| family.ids.len() as u64).sum::<u64>();
            (before + 1..).zip(&mut family.ids).filter(|_| !is_alone).for_each(|(number, id)| *id = number);
            all[part.kind.map_or(kind, |kind| kind.0)].append(family);
        }
    }
    all.truncate(all.iter().rposition(|family| !family.ids.is_empty()).map_or(0, |last| last + 1));
    Ok(Snapshot::new(header, all))
}
