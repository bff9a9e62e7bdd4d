//! GADGET's HDF5 format. This is the only module that knows the HDF5 library.

use std::path::Path;

use rust_hdf5::{DatatypeMessage, H5File, H5Group, ReadNumeric};

use super::{Family, Part, Problem, Snapshot, Units};
use crate::gravity::Force;

/// The version of what Triskele adds to the format.
const FORMAT: i32 = 1;

const UNIT_NAMES: [&str; 3] = ["UnitLength_in_cm", "UnitMass_in_g", "UnitVelocity_in_cm_per_s"];

/// Deflate shrinks nothing by much more than this, so a file cannot hold more particles per byte.
const MOST_PARTICLES_PER_BYTE: f64 = 100.0;

/// Attributes, which GADGET-4 keeps in `/Parameters` and older codes in `/Header`.
struct Attributes(Vec<H5Group>);

impl Attributes {
    fn numbers(&self, name: &str) -> Option<Vec<f64>> {
        let attribute = self.0.iter().find_map(|group| group.attr(name).ok())?;
        let integers = || Some(attribute.read_numeric_as::<i64>().ok()?.into_iter().map(|n| n as f64).collect());
        attribute.read_numeric_as::<f64>().ok().or_else(integers)
    }

    fn number(&self, name: &str) -> Option<f64> {
        self.numbers(name)?.first().copied()
    }

    fn positive(&self, name: &str) -> Option<f64> {
        self.number(name).filter(|x| x.is_finite() && *x > 0.0)
    }

    fn units(&self) -> Units {
        let mut units =
            Units::physical([0, 1, 2].map(|k| self.positive(UNIT_NAMES[k]).unwrap_or(Units::GADGET_SCALE[k])));
        units.g = self.positive("GravityConstantInternal").unwrap_or(units.g);
        units.hubble = self.positive("HubbleParam").unwrap_or(1.0);
        units.scale = units.scale.filter(|_| self.positive("ScaleFree").is_none());
        units
    }

    fn softening(&self, kind: usize) -> Option<f64> {
        let class = self.number(&format!("SofteningClassOfPartType{kind}"))?;
        self.number(&format!("SofteningComovingClass{class}"))
    }
}

fn dataset<T: ReadNumeric>(file: &H5File, name: &str, shape: &[u64]) -> Result<Vec<T>, Problem> {
    let dataset = file.dataset(name).map_err(|_| format!("it has no dataset {name}"))?;
    match dataset.shape()? {
        found if found == shape => Ok(dataset.read_numeric_as().map_err(|cause| format!("{name}: {cause}"))?),
        found => Err(format!("{name} has the shape {found:?}, but the header promises {shape:?}").into()),
    }
}

pub(super) fn read(path: &Path) -> Result<Part, Problem> {
    // Cluster file systems often refuse locks.
    let file = H5File::options().no_locking().open(path)?;
    let root = file.root_group();
    let header = root.group("Header").map_err(|_| "it is an HDF5 file with no GADGET /Header")?;
    if header.attr_string("Code").is_ok_and(|code| code.contains("SWIFT")) {
        return Err("it is a SWIFT snapshot, whose units and softening are not GADGET's".into());
    }
    let attributes = Attributes([Ok(header), root.group("Parameters")].into_iter().flatten().collect());
    let counts = attributes.numbers("NumPart_ThisFile").ok_or("its /Header has no NumPart_ThisFile")?;
    let (claimed, size) = (counts.iter().sum::<f64>(), path.metadata()?.len());
    if claimed > MOST_PARTICLES_PER_BYTE * size as f64 {
        return Err(format!("its header claims {claimed:e} particles, which {size} bytes cannot hold").into());
    }
    let table = attributes.numbers("MassTable").unwrap_or_default();

    let family = |(kind, &count): (usize, &f64)| -> Result<Family, Problem> {
        let (count, name) = (count as u64, |name: &str| format!("PartType{kind}/{name}"));
        if count == 0 {
            return Ok(Family::default());
        }
        let vectors = |which: &str| dataset::<f64>(&file, &name(which), &[count, 3]).map(bytemuck::cast_vec);
        Ok(Family {
            positions: vectors("Coordinates")?,
            velocities: vectors("Velocities")?,
            ids: dataset(&file, &name("ParticleIDs"), &[count])?,
            masses: match table.get(kind) {
                Some(&mass) if mass != 0.0 => vec![mass; count as usize],
                _ => dataset(&file, &name("Masses"), &[count])?,
            },
            softening: match file.dataset(&name("Softening")) {
                Ok(_) => dataset(&file, &name("Softening"), &[count])?,
                Err(_) => attributes.softening(kind).map_or(vec![], |length| vec![length; count as usize]),
            },
        })
    };
    let families = counts.iter().enumerate().map(family).collect::<Result<_, _>>()?;
    let time = attributes.number("Time").unwrap_or(0.0);
    let is_cosmological = match attributes.number("ComovingIntegrationOn") {
        Some(flag) => flag != 0.0,
        None => {
            time > 0.0
                && attributes
                    .positive("BoxSize")
                    .and(attributes.positive("Omega0").or(attributes.positive("Redshift")))
                    .is_some()
        }
    };
    let files = attributes.number("NumFilesPerSnapshot").unwrap_or(1.0) as usize;
    Ok((Snapshot { time, units: attributes.units(), is_cosmological, families }, files))
}

/// Writes numbers with the dimensions lengthˡ massᵐ velocityᵛ, in the units of the file.
fn write_quantity(
    group: &H5Group,
    name: &str,
    shape: &[u64],
    values: &[f64],
    [l, m, v]: [i32; 3],
    units: Units,
) -> Result<(), Problem> {
    let product = |[length, mass, velocity]: [f64; 3]| length.powi(l) * mass.powi(m) * velocity.powi(v);
    let (scale, factors) = units.written();
    let dataset = group.new_dataset::<f64>().shape(shape).create(name)?;
    match product(factors) {
        1.0 => dataset.write_raw(values)?,
        factor => dataset.write_raw(&values.iter().map(|x| x * factor).collect::<Vec<_>>())?,
    }
    let h_scaling = if units.hubble == 1.0 { 0 } else { -l - m };
    let exponents = [
        ("a_scaling", 0),
        ("h_scaling", h_scaling),
        ("length_scaling", l),
        ("mass_scaling", m),
        ("velocity_scaling", v),
    ];
    for (name, value) in exponents.map(|(name, n)| (name, f64::from(n))).into_iter().chain([("to_cgs", product(scale))])
    {
        dataset.new_attr::<f64>().shape(()).create(name)?.write_numeric(&value)?;
    }
    Ok(())
}

/// yt cannot read strings of variable length.
fn write_text(group: &H5Group, name: &str, text: &str) -> Result<(), Problem> {
    let bytes = format!("{text}\0").into_bytes();
    Ok(group.set_attr_typed(name, DatatypeMessage::fixed_string(bytes.len() as u32), bytes)?)
}

pub(super) fn write(snapshot: &Snapshot, path: &Path, mut forces: Option<&[Force]>) -> Result<(), Problem> {
    let file = H5File::options().no_locking().create(path)?;
    let units = snapshot.units;
    let (scale, [length, mass, velocity]) = units.written();
    let mut counts: Vec<u64> = snapshot.families.iter().map(|family| family.ids.len() as u64).collect();
    counts.resize(counts.len().max(6), 0);

    let header = file.create_group("Header")?;
    header.set_attr_array_numeric("NumPart_ThisFile", &counts)?;
    header.set_attr_array_numeric("NumPart_Total", &counts)?;
    header.set_attr_array_numeric("NumPart_Total_HighWord", &vec![0_u32; counts.len()])?;
    header.set_attr_array_numeric("MassTable", &vec![0.0_f64; counts.len()])?;
    header.set_attr_numeric("NumFilesPerSnapshot", &1_i32)?;
    header.set_attr_numeric("Time", &(snapshot.time * (length / velocity)))?;
    header.set_attr_numeric("Redshift", &0.0_f64)?;
    header.set_attr_numeric("BoxSize", &0.0_f64)?;
    header.set_attr_numeric("TriskeleFormat", &FORMAT)?;
    write_text(&header, "Code", &format!("Triskele {}", job::VERSION))?;

    let parameters = file.create_group("Parameters")?;
    let g = units.g * length * velocity * velocity / mass;
    let numbers =
        [("GravityConstantInternal", g), ("HubbleParam", units.hubble), ("Omega0", 0.0), ("OmegaLambda", 0.0)];
    for (name, value) in UNIT_NAMES.into_iter().zip(scale).chain(numbers) {
        parameters.set_attr_numeric(name, &value)?;
    }
    parameters.set_attr_numeric("ComovingIntegrationOn", &0_i32)?;
    parameters.set_attr_numeric("ScaleFree", &i32::from(units.scale.is_none()))?;

    for (kind, family) in snapshot.families.iter().enumerate().filter(|(_, family)| !family.ids.is_empty()) {
        let (group, count) = (file.create_group(&format!("PartType{kind}"))?, counts[kind]);
        let scalars = |name: &str, values: &[f64], dimensions: [i32; 3]| {
            write_quantity(&group, name, &[count], values, dimensions, units)
        };
        let vectors = |name: &str, values: &[[f64; 3]], dimensions: [i32; 3]| {
            write_quantity(&group, name, &[count, 3], values.as_flattened(), dimensions, units)
        };
        group.new_dataset::<u64>().shape([count]).create("ParticleIDs")?.write_raw(&family.ids)?;
        vectors("Coordinates", &family.positions, [1, 0, 0])?;
        vectors("Velocities", &family.velocities, [0, 0, 1])?;
        scalars("Masses", &family.masses, [0, 1, 0])?;
        match family.softening[..] {
            [] => {}
            [first, ref others @ ..] if others.iter().all(|&other| other == first) => {
                parameters.set_attr_numeric(&format!("SofteningClassOfPartType{kind}"), &(kind as i32))?;
                parameters.set_attr_numeric(&format!("SofteningComovingClass{kind}"), &(first * length))?;
                parameters.set_attr_numeric(&format!("SofteningMaxPhysClass{kind}"), &(first * length))?;
            }
            _ => scalars("Softening", &family.softening, [1, 0, 0])?,
        }
        if let Some(own) = forces.as_mut().and_then(|rest| rest.split_off(..count as usize)) {
            vectors("Acceleration", &own.iter().map(|force| force.acceleration).collect::<Vec<_>>(), [-1, 0, 2])?;
            scalars("Potential", &own.iter().map(|force| force.potential).collect::<Vec<_>>(), [0, 0, 2])?;
        }
    }
    Ok(file.close()?)
}
