//! From `[sample]` to a sampler's options.

use job::number::Finite;
use job::{Result, RunFile};

use crate::hadrons::List;
use crate::sample::{Format, Options};
use crate::settings::{Afterburner, Inflow, SampleSettings};

const MOST_EVENTS: usize = 1 << 40;

/// The two ends of a range of rapidity or pseudorapidity.
pub(super) fn window(file: &RunFile, key: &str, ends: [Finite; 2]) -> Result<[f64; 2]> {
    let ends @ [low, high] = ends.map(Finite::get);
    if -12.0 <= low && low < high && high <= 12.0 {
        Ok(ends)
    } else {
        Err(file.error(key, "expected a lower and a higher end between -12 and 12"))
    }
}

/// Refuses to leave resonances as they are when they should decay.
pub(super) fn check_decays(file: &RunFile, key: &str, list: &List) -> Result<()> {
    if list.decays.iter().all(Vec::is_empty) && list.widths.iter().any(|&width| width > 0.01) {
        return Err(file
            .error(key, "the list has resonances but no decays")
            .fix("set `decay_modes` in [gas], or decays = false"));
    }
    Ok(())
}

/// Fills in the defaults, and returns the options and the format.
pub(super) fn prepare(
    file: &RunFile,
    settings: &mut SampleSettings,
    list: &List,
    boost_invariant: bool,
) -> Result<(Options, Format)> {
    let error = |key: &str, message: String| file.error(&format!("sample.{key}"), message);
    if let Some(afterburner) = settings.afterburner {
        // A cascade stops at a particle that it does not know. These codes are its own inventions.
        let (name, format, own_code, list_name) = match afterburner {
            Afterburner::Smash => ("SMASH", Format::Oscar2013, 9_902_114, "its particles.txt"),
            Afterburner::Urqmd => ("UrQMD", Format::Oscar1997a, 51_214, "pdg-urqmd_v3.3+.dat"),
        };
        if list.find(own_code).is_none() {
            return Err(error("afterburner", format!("{name} needs its own list of hadrons"))
                .fix(format!("set `hadrons` in [gas] to {list_name}")));
        }
        if *settings.format.get_or_insert(format) != format {
            return Err(error("format", format!("{name} does not read this format")).fix("leave `format` out"));
        }
        if *settings.decays.get_or_insert(false) {
            return Err(error("decays", format!("{name} does the decays itself")).fix("leave `decays` out"));
        }
    }
    if !(1..=MOST_EVENTS).contains(&settings.events.0) {
        return Err(error("events", format!("`events` must be from 1 to {MOST_EVENTS}")));
    }
    if let Some(one) = list.species.iter().find(|one| one.pdg.is_none()) {
        return Err(file.error("gas.species", format!("{} needs a `pdg` code to be written in events", one.name)));
    }
    let decays = *settings.decays.get_or_insert(true);
    if decays || settings.widths {
        check_decays(file, "sample", list)?;
    }
    if boost_invariant {
        let half = if settings.afterburner.is_some() { 3.0 } else { 0.5 };
        settings.rapidity.get_or_insert([-half, half].map(Finite::of));
    }
    let rapidities = settings.rapidity.map(|ends| window(file, "sample.rapidity", ends)).transpose()?;
    let options = Options {
        seed: settings.seed.0 as u64,
        surface: 0,
        rapidities,
        widths: settings.widths,
        decays,
        ignore_inflow: settings.inflow == Inflow::Ignore,
    };
    Ok((options, *settings.format.get_or_insert(Format::Oscar2013)))
}
