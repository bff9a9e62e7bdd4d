//! SWIFT's dialect of GADGET HDF5. Its numbers have no factors of h, and its velocities are peculiar.

use std::path::Path;

use super::hdf5::{Attributes, File};
use super::read::Part;
use super::{Problem, Units};
use crate::cosmology::Cosmology;

const UNIT_NAMES: [&str; 3] = ["Unit length in cgs (U_L)", "Unit mass in cgs (U_M)", "Unit time in cgs (U_t)"];

/// Whether a file is a snapshot or initial conditions of SWIFT.
pub(super) fn recognise(file: &File) -> bool {
    let code = file.root_group().group("Header").and_then(|header| header.attr_string("Code"));
    code.is_ok_and(|code| code.contains("SWIFT")) || Attributes::of(file, &["Units"]).number(UNIT_NAMES[0]).is_some()
}

/// What the file says of all its particles.
pub(super) fn describe(file: &File) -> Result<Part, Problem> {
    let (header, model) = (Attributes::of(file, &["Header", "Units"]), Attributes::of(file, &["Cosmology"]));
    let [Some(length), Some(mass), Some(time)] = UNIT_NAMES.map(|name| header.positive(name)) else {
        return Err("it is a SWIFT file without its /Units".into());
    };
    let mut units = Units::physical([length, mass, length / time]);
    let constants = file.root_group().group("PhysicalConstants").and_then(|group| group.group("InternalUnits"));
    let g = constants.and_then(|group| group.attr("newton_G")?.read_numeric_as::<f64>());
    units.g = g.ok().and_then(|g| g.first().copied()).filter(|&g| g > 0.0).unwrap_or(units.g);

    let is_cosmological = model.number("Cosmological run").map(|flag| flag != 0.0);
    let h = model.positive("h").filter(|_| is_cosmological == Some(true));
    let units = h.map_or(units, |h| units.with_h_taken_out(h));
    let time = header.number(if h.is_some() { "Scale-factor" } else { "Time" }).unwrap_or(0.0);
    let mut part = Part::new("SWIFT", time, units, vec![]);
    (part.is_cosmological, part.provenance.lacks_h) = (is_cosmological, h.is_none());
    let periodic =
        file.root_group().group("Parameters").and_then(|group| group.attr_string("InitialConditions:periodic"));
    part.is_periodic = periodic.is_ok_and(|flag| flag.trim() == "1");
    let sides = header.numbers("BoxSize").unwrap_or_default();
    part.header.box_size = sides.first().copied().filter(|&side| side > 0.0);
    if (h.is_some() || part.is_periodic) && sides.iter().any(|&side| side != sides[0]) {
        return Err(format!("its periodic box has the sides {sides:?}, and is no cube").into());
    }
    if h.is_some() {
        let number = |name: &str| model.number(name).unwrap_or(0.0);
        let matter = model.number("Omega_m").unwrap_or(number("Omega_cdm") + number("Omega_b"));
        part.provenance.has_neutrinos = number("Omega_nu_0") > 0.0;
        if part.provenance.has_neutrinos {
            part.provenance.remarks.push("the massive neutrinos of the file's cosmology are left out".into());
        }
        part.provenance.gives_lambda = true;
        part.header.cosmology = Some(Cosmology {
            omega_matter: matter,
            omega_lambda: number("Omega_lambda"),
            omega_radiation: number("Omega_r"),
            w0: model.number("w_0").unwrap_or(-1.0),
            wa: number("w_a"),
            hubble_constant: model.positive("H0 [internal units]").unwrap_or(units.hubble_constant()),
        });
    }
    Ok(part)
}

/// The Plummer-equivalent comoving softening of a type, and its physical cap.
pub(super) fn softening(file: &File, kind: usize) -> [Option<f64>; 2] {
    let (scheme, what) =
        (Attributes::of(file, &["GravityScheme"]), if (1..=2).contains(&kind) { "DM" } else { "baryon" });
    let length = |which: &str| {
        scheme.positive(&format!("{which} {what} softening length (Plummer equivalent) [internal units]"))
    };
    // Without a cosmology only the physical length counts.
    let is_comoving = Attributes::of(file, &["Cosmology"]).positive("Cosmological run").is_some();
    [
        length(if is_comoving { "Comoving" } else { "Maximal physical" }),
        length("Maximal physical").filter(|_| kind != 2),
    ]
}

/// The bytes in the files that a virtual snapshot points to. One that is missing would read as zeros, so it is an error.
pub(super) fn size_of_pieces(path: &Path, file: &File) -> Result<u64, Problem> {
    let datasets = (0..8).filter_map(|kind| file.dataset(&format!("PartType{kind}/Coordinates")).ok());
    let mut size = path.metadata()?.len();
    for mapping in datasets.flat_map(|dataset| dataset.virtual_mappings().unwrap_or_default()) {
        let piece = path.with_file_name(&mapping.source_file_name);
        size += piece.metadata().map_err(|cause| format!("its particles are in {}: {cause}", piece.display()))?.len();
    }
    Ok(size)
}
