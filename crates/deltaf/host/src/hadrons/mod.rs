//! Lists of hadrons with their decays.
//!
//! | Module | Holds |
//! |---|---|
//! | `pdg` | the `pdg-*.dat` lists of MUSIC, iSS and iS3D |
//! | `multiplets` | lists by isospin multiplet: SMASH's, and the built-in one |
//! | `decay` | the kinematics of decays |

mod decay;
mod multiplets;
mod pdg;

use std::collections::{BTreeMap, HashMap};
use std::f64::consts::PI;
use std::path::Path;

pub use decay::Particle;
use decay::breakup_momentum;
pub(crate) use decay::excess_momentum;
use job::{Error, Result};

use crate::HBAR_C;
use crate::gas::{Resonance, Species};

/// The code of the photon, which decays make and which is no part of the gas.
pub const PHOTON: i64 = 22;

/// No hadron is as heavy as this many GeV, and none is as light as this many MeV.
const HEAVIEST: f64 = 50.0;

/// A resonance that is narrower than this many GeV always has its listed mass.
const SHARP: f64 = 1e-3;

/// A resonance's mass stays within this many widths of the listed one.
const REACH: f64 = 2.0;

/// One way to decay.
#[derive(Clone, Debug, PartialEq)]
pub struct Decay {
    /// Its share. Those of a hadron add up to 1.
    pub branching: f64,
    /// The numbers of the daughters in the list. A photon has the number after the last hadron's.
    pub daughters: Vec<usize>,
}

/// A hadron as a file lists it, with the codes of its daughters.
#[derive(Clone)]
struct Entry {
    species: Species,
    width: f64,
    decays: Vec<(f64, Vec<i64>)>,
}

/// Hadrons with their widths and decays.
#[derive(Clone, Debug, PartialEq)]
pub struct List {
    /// The hadrons, with quantum statistics.
    pub species: Vec<Species>,
    /// Their widths in GeV.
    pub widths: Vec<f64>,
    /// Their decays. A stable hadron has none.
    pub decays: Vec<Vec<Decay>>,
    /// The least mass with which each can exist, and then the photon's.
    lightest: Vec<f64>,
}

/// The lines of a list that are not empty, as words, each with a way to blame it.
fn lines<'a>(text: &'a str, path: &'a Path) -> impl Iterator<Item = (Vec<&'a str>, impl Fn(String) -> Error)> {
    (1..).zip(job::table::lines(text)).filter_map(move |(number, line)| {
        let content = line.split('#').next().unwrap_or("");
        let mark = if content.contains(';') { ';' } else { ',' };
        let words = content.split(|c: char| c.is_whitespace() || c == mark).map(|word| word.trim_matches('"'));
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        (!words.is_empty()).then_some((words, move |message: String| Error::input(message).at_line(path, number, line)))
    })
}

/// Whether a line above the first entry is a title or a row of column names.
fn is_title(words: &[&str]) -> bool {
    2 * words.iter().filter(|word| number(word).is_ok()).count() < words.len().min(5)
}

fn number(word: &str) -> std::result::Result<f64, String> {
    job::table::number(word).filter(|x| x.is_finite()).ok_or_else(|| format!("`{word}` is not a number"))
}

fn check_mass(name: &str, mass: f64, width: f64) -> std::result::Result<(), String> {
    if mass > HEAVIEST || width > HEAVIEST / 10.0 {
        return Err(format!("{name} has the mass {mass} and the width {width}: masses are in GeV, not MeV"));
    }
    if mass >= 0.0 && width >= 0.0 { Ok(()) } else { Err(format!("{name} has a negative mass or width")) }
}

fn antiparticle(species: &Species, name: String) -> Species {
    Species { name, pdg: species.pdg.map(|code| -code), charges: species.charges.map(|q| -q), ..species.clone() }
}

impl List {
    /// The light and strange hadrons up to about 2 GeV, from figures of the Particle Data Group.
    pub fn built_in() -> Self {
        let (particles, decays) = (include_str!("particles.txt"), include_str!("decays.txt"));
        Self::new(
            multiplets::parse((particles, "particles.txt".as_ref()), Some((decays, "decays.txt".as_ref())))
                .expect("tested"),
        )
    }

    /// Reads a `pdg-*.dat` list, or SMASH's `particles.txt` with its `decaymodes.txt`.
    pub fn read(path: &Path, decay_modes: Option<&Path>) -> Result<Self> {
        let modes = decay_modes.map(job::read_text).transpose()?;
        Self::parse((&job::read_text(path)?, path), modes.as_deref().zip(decay_modes))
    }

    /// The same from the files' texts. Each comes with a path that names it in errors.
    pub fn parse(list @ (text, path): (&str, &Path), decay_modes: Option<(&str, &Path)>) -> Result<Self> {
        let starts_with_code =
            lines(text, path).find(|(words, _)| !is_title(words)).is_some_and(|(words, _)| number(words[0]).is_ok());
        let entries = match decay_modes {
            Some((_, modes)) if starts_with_code => {
                return Err(Error::input(format!(
                    "{} has its own decays, and does not go with {}",
                    path.display(),
                    modes.display()
                )));
            }
            None if starts_with_code => pdg::parse(text, path)?,
            _ => multiplets::parse(list, decay_modes)?,
        };
        if entries.is_empty() { Err(Error::reading(path, "it lists no hadrons")) } else { Ok(Self::new(entries)) }
    }

    /// Species that do not decay.
    pub fn stable(species: Vec<Species>) -> Self {
        Self::new(species.into_iter().map(|species| Entry { species, width: 0.0, decays: vec![] }).collect())
    }

    /// Keeps the decays into hadrons of the list and photons that conserve the three charges. Others are weak or rare.
    fn new(entries: Vec<Entry>) -> Self {
        let codes = entries.iter().map(|entry| entry.species.pdg.unwrap_or(0)).chain([PHOTON]);
        let numbers: HashMap<i64, usize> = codes.zip(0..).collect();
        let charges = |n: usize| entries.get(n).map_or([0; 3], |entry| entry.species.charges.map(i32::from));
        let decays = |parent: usize| {
            let mut merged = BTreeMap::<Vec<usize>, f64>::new();
            for (branching, codes) in &entries[parent].decays {
                let mut daughters: Vec<usize> = codes.iter().filter_map(|code| numbers.get(code).copied()).collect();
                let total = [0, 1, 2].map(|k| daughters.iter().map(|&n| charges(n)[k]).sum::<i32>());
                let is_decay = daughters.len() == codes.len() && codes.len() > 1 && !daughters.contains(&parent);
                if is_decay && total == charges(parent) && *branching > 0.0 {
                    daughters.sort_unstable();
                    *merged.entry(daughters).or_default() += branching;
                }
            }
            let sum: f64 = merged.values().sum();
            merged.into_iter().map(|(daughters, branching)| Decay { branching: branching / sum, daughters }).collect()
        };
        let decays: Vec<Vec<Decay>> = (0..entries.len()).map(decays).collect();
        let mut lightest: Vec<f64> = entries.iter().map(|entry| entry.species.mass).chain([0.0]).collect();
        // A threshold depends on those of the daughters, and no cascade is longer than this.
        for _ in 0..8 {
            for (n, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.width > SHARP) {
                let thresholds =
                    decays[n].iter().map(|decay| decay.daughters.iter().map(|&n| lightest[n]).sum::<f64>());
                lightest[n] = thresholds
                    .map(|threshold| threshold + 1e-6)
                    .fold(lightest[n], f64::min)
                    .max(entry.species.mass - REACH * entry.width);
            }
        }
        let (species, widths) = entries.into_iter().map(|entry| (entry.species, entry.width)).unzip();
        Self { species, widths, decays, lightest }
    }

    /// The number of the hadron with this code.
    pub fn find(&self, pdg: i64) -> Option<usize> {
        self.species.iter().position(|species| species.pdg == Some(pdg))
    }

    /// The masses that a hadron, or the photon, can have. They differ only for a resonance that decays.
    pub fn mass_range(&self, n: usize) -> [f64; 2] {
        let mass = self.species.get(n).map_or(0.0, |species| species.mass);
        let is_broad = self.decays.get(n).is_some_and(|decays| !decays.is_empty()) && self.widths[n] > SHARP;
        if is_broad { [self.lightest[n], mass + REACH * self.widths[n]] } else { [mass; 2] }
    }

    /// For each pair of hadrons, the peaks of their elastic cross section from the resonances that decay to them. Those
    /// within half a width of the threshold are left out, since a fixed width does not describe them.
    pub fn resonances(&self) -> BTreeMap<[usize; 2], Vec<Resonance>> {
        const MB_PER_FM2: f64 = 10.0;
        let mut peaks = BTreeMap::<_, Vec<_>>::new();
        for ((parent, &width), decays) in self.species.iter().zip(&self.widths).zip(&self.decays) {
            for Decay { branching, daughters } in decays {
                let &[i, j] = &daughters[..] else { continue };
                let (Some(one), Some(two)) = (self.species.get(i), self.species.get(j)) else { continue };
                if width > SHARP && parent.mass > one.mass + two.mass + 0.5 * width {
                    let states = parent.degeneracy / (one.degeneracy * two.degeneracy) * if i == j { 2.0 } else { 1.0 };
                    let wavelength = HBAR_C / breakup_momentum(parent.mass, one.mass, two.mass);
                    let peak = 4.0 * PI * states * (wavelength * branching).powi(2) * MB_PER_FM2;
                    peaks.entry([i, j]).or_default().push(Resonance { mass: parent.mass, width, peak });
                }
            }
        }
        peaks
    }
}
