//! The `pdg-*.dat` hadron lists of MUSIC, iSS and iS3D.
//!
//! A particle's line has its code, name, mass, width, spin degeneracy, baryon number, strangeness, charm, bottom,
//! isospin degeneracy, charge and number of decays. Each decay has a line with the code, the number of daughters, the
//! branching ratio and five daughters, padded with zeros.

use std::collections::HashSet;
use std::path::Path;

use job::Result;

use super::{Entry, antiparticle, check_mass, is_title, lines, number};
use crate::gas::{Species, Statistics};

const PARTICLE_FIELDS: usize = 12;
const DECAY_FIELDS: usize = 8;

/// Codes below this are leptons and gauge bosons.
const FIRST_HADRON: i64 = 100;

const HIGHEST_CODE: f64 = 2e9;

fn are_whole(all: &[f64], most: f64) -> bool {
    all.iter().all(|x| x.fract() == 0.0 && x.abs() <= most)
}

/// The hadrons of a list. Antibaryons that it leaves out are added.
pub(super) fn parse(text: &str, path: &Path) -> Result<Vec<Entry>> {
    let mut lines = lines(text, path).skip_while(|(fields, _)| is_title(fields));
    let (mut entries, mut codes, mut named) = (vec![], HashSet::new(), vec![]);
    while let Some((fields, error)) = lines.next() {
        let (mut entry, decays) = particle(&fields).map_err(&error)?;
        let code = entry.species.pdg.unwrap_or_default();
        for found in 0..decays {
            let (fields, error) = lines
                .next()
                .ok_or_else(|| error(format!("the list ends after {found} of this particle's {decays} decays")))?;
            let numbers: Vec<f64> = fields.iter().map_while(|field| number(field).ok()).collect();
            if fields.len() != DECAY_FIELDS
                || numbers.len() != DECAY_FIELDS
                || numbers[0] != code as f64
                || numbers[2] < 0.0
                || !are_whole(&numbers[3..], HIGHEST_CODE)
            {
                let name = &entry.species.name;
                return Err(error(format!(
                    "expected decay {} of {decays} of {name}, as {DECAY_FIELDS} numbers",
                    found + 1
                )));
            }
            let daughters: Vec<i64> = numbers[3..].iter().map(|&code| code as i64).filter(|&code| code != 0).collect();
            named.push((daughters.clone(), error));
            entry.decays.push((numbers[2], daughters));
        }
        if !codes.insert(code) {
            return Err(error(format!("the code {code} is in the list twice")));
        }
        if code.abs() >= FIRST_HADRON {
            entries.push(entry);
        }
    }
    let is_added =
        |entry: &Entry| entry.species.charges[0] != 0 && entry.species.pdg.is_some_and(|code| !codes.contains(&-code));
    let added: Vec<i64> =
        entries.iter().filter(|entry| is_added(entry)).filter_map(|entry| entry.species.pdg).collect();
    let exists = |code: i64| codes.contains(&code) || added.contains(&-code);
    for (daughters, error) in named {
        if let Some(code) = daughters.iter().find(|&&code| code.abs() >= FIRST_HADRON && !exists(code)) {
            return Err(error(format!("the daughter {code} is not in the list")));
        }
    }
    let with_antibaryon = |entry: Entry| {
        let conjugate = |codes: &[i64]| codes.iter().map(|&code| if exists(-code) { -code } else { code }).collect();
        let antibaryon = is_added(&entry).then(|| Entry {
            species: antiparticle(&entry.species, format!("anti-{}", entry.species.name)),
            width: entry.width,
            decays: entry.decays.iter().map(|(branching, codes)| (*branching, conjugate(codes))).collect(),
        });
        std::iter::once(entry).chain(antibaryon)
    };
    Ok(entries.into_iter().flat_map(with_antibaryon).collect())
}

/// A particle, and its number of decays.
fn particle(fields: &[&str]) -> std::result::Result<(Entry, usize), String> {
    if fields.len() != PARTICLE_FIELDS {
        return Err(format!(
            "expected a particle's {PARTICLE_FIELDS} fields, from its code and name to its number of decays, but found {}",
            fields.len()
        ));
    }
    let mut numbers = [0.0; PARTICLE_FIELDS];
    for n in (0..PARTICLE_FIELDS).filter(|&n| n != 1) {
        numbers[n] = number(fields[n])?;
    }
    let ([code, _, mass, width, degeneracy, baryon, strange, charm, bottom, _, charge, decays], name) =
        (numbers, fields[1]);
    let are_sound = are_whole(&[code, degeneracy, decays], HIGHEST_CODE)
        && are_whole(&[baryon, strange, charm, bottom, charge], 20.0);
    if !are_sound || decays < 0.0 {
        return Err(
            "the code, the degeneracy, the quantum numbers and the number of decays must be whole numbers".into()
        );
    }
    check_mass(name, mass, width)?;
    let (code, is_baryon) = (code as i64, baryon != 0.0);
    let all: u8 = if is_baryon { 3.0 * baryon.abs() } else { 2.0 } as u8;
    // A meson's code shows flavours that cancel in its quantum numbers, as in the φ.
    let hidden =
        if is_baryon { 0 } else { [10, 100].into_iter().filter(|digit| code.abs() / digit % 10 >= 3).count() as u8 };
    let heavy = ((strange.abs() + charm.abs() + bottom.abs()) as u8).max(hidden);
    let statistics = if baryon % 2.0 == 0.0 { Statistics::Bose } else { Statistics::Fermi };
    let species = Species {
        pdg: Some(code),
        quarks: [all, heavy.min(all)],
        charges: [baryon, strange, charge].map(|q| q as i8),
        ..Species::new(name, mass, degeneracy, statistics)
    };
    species.flaw().map_or(Ok((Entry { species, width, decays: vec![] }, decays as usize)), Err)
}
