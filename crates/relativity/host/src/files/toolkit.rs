//! ψ₄, tracks and horizons as the Einstein Toolkit's thorns write them, so that kuibit opens a run folder as it is.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use job::{Result, write_text};

use super::hdf5::{Node, Tree};
use super::joined;
use crate::measure::Horizon;
use crate::run::Sample;
use crate::vector::length;
use crate::waveform::labels;

/// The first columns of AHFinderDirect's diagnostics.
const DIAGNOSTICS: &str = "cctk_iteration,cctk_time,centroid_x,centroid_y,centroid_z,min radius,max radius,mean radius,\
    quadrupole_xx,quadrupole_xy,quadrupole_xz,quadrupole_yy,quadrupole_yz,quadrupole_zz,min x,max x,min y,max y,min z,max z,\
    xy-plane circumference,xz-plane circumference,yz-plane circumference,ratio of xz/xy-plane circumferences,\
    ratio of yz/xy-plane circumferences,area,m_irreducible,areal radius";

fn diagnostics(samples: &[Sample], number: usize) -> String {
    let mut text = format!("# apparent horizon {number}\n#\n");
    (1..).zip(DIAGNOSTICS.split(',')).for_each(|(column, name)| _ = writeln!(text, "# column {column:>2} = {name}"));
    for (sample, horizon) in samples.iter().filter_map(|sample| Some((sample, sample.horizon(number)?))) {
        let Horizon { area, centroid, radii, quadrupole, bounds, circumferences: around @ [xy, xz, yz], .. } = *horizon;
        let sizes = [xz / xy, yz / xy, area, horizon.irreducible_mass(), 2.0 * horizon.irreducible_mass()];
        let row = [&[sample.time][..], &centroid, &radii, &quadrupole, bounds.as_flattened(), &around, &sizes].concat();
        _ = writeln!(text, "{}\t{}", sample.step, joined(row, "\t"));
    }
    text
}

/// A group of Carpet's scalars, with `count` elements in each. `values(sample, n)` gives element `n` of every one.
fn scalars<const N: usize>(
    samples: &[Sample],
    names: [&str; N],
    count: usize,
    values: impl Fn(&Sample, usize) -> [f64; N],
) -> String {
    let columns = (13..).zip(names.iter().flat_map(|name| (0..count).map(move |n| format!("{name}[{n}]"))));
    let columns: String = columns.map(|(column, name)| format!(" {column}:{name}")).collect();
    let mut text = format!(
        "# column format: 1:it\t2:tl\t3:rl 4:c 5:ml\t6:ix 7:iy 8:iz\t9:time\t10:x 11:y 12:z\t13:data\n# data columns:{columns}\n"
    );
    for sample in samples {
        let elements: Vec<[f64; N]> = (0..count).map(|n| values(sample, n)).collect();
        let row = joined((0..N).flat_map(|k| elements.iter().map(move |element| element[k])), " ");
        _ = writeln!(text, "{}\t0\t0 0 0\t0 0 0\t{:?}\t0 0 0\t{row}", sample.step, sample.time);
    }
    text
}

/// Writes the files anew, from all that has been measured.
pub(crate) fn write(folder: &Path, samples: &[Sample], radii: &[f64]) -> Result<()> {
    let Some(first) = samples.first().filter(|sample| !sample.tracks.is_empty()) else { return Ok(()) };
    let tracks = scalars(samples, ["pt_loc_t", "pt_loc_x", "pt_loc_y", "pt_loc_z"], first.tracks.len(), |sample, n| {
        let [x, y, z] = sample.tracks[n].position;
        [sample.time, x, y, z]
    });
    write_text(&folder.join("puncturetracker-pt_loc..asc"), &tracks)?;

    let found: BTreeSet<usize> = samples.iter().flat_map(|sample| sample.horizons.iter().map(|(n, _)| *n)).collect();
    for &number in &found {
        write_text(&folder.join(format!("BH_diagnostics.ah{number}.gp")), &diagnostics(samples, number))?;
    }
    if let Some(&count) = found.last() {
        let names = [
            "qlm_area",
            "qlm_irreducible_mass",
            "qlm_mass",
            "qlm_spin",
            "qlm_coordspinx",
            "qlm_coordspiny",
            "qlm_coordspinz",
        ];
        // The thorn writes zeros for a horizon that is not there.
        let measures = scalars(samples, names, count, |sample, n| {
            sample.horizon(n + 1).map_or([0.0; 7], |horizon @ &Horizon { area, spin: [x, y, z], .. }| {
                [area, horizon.irreducible_mass(), horizon.mass(), length(horizon.spin), x, y, z]
            })
        });
        write_text(&folder.join("quasilocalmeasures-qlm_scalars..asc"), &measures)?;
    }

    let mut multipoles = Tree::default();
    for (sphere, radius) in radii.iter().enumerate() {
        for (mode, (l, m)) in labels(first.spheres[sphere].psi4.len()).enumerate() {
            let rows = samples.iter().map(|sample| (sample.time, sample.spheres[sphere].psi4[mode]));
            multipoles.add(format!("l{l}_m{m}_r{radius:.2}"), Node::rows(rows));
        }
    }
    if radii.is_empty() { Ok(()) } else { multipoles.write(&folder.join("mp_psi4.h5")) }
}
