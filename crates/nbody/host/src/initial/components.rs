//! Spheres and files, put together into one isolated system.

use std::array::from_fn;

use cluster::Cluster;
use job::number::{Count, Finite, NonNegative, Positive};
use job::{Observer, Result, RunFile};

use super::{King, Sphere, check_keys, read};
use crate::gravity::Bodies;
use crate::ranks::Together;
use crate::settings::{Initial, Model, Orbit, UnitSettings};
use crate::snapshot::{Assume, Family, Header, Ids, Portion, Provenance, Snapshot, Units};
use crate::system::interpret;

const PLACEMENT: &[&str] = &["type", "tracer", "position", "velocity", "orbit"];

/// The mass of some particles of all ranks, with their mean position and velocity.
fn centre(cluster: &Cluster, families: &[Family]) -> (f64, [[f64; 3]; 2]) {
    let masses = || families.iter().flat_map(|family| &family.masses);
    let [mass] = cluster.sum([masses().sum()]);
    let mean = |vectors: fn(&Family) -> &Vec<[f64; 3]>| {
        let moments = from_fn(|k| families.iter().flat_map(vectors).zip(masses()).map(|(x, m)| m * x[k]).sum());
        cluster.sum(moments).map(|moment| moment / mass.max(f64::MIN_POSITIVE))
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

/// This rank's share of the particles of a sphere.
fn draw(file: &RunFile, key: &str, part: &mut Initial, number: usize, g: f64, cluster: &Cluster) -> Result<Family> {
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
    let most = Bodies::LIMIT * cluster.size();
    let Some(Count(count)) = part.count.filter(|count| (1..=most).contains(&count.0)) else {
        return refuse("count", format!("a sphere needs a `count` from 1 to {most}"));
    };
    let [mass, radius] = [&mut part.mass, &mut part.radius].map(|size| size.get_or_insert(Positive::of(1.0)).get());
    let (mut positions, mut velocities) =
        sphere.draw_share(cluster, count, part.seed.get_or_insert(Count(number + 1)).0 as u64);
    for (vectors, unit) in [(&mut positions, radius), (&mut velocities, (g * mass / radius).sqrt())] {
        vectors.iter_mut().for_each(|x| *x = x.map(|x| x * unit));
    }
    Ok(Family {
        ids: cluster.share(cluster.rank(), count).map(|n| n as u64 + 1).collect(),
        masses: vec![mass / count as f64; positions.len()],
        positions,
        velocities,
        softening: vec![],
    })
}

/// The system of these components, each with its key in the run file.
pub(super) fn assemble(
    file: &RunFile,
    mut parts: Vec<(String, &mut Initial)>,
    units: &mut UnitSettings,
    cluster: &Cluster,
    observer: &dyn Observer,
) -> Result<Portion<'static>> {
    let mut files = vec![];
    for (key, part) in &mut parts {
        let has_file = part.file.is_some();
        let mut open = || -> Result<Snapshot> {
            check_keys(file, key, part, &[&["file"], PLACEMENT].concat())?;
            let snapshot = read(file, key, part, Assume::default(), cluster, observer)?.0.own;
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
    // For each type: the particles of all ranks so far, and which of them are this one's.
    let (mut totals, mut runs) = (vec![0; all.len()], vec![vec![]; all.len()]);
    for (number, ((key, part), snapshot)) in parts.into_iter().zip(files).enumerate() {
        let mut own = match snapshot {
            Some(snapshot) => (0..snapshot.header.counts.len()).map(|kind| snapshot.family(kind)).collect(),
            None => vec![Family::default(), draw(file, &key, part, number, g, cluster)?],
        };
        if part.tracer == Some(true) {
            own.iter_mut().for_each(|family| family.masses.fill(0.0));
        }
        match (part.orbit, [part.position, part.velocity]) {
            (None, by) => shift(&mut own, by.map(|vector| vector.map_or([0.0; 3], |vector| vector.map(Finite::get)))),
            (Some(orbit), [None, None]) if centre(cluster, &all).0 > 0.0 => {
                let ((host, host_centre), (mass, own_centre)) = (centre(cluster, &all), centre(cluster, &own));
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
            let ((places, count), kind) = (cluster.in_a_row(family.ids.len()), part.kind.map_or(kind, |kind| kind.0));
            let first = (totals.iter().sum::<usize>() + places.start) as u64 + 1;
            (first..).zip(&mut family.ids).filter(|_| !is_alone).for_each(|(number, id)| *id = number);
            runs[kind].push(totals[kind] + places.start..totals[kind] + places.end);
            totals[kind] += count;
            all[kind].append(family);
        }
    }
    all.truncate(totals.iter().rposition(|&count| count > 0).map_or(0, |last| last + 1));
    let serials = runs.into_iter().enumerate().flat_map(|(kind, runs)| {
        let before: usize = totals[..kind].iter().sum();
        runs.into_iter().map(move |run| before + run.start..before + run.end)
    });
    Ok(Portion::new(cluster, Snapshot::new(header, all), Ids::of_runs(serials)))
}
