//! The `pdg-*.dat` hadron lists of MUSIC, iSS and iS3D.
//!
//! A particle's line has its code, name, mass, width, spin degeneracy, baryon number, strangeness, charm, bottom,
//! isospin degeneracy, charge and number of decays. A line of eight numbers follows for each decay.

use std::collections::HashSet;
use std::path::Path;

use job::{Error, Result};

use crate::gas::{Species, Statistics};

const PARTICLE_FIELDS: usize = 12;
const DECAY_FIELDS: usize = 8;

/// Codes below this are leptons and gauge bosons.
const FIRST_HADRON: i64 = 100;

/// No hadron is as heavy as this many GeV, and none is as light as this many MeV.
const HEAVIEST: f64 = 50.0;

/// The hadrons of a list, with quantum statistics. Antibaryons that it leaves out are added, and the photon is dropped.
pub fn read(path: &Path) -> Result<Vec<Species>> {
    parse(&job::read_text(path)?, path)
}

/// The same from the list's text. `path` names it in errors.
pub fn parse(text: &str, path: &Path) -> Result<Vec<Species>> {
    let mut lines = (1..).zip(text.lines()).filter_map(|(number, line)| {
        let content = line.split('#').next().unwrap_or("");
        let fields: Vec<&str> =
            content.split(|c: char| c.is_whitespace() || c == ',').filter(|field| !field.is_empty()).collect();
        let error = move |message: String| Error::input(message).at_line(path, number, line);
        (!fields.is_empty()).then_some((fields, error))
    });
    let (mut hadrons, mut codes) = (vec![], HashSet::new());
    while let Some((fields, error)) = lines.next() {
        let (species, is_baryon, decays) = particle(&fields).map_err(&error)?;
        let code = species.pdg.unwrap_or_default();
        for found in 0..decays {
            let (fields, error) = lines
                .next()
                .ok_or_else(|| error(format!("the list ends after {found} of this particle's {decays} decays")))?;
            if fields.len() != DECAY_FIELDS || !fields.iter().all(|field| number(field).is_ok()) {
                return Err(error(format!(
                    "expected decay {} of {decays} of {}, as {DECAY_FIELDS} numbers",
                    found + 1,
                    species.name
                )));
            }
        }
        if !codes.insert(code) {
            return Err(error(format!("the code {code} is in the list twice")));
        }
        if code.abs() >= FIRST_HADRON {
            hadrons.push((species, is_baryon));
        }
    }
    if hadrons.is_empty() {
        return Err(Error::reading(path, "it lists no hadrons"));
    }
    let with_antiparticle = |(species, is_baryon): (Species, bool)| {
        let pdg = species.pdg.map(|code| -code).filter(|code| is_baryon && !codes.contains(code));
        let antibaryon = pdg.map(|_| Species { name: format!("anti-{}", species.name), pdg, ..species.clone() });
        std::iter::once(species).chain(antibaryon)
    };
    Ok(hadrons.into_iter().flat_map(with_antiparticle).collect())
}

/// Fortran writes its exponents with a D.
fn number(field: &str) -> std::result::Result<f64, String> {
    field
        .replace(['D', 'd'], "e")
        .parse()
        .ok()
        .filter(|x: &f64| x.is_finite())
        .ok_or_else(|| format!("`{field}` is not a number"))
}

/// A species, whether it is a baryon, and its number of decays.
fn particle(fields: &[&str]) -> std::result::Result<(Species, bool, usize), String> {
    let [code, name, rest @ ..] = fields else { return Err(wrong_count(fields)) };
    let numbers: Vec<f64> = rest
        .iter()
        .map(|field| number(field))
        .collect::<std::result::Result<_, _>>()
        .map_err(|cause| if fields.len() == PARTICLE_FIELDS { cause } else { wrong_count(fields) })?;
    let &[mass, _width, degeneracy, baryon, strange, charm, bottom, _isospin, _charge, decays] = &numbers[..] else {
        return Err(wrong_count(fields));
    };
    let code = number(code)?;
    if [code, degeneracy, baryon, strange, charm, bottom, decays].iter().any(|x| x.fract() != 0.0 || x.abs() > 1e15)
        || decays < 0.0
    {
        return Err(
            "the code, the degeneracy, the quantum numbers and the number of decays must be whole numbers".into()
        );
    }
    if mass > HEAVIEST {
        return Err(format!("{name} has the mass {mass}: masses are in GeV, not MeV"));
    }
    let (code, is_baryon) = (code as i64, baryon != 0.0);
    let all: u8 = if is_baryon { 3.0 * baryon.abs() } else { 2.0 } as u8;
    // A meson's code shows flavours that cancel in its quantum numbers, as in the φ.
    let hidden =
        if is_baryon { 0 } else { [10, 100].into_iter().filter(|digit| code.abs() / digit % 10 >= 3).count() as u8 };
    let heavy = ((strange.abs() + charm.abs() + bottom.abs()) as u8).max(hidden);
    let statistics = if baryon % 2.0 == 0.0 { Statistics::Bose } else { Statistics::Fermi };
    let species =
        Species { pdg: Some(code), quarks: [all, heavy.min(all)], ..Species::new(name, mass, degeneracy, statistics) };
    species.flaw().map_or(Ok((species, is_baryon, decays as usize)), Err)
}

fn wrong_count(fields: &[&str]) -> String {
    format!(
        "expected a particle's {PARTICLE_FIELDS} fields, from its code and name to its number of decays, but found {}",
        fields.len()
    )
}
