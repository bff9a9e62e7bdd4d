//! From settings to a cosmological box.

use std::f64::consts::PI;

use cluster::Cluster;
use job::number::{Count, NonNegative, Positive};
use job::{Error, Observer, Result, RunFile};

use super::{Lattice, Spectrum};
use crate::cosmology::Cosmology;
use crate::mesh::CELLS;
use crate::settings::{Model, Settings};
use crate::snapshot::{Column, Header, Ids, Portion, Provenance, Snapshot, Units};
use crate::system::interpret;

/// The linear spectrum today.
fn spectrum(
    file: &RunFile,
    settings: &mut Settings,
    cosmology: &Cosmology,
    observer: &dyn Observer,
) -> Result<Spectrum> {
    let (initial, given) = (&mut settings.initial, settings.cosmology.clone().unwrap_or_default());
    let (spectrum, has_amplitude) = match (&mut initial.spectrum, given.omega_baryon, given.h, given.n_s) {
        (Some(path), ..) => {
            *path = file.resolve(path);
            Spectrum::read(path, given.n_s.map(Positive::get))?
        }
        (None, Some(baryons), Some(h), Some(n_s)) if baryons.get() < cosmology.omega_matter => {
            (Spectrum::eisenstein_hu(cosmology.omega_matter, baryons.get(), h.get(), n_s.get()), false)
        }
        _ => {
            let message = "the built-in spectrum needs `h`, `n_s`, and an `omega_baryon` below `omega_matter`";
            return Err(file.error("cosmology", message).fix("add them, or name a table with `spectrum` in [initial]"));
        }
    };
    let [first, last] = spectrum.range();
    let factor = match initial.sigma8 {
        Some(_) if first > 1e-2 || last < 1.0 => {
            return Err(file.error(
                "initial.sigma8",
                format!("the table runs from k = {first:.3e} to {last:.3e}, too little for σ₈"),
            ));
        }
        Some(sigma8) => sigma8.get() / spectrum.sigma8(),
        None if has_amplitude => {
            let redshift = initial.spectrum_redshift.get_or_insert(NonNegative::of(0.0)).get();
            cosmology.growth(1.0).factors[0] / cosmology.growth(1.0 / (1.0 + redshift)).factors[0]
        }
        None => return Err(file.error("initial", "this spectrum has no amplitude").fix("set sigma8 in [initial]")),
    };
    let spectrum = spectrum.amplified(factor);
    observer.note(&format!("the linear spectrum has σ₈ = {:.4} today", spectrum.sigma8()));
    Ok(spectrum)
}

/// This rank's planes of the box that `[initial]` describes.
pub(super) fn generate(
    file: &RunFile,
    settings: &mut Settings,
    cluster: &Cluster,
    observer: &dyn Observer,
) -> Result<Portion<'static>> {
    let missing = |table: &str, key: &str| file.error(table, format!("a generated box needs `{key}` in [{table}]"));
    let Count(grid) = settings.initial.grid.ok_or_else(|| missing("initial", "grid"))?;
    let box_size = settings.initial.box_size.ok_or_else(|| missing("initial", "box_size"))?.get();
    let a = settings.time.start.ok_or_else(|| missing("time", "start"))?.get();
    settings
        .cosmology
        .as_ref()
        .and_then(|given| given.omega_matter)
        .ok_or_else(|| missing("cosmology", "omega_matter"))?;
    if grid % 2 == 1 || !CELLS.contains(&grid) {
        return Err(
            file.error("initial.grid", format!("`grid` must be even, and from {} to {}", CELLS.start(), CELLS.end()))
        );
    }
    if a <= 0.0 {
        return Err(file.error("time.start", "a scale factor is above 0").fix("for z = 49, write start = 0.02"));
    }
    let units = Units::physical(Units::BOX_SCALE);
    let cosmology = Some(Cosmology::flat(1.0, units.hubble_constant()));
    let mut header = Header { time: a, box_size: Some(box_size), cosmology, ..Header::isolated(units) };
    let locate = |(key, error): (&str, Error)| file.locate(key, error);
    interpret(&mut header, &Provenance::default(), &mut settings.units, &mut settings.cosmology).map_err(locate)?;
    let cosmology = header.cosmology.expect("the header was given one");

    let spectrum = spectrum(file, settings, &cosmology, observer)?;
    let per_mpc = Units::BOX_SCALE[0] / header.units.scale.unwrap_or(Units::BOX_SCALE)[0];
    let (needed, covered) =
        ([2.0, 3.0_f64.sqrt() * grid as f64].map(|n| n * PI / box_size * per_mpc), spectrum.range());
    if needed[0] < covered[0] || needed[1] > covered[1] {
        let [from, to, first, last] = [needed[0], needed[1], covered[0], covered[1]].map(|k| format!("{k:.3e}"));
        let message =
            format!("the box needs k from {from} to {to} h/Mpc, and the spectrum runs from {first} to {last}");
        return Err(file.error("initial.spectrum", message));
    }
    let initial = &mut settings.initial;
    let lattice = Lattice {
        grid,
        box_size,
        seed: initial.seed.get_or_insert(Count(1)).0 as u64,
        is_fixed: *initial.fixed.get_or_insert(false),
        is_paired: *initial.paired.get_or_insert(false),
        is_second_order: initial.model == Some(Model::SecondOrder),
    };
    let (positions, velocities) =
        lattice.displace_share(cluster, &cosmology, a, |k| spectrum.at(k * per_mpc) * per_mpc.powi(3));
    let density = cosmology.omega_matter * cosmology.critical_density(1.0, header.units.g);
    header.counts = vec![0, positions.len(), 0, 0, 0, 0];
    let first = (cluster.share(cluster.rank(), grid).start * grid * grid) as u64;
    let own = Snapshot {
        header,
        ids: Ids::From(first + 1),
        positions: positions.into(),
        velocities: velocities.into(),
        masses: Column::new(vec![density * (box_size / grid as f64).powi(3)]),
        softening: Column::new(vec![Column::UNKNOWN]),
    };
    Ok(Portion::new(cluster, own, Ids::From(first)))
}
