//! The particles that a run starts from.
//!
//! | Module | Holds |
//! |---|---|
//! | `spheres` | Plummer, Hernquist and King models, and shapes for tests |
//! | `components` | several spheres and files, placed on orbits |
//! | `spectrum` | the linear power spectrum |
//! | `lagrangian` | a lattice displaced to second order |
//! | `boxes` | from settings to such a lattice |

mod boxes;
mod components;
mod lagrangian;
mod spectrum;
mod spheres;

use cluster::Cluster;
use job::number::{Finite, Positive};
use job::{Error, Kind, Observer, Result, RunFile};
pub use lagrangian::Lattice;
pub use spectrum::Spectrum;
pub use spheres::{King, Shape, Sphere};

use crate::settings::{Initial, Model, Settings};
use crate::snapshot::{Assume, Portion, Provenance};
use crate::system::{check_density, interpret};

/// Refuses the keys of the table at `key` that are not among `allowed`.
fn check_keys(file: &RunFile, key: &str, table: &Initial, allowed: &[&str]) -> Result<()> {
    let given = toml::Table::try_from(table).map_err(Error::input)?;
    match given.keys().find(|name| !allowed.contains(&name.as_str())) {
        Some(name) => {
            let error = file.error(&format!("{key}.{name}"), format!("`{name}` has no meaning for these particles"));
            Err(error.fix(format!("remove it; they take {}", allowed.join(", "))))
        }
        None => Ok(()),
    }
}

/// Reads the file of the table at `key`, and makes its path absolute.
fn read(
    file: &RunFile,
    key: &str,
    table: &mut Initial,
    assume: Assume,
    cluster: &Cluster,
    observer: &dyn Observer,
) -> Result<(Portion<'static>, Provenance)> {
    let path = table.file.insert(file.resolve(table.file.as_deref().unwrap_or("".as_ref())));
    // An error inside a file has its own place.
    let locate = |error: Error| {
        if error.kind == Kind::Input && !path.exists() { file.locate(&format!("{key}.file"), error) } else { error }
    };
    let (portion, provenance) = Portion::open(cluster, path, assume).map_err(locate)?;
    provenance.remarks.iter().for_each(|remark| observer.note(remark));
    Ok((portion, provenance))
}

/// The particles of one file.
fn from_file(
    file: &RunFile,
    settings: &mut Settings,
    cluster: &Cluster,
    observer: &dyn Observer,
) -> Result<Portion<'static>> {
    let is_isolated = settings.gravity.isolated;
    let assume = Assume {
        is_cosmological: settings.cosmology.as_ref().map(|_| true).or(is_isolated.then_some(false)),
        time: settings.time.start.map(Finite::get),
        box_size: settings.initial.box_size.map(Positive::get),
    };
    let (mut portion, provenance) = read(file, "initial", &mut settings.initial, assume, cluster, observer)?;
    if is_isolated && provenance.says_cosmological {
        let error = file.error(
            "gravity.isolated",
            "the file is of a periodic, expanding box, and cannot run as an isolated system",
        );
        return Err(error.fix("remove `isolated`"));
    }
    if portion.own.header.cosmology.is_some() && settings.cosmology.is_none() && !provenance.gives_lambda {
        let error =
            file.error("initial.file", "the file is of a periodic, expanding box, and does not say how it expands");
        return Err(error.fix(format!(
            "add [cosmology] with omega_matter = {:.4} and omega_lambda; if the particles really are isolated, set isolated = true in [gravity]",
            portion.omega_of_particles().unwrap_or(0.0)
        )));
    }
    if provenance.has_neutrinos && settings.cosmology.as_ref().is_none_or(|given| given.omega_lambda.is_none()) {
        let error = file.error(
            "initial.file",
            "the file's cosmology has massive neutrinos, whose share would be taken for curvature",
        );
        return Err(error.fix("to run without them, set omega_lambda in [cosmology]"));
    }
    interpret(&mut portion.own.header, &provenance, &mut settings.units, &mut settings.cosmology)
        .map_err(|(key, error)| file.locate(key, error))?;
    check_density(&portion).map_err(|error| file.locate("cosmology.omega_matter", error))?;
    Ok(portion)
}

/// This rank's share of the particles of `[initial]`. The settings are filled in with what was assumed.
pub(crate) fn portion(
    file: &RunFile,
    settings: &mut Settings,
    cluster: &Cluster,
    observer: &dyn Observer,
) -> Result<Portion<'static>> {
    let initial = &mut settings.initial;
    if settings.gravity.isolated && (settings.cosmology.is_some() || initial.box_size.is_some()) {
        return Err(file.error("gravity.isolated", "a periodic box is not isolated").fix("remove `isolated`"));
    }
    if let Some(Model::SecondOrder | Model::Zeldovich) = initial.model {
        let allowed =
            ["model", "grid", "box_size", "seed", "spectrum", "spectrum_redshift", "sigma8", "fixed", "paired"];
        check_keys(file, "initial", initial, &allowed)?;
        return boxes::generate(file, settings, cluster, observer);
    }
    if initial.file.is_some() {
        check_keys(file, "initial", initial, &["file", "box_size"])?;
        return from_file(file, settings, cluster, observer);
    }
    if settings.cosmology.is_some() {
        return Err(file
            .error("cosmology", "spheres and components do not expand")
            .fix("use a file, or model = \"2lpt\""));
    }
    let parts = if initial.component.is_empty() {
        vec![("initial".into(), initial)]
    } else {
        check_keys(file, "initial", initial, &["component"])?;
        initial.component.iter_mut().enumerate().map(|(n, part)| (format!("initial.component.{n}"), part)).collect()
    };
    let mut portion = components::assemble(file, parts, &mut settings.units, cluster, observer)?;
    portion.own.header.time = settings.time.start.map_or(0.0, Finite::get);
    Ok(portion)
}
