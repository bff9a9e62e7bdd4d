//! GADGET's HDF5 format.

use std::ops::Range;
use std::path::Path;

use super::feed::{Feed, Row};
use super::hdf5::{self, Attributes, File, Group, Rows};
use super::read::{Part, Turn};
use super::{Column, Conversion, Family, Header, Problem, Units, swift};

/// The version of what Triskele adds to the format.
const FORMAT: i32 = 1;

const UNIT_NAMES: [&str; 3] = ["UnitLength_in_cm", "UnitMass_in_g", "UnitVelocity_in_cm_per_s"];

/// Deflate shrinks nothing by much more than this, so a file cannot hold more particles per byte.
const MOST_PARTICLES_PER_BYTE: f64 = 100.0;

fn units(attributes: &Attributes) -> Units {
    let mut units =
        Units::physical([0, 1, 2].map(|k| attributes.positive(UNIT_NAMES[k]).unwrap_or(Units::GADGET_SCALE[k])));
    units.g = attributes.positive("GravityConstantInternal").unwrap_or(units.g);
    units.hubble = attributes.positive("HubbleParam").unwrap_or(1.0);
    units.scale = units.scale.filter(|_| attributes.positive("ScaleFree").is_none());
    // GADGET-4 may be told H₀ itself, and its units are then free of h.
    match attributes.positive("Hubble").map(|hubble| hubble / units.hubble_constant()) {
        Some(h) if units.scale.is_some() && units.hubble == 1.0 && (h - 1.0).abs() > 1e-3 => units.with_h_taken_out(h),
        _ => units,
    }
}

/// What the header of a GADGET file says. GADGET-4 keeps much of it in `/Parameters`.
fn describe(file: &File) -> Part {
    let attributes = Attributes::of(file, &["Header", "Parameters", "Units"]);
    let number = |name: &str| attributes.number(name).unwrap_or(0.0);
    let mut part = Part::new("GADGET HDF5", number("Time"), units(&attributes), vec![]);
    part = part.with_gadget_header(number("BoxSize"), number("Redshift"), number("Omega0"), number("OmegaLambda"));
    part.is_cosmological = attributes.number("ComovingIntegrationOn").map(|flag| flag != 0.0).or(part.is_cosmological);
    part.is_periodic = number("PeriodicBoundariesOn") != 0.0;
    if let Some(cosmology) = &mut part.header.cosmology {
        cosmology.hubble_constant = attributes.positive("Hubble").unwrap_or(cosmology.hubble_constant);
        (cosmology.omega_radiation, cosmology.wa) = (number("OmegaRadiation"), number("DarkEnergyWa"));
        cosmology.w0 = attributes.number("DarkEnergyW0").unwrap_or(-1.0);
    }
    part
}

/// The comoving softening of a type, and its physical cap.
fn softening(file: &File, kind: usize) -> [Option<f64>; 2] {
    let attributes = Attributes::of(file, &["Parameters"]);
    let class = attributes.number(&format!("SofteningClassOfPartType{kind}"));
    ["Comoving", "MaxPhys"].map(|which| attributes.number(&format!("Softening{which}Class{}", class?)))
}

pub(super) fn read(path: &Path, turn: Turn) -> Result<Part, Problem> {
    let file = hdf5::open(path)?;
    file.root_group().group("Header").map_err(|_| "it is an HDF5 file with no GADGET /Header")?;
    let (header, is_swift) = (Attributes::of(&file, &["Header"]), swift::recognise(&file));
    let mut part = if is_swift { swift::describe(&file)? } else { describe(&file) };
    let counts = header.numbers("NumPart_ThisFile").ok_or("its /Header has no NumPart_ThisFile")?;
    // A virtual file is only an index of the files that lie beside it.
    let (claimed, mut size) = (counts.iter().sum::<f64>(), path.metadata()?.len());
    let is_virtual = header.positive("Virtual").is_some();
    if is_virtual {
        size = swift::size_of_pieces(path, &file)?;
    }
    if claimed > MOST_PARTICLES_PER_BYTE * size as f64 || counts.len() > 256 || counts.iter().any(|&count| count < 0.0)
    {
        return Err(format!("its header claims {claimed:e} particles, which {size} bytes cannot hold").into());
    }
    let table = header.numbers("MassTable").unwrap_or_default();
    part.provenance.files = if is_virtual { 1 } else { header.positive("NumFilesPerSnapshot").unwrap_or(1.0) as usize };

    let mut caps = vec![f64::INFINITY; counts.len()];
    for (kind, count) in counts.iter().map(|&count| count as u64).enumerate() {
        let [length, cap] = if is_swift { swift::softening(&file, kind) } else { softening(&file, kind) };
        caps[kind] = cap.unwrap_or(f64::INFINITY);
        let own = turn.rows(part.provenance.files, count as usize);
        let name = |name: &str| format!("PartType{kind}/{name}");
        let first_of = |names: &[&str]| names.iter().map(|which| name(which)).find(|name| file.dataset(name).is_ok());
        let vectors =
            |which: &str| hdf5::read::<f64>(&file, &name(which), &[count, 3], own.clone()).map(bytemuck::cast_vec);
        let family = || -> Result<Family, Problem> {
            Ok(Family {
                positions: vectors("Coordinates")?,
                velocities: vectors(if first_of(&["Velocity"]).is_some() { "Velocity" } else { "Velocities" })?,
                ids: hdf5::read(&file, &name("ParticleIDs"), &[count], own.clone())?,
                masses: match table.get(kind) {
                    Some(&mass) if mass != 0.0 => vec![mass; own.len()],
                    _ => hdf5::read(
                        &file,
                        &first_of(&["DynamicalMasses", "Mass"]).unwrap_or(name("Masses")),
                        &[count],
                        own.clone(),
                    )?,
                },
                softening: match first_of(&["Softening", "Softenings"]) {
                    Some(name) => hdf5::read(&file, &name, &[count], own.clone())?,
                    None => length.map_or(vec![], |length| vec![length; own.len()]),
                },
            })
        };
        part.families.push(if count > 0 { family()? } else { Family::default() });
    }
    part.header.softening_caps = if caps.iter().any(|cap| cap.is_finite()) { caps } else { vec![] };
    let sum = |name: &str| header.numbers(name).map(|counts| counts.iter().sum::<f64>());
    part.total =
        sum("NumPart_Total").map(|low| (low + 2.0_f64.powi(32) * sum("NumPart_Total_HighWord").unwrap_or(0.0)) as u64);
    Ok(part)
}

/// Writes the time, the box, the cosmology and the units, and returns `/Header` and `/Parameters`.
pub(crate) fn write_parameters(file: &File, from: &Header, to: &Conversion) -> Result<[Group; 2], Problem> {
    let (header, parameters) = (file.create_group("Header")?, file.create_group("Parameters")?);
    let [length, mass, velocity] = to.factors;
    let box_size = ("BoxSize", from.box_size.unwrap_or(0.0) * length);
    hdf5::write_numbers(&header, &[("Time", to.time(from)), ("Redshift", 1.0 / from.scale_factor() - 1.0), box_size])?;
    hdf5::write_numbers(&header, &[("TriskeleFormat", FORMAT)])?;
    // yt takes any file with a `Code` for a snapshot.
    hdf5::write_text(&header, "Generator", &format!("Triskele {}", job::VERSION))?;

    // Readers of GADGET-2 look for these in the header.
    let (matter, lambda) = from.cosmology.map_or((0.0, 0.0), |model| (model.omega_matter, model.omega_lambda));
    for group in [&header, &parameters] {
        hdf5::write_numbers(group, &[("HubbleParam", from.units.hubble), ("Omega0", matter), ("OmegaLambda", lambda)])?;
    }
    hdf5::write_numbers(&parameters, &[0, 1, 2].map(|k| (UNIT_NAMES[k], to.scale[k])))?;
    let g = from.units.g * length * velocity * velocity / mass;
    hdf5::write_numbers(&parameters, &[("GravityConstantInternal", g), box_size])?;
    if let Some(model) = from.cosmology {
        let hubble = model.hubble_constant * (velocity / length);
        let others =
            [("OmegaRadiation", model.omega_radiation), ("DarkEnergyW0", model.w0), ("DarkEnergyWa", model.wa)];
        hdf5::write_numbers(&parameters, &[&[("Hubble", hubble)], &others[..]].concat())?;
    }
    let flags = [
        ("ComovingIntegrationOn", from.cosmology.is_some()),
        ("PeriodicBoundariesOn", from.box_size.is_some()),
        ("ScaleFree", from.units.scale.is_none()),
    ];
    hdf5::write_numbers(&parameters, &flags.map(|(name, flag)| (name, i32::from(flag))))?;
    Ok([header, parameters])
}

/// A dataset of numbers that are in the file's units. They have the dimensions lengthˡ massᵐ velocityᵛ, and become
/// physical when multiplied by aⁿ.
fn quantity(
    feed: &Feed,
    group: &Group,
    name: &str,
    [count, width]: [usize; 2],
    ([l, m, v], n): ([i32; 3], f64),
) -> Result<Rows, Problem> {
    let (rows, [length, mass, velocity]) = (Rows::create::<f64>(group, name, count, width)?, feed.to.scale);
    let labels = [
        ("a_scaling", if feed.from.cosmology.is_some() { n } else { 0.0 }),
        ("h_scaling", if feed.from.units.hubble == 1.0 { 0 } else { -l - m }.into()),
        ("length_scaling", l.into()),
        ("mass_scaling", m.into()),
        ("velocity_scaling", v.into()),
        ("to_cgs", length.powi(l) * mass.powi(m) * velocity.powi(v)),
    ];
    labels.iter().try_for_each(|(name, x)| rows.dataset.new_attr::<f64>().shape(()).create(name)?.write_numeric(x))?;
    Ok(rows)
}

/// Writes the particles of one type at these places.
fn write_type(feed: &Feed, file: &File, kind: usize, places: Range<usize>) -> Result<(), Problem> {
    let (Feed { from, to, .. }, group) = (feed, &file.create_group(&format!("PartType{kind}"))?);
    let create = |name: &str, width: usize, dimensions| quantity(feed, group, name, [places.len(), width], dimensions);
    let ids = Rows::create::<u64>(group, "ParticleIDs", places.len(), 1)?;
    let positions = create("Coordinates", 3, ([1, 0, 0], 1.0))?;
    let velocities = create("Velocities", 3, ([0, 0, 1], 0.5))?;
    let masses = create("Masses", 1, ([0, 1, 0], 0.0))?;
    let softening = feed.softening[kind].is_none().then(|| create("Softening", 1, ([1, 0, 0], 1.0))).transpose()?;
    let forces = match feed.export.forces {
        Some(all) => {
            Some((all, create("Acceleration", 3, ([-1, 0, 2], -2.0))?, create("Potential", 1, ([0, 0, 2], -1.0))?))
        }
        None => None,
    };
    let [length, mass, velocity] = to.factors;
    for (first, rows) in feed.pieces(places) {
        let numbers = |number: &dyn Fn(&Row) -> f64| rows.iter().map(number).collect::<Vec<_>>();
        let vectors = |vector: &dyn Fn(&Row) -> [f64; 3]| rows.iter().map(vector).collect::<Vec<_>>().into_flattened();
        ids.write(first, &rows.iter().map(|row| row.id).collect::<Vec<_>>())?;
        positions.write(first, &vectors(&|row| to.position(from, row.position)))?;
        velocities.write(first, &vectors(&|row| to.gadget_velocity(from, row.velocity)))?;
        masses.write(first, &numbers(&|row| row.mass * mass))?;
        softening.iter().try_for_each(|lengths| lengths.write(first, &numbers(&|row| row.softening * length)))?;
        if let Some((all, accelerations, potentials)) = &forces {
            let (forces, unit) = (all.pick(rows.iter().map(|row| row.index as usize))?, velocity * velocity);
            let components = forces.iter().flat_map(|force| force.acceleration);
            accelerations.write(first, &components.map(|a| a * (unit / length)).collect::<Vec<_>>())?;
            potentials.write(first, &forces.iter().map(|force| force.potential * unit).collect::<Vec<_>>())?;
        }
    }
    Ok(())
}

pub(super) fn write(feed: &Feed, number: usize, path: &Path) -> Result<(), Problem> {
    let (Feed { export, from, to, .. }, file) = (feed, hdf5::create(path)?);
    let ([header, parameters], shares) = (write_parameters(&file, from, to)?, export.shares(number));
    header.set_attr_array_numeric(
        "NumPart_ThisFile",
        &shares.iter().map(|share| share.len() as u64).collect::<Vec<_>>(),
    )?;
    header.set_attr_array_numeric(
        "NumPart_Total",
        &export.portion.counts().iter().map(|&count| count as u64).collect::<Vec<_>>(),
    )?;
    header.set_attr_array_numeric("NumPart_Total_HighWord", &vec![0_u32; shares.len()])?;
    header.set_attr_array_numeric("MassTable", &vec![0.0_f64; shares.len()])?;
    header.set_attr_numeric("NumFilesPerSnapshot", &(export.files as i32))?;

    for kind in export.portion.kinds() {
        let lengths = [("Comoving", feed.softening[kind]), ("MaxPhys", from.softening_caps.get(kind).copied())];
        parameters.set_attr_numeric(&format!("SofteningClassOfPartType{kind}"), &(kind as i32))?;
        for (which, value) in lengths {
            if let Some(value) = value.filter(|&value| value != Column::UNKNOWN && value.is_finite()) {
                parameters.set_attr_numeric(&format!("Softening{which}Class{kind}"), &(value * to.factors[0]))?;
            }
        }
        if !shares[kind].is_empty() {
            write_type(feed, &file, kind, shares[kind].clone())?;
        }
    }
    Ok(file.close()?)
}
