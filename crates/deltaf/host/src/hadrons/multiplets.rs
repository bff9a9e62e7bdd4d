//! Lists by isospin multiplet, in the format of SMASH's `particles.txt` and `decaymodes.txt`.
//!
//! A multiplet's line has its name, mass, width, an optional parity, and the codes of its members, from which spin and
//! charges follow. A member that has a mass of its own is written `code:mass`. Antiparticles are implied.
//!
//! The decays of a multiplet follow a line with its name. Each has its branching ratio, its angular momentum and its
//! daughters. A daughter is a multiplet, or one member if a charge is raised after the name; a bar makes it the
//! antiparticle. Two multiplets share a decay by Clebsch-Gordan coefficients, and other daughters evenly.

use std::path::Path;

use job::Result;

use super::{Entry, PHOTON, antiparticle, check_mass, is_title, lines, number};
use crate::gas::{Species, Statistics};

/// Narrower hadrons are stable, as in SMASH.
const STABLE: f64 = 1e-5;

const BAR: char = '\u{305}';

const RAISED: [(&str, i8); 5] = [("⁺⁺", 2), ("⁻⁻", -2), ("⁺", 1), ("⁻", -1), ("⁰", 0)];

struct Multiplet {
    name: String,
    width: f64,
    /// With the antiparticles, if they are in the same multiplet. Leptons, nuclei and heavy flavours are left out.
    members: Vec<Species>,
    is_own_conjugate: bool,
    /// For each member.
    decays: Vec<Vec<(f64, Vec<i64>)>>,
}

/// A name without its charge, and the charge.
fn split_charge(name: &str) -> (&str, Option<i8>) {
    RAISED.iter().find_map(|&(mark, charge)| Some((name.strip_suffix(mark)?, Some(charge)))).unwrap_or((name, None))
}

fn named(base: &str, charge: i8, shows_charge: bool) -> String {
    let mark = RAISED.iter().find(|mark| mark.1 == charge && (shows_charge || charge != 0));
    format!("{base}{}", mark.map_or("", |mark| mark.0))
}

/// The photon, or a hadron of u, d and s quarks.
fn from_code(code: i64, mass: f64) -> Option<Species> {
    if code == PHOTON {
        return Some(Species { pdg: Some(code), ..Species::new("", 0.0, 2.0, Statistics::Bose) });
    }
    let digit = |place: u32| code / 10_i64.pow(place) % 10;
    if !(100..1_000_000_000).contains(&code)
        || digit(3) > 3
        || ![1, 2].iter().all(|&place| (1..=3).contains(&digit(place)))
    {
        return None;
    }
    // A meson with a positive code has its heavier flavour as a quark if that is u, and else as an antiquark.
    let sign = if digit(2) == 2 { 1 } else { -1 };
    let quarks = if digit(3) > 0 {
        vec![(digit(3), 1), (digit(2), 1), (digit(1), 1)]
    } else {
        vec![(digit(2), sign), (digit(1), -sign)]
    };
    let sum = |each: [i8; 3]| quarks.iter().map(|&(flavour, sign)| sign * each[flavour as usize - 1]).sum::<i8>();
    let statistics = if digit(3) > 0 { Statistics::Fermi } else { Statistics::Bose };
    Some(Species {
        pdg: Some(code),
        quarks: [quarks.len() as u8, quarks.iter().filter(|quark| quark.0 == 3).count() as u8],
        charges: [sum([1; 3]) / 3, sum([0, 0, -1]), sum([-1, 2, -1]) / 3],
        // An eighth digit carries on the spin where the last is not enough.
        ..Species::new("", mass, (digit(0) + digit(7)) as f64, statistics)
    })
}

fn multiplet(words: &[&str]) -> std::result::Result<Multiplet, String> {
    let (&[name, mass, width, "+" | "-" | "−", ref codes @ ..] | &[name, mass, width, ref codes @ ..]) = words else {
        return Err("expected a name, a mass, a width, a parity and particle codes".into());
    };
    let (name, mass, width) = (split_charge(name).0, number(mass)?, number(width)?);
    if codes.is_empty() {
        return Err(format!("{name} has no particle code"));
    }
    let mut members = vec![];
    for word in codes {
        let (code, mass) =
            word.split_once(':').map_or(Ok((*word, mass)), |(code, own)| number(own).map(|own| (code, own)))?;
        check_mass(name, mass, width)?;
        members.extend(from_code(code.parse().map_err(|_| format!("`{word}` is not a particle code"))?, mass));
    }
    members.retain(|member| member.degeneracy > 0.0);
    let is_own_conjugate = members.iter().all(|member| member.charges[..2] == [0, 0]);
    let charged = members.iter().filter(|member| is_own_conjugate && member.charges[2] != 0);
    members.extend(charged.map(|member| antiparticle(member, String::new())).collect::<Vec<_>>());
    let count = members.len();
    if (1..count).any(|n| members[..n].iter().any(|other| other.charges[2] == members[n].charges[2])) {
        return Err(format!("two members of {name} have the same charge; give each multiplet its own line"));
    }
    members.iter_mut().for_each(|member| member.name = named(name, member.charges[2], count > 1));
    Ok(Multiplet { name: name.into(), width, decays: vec![vec![]; count], members, is_own_conjugate })
}

impl Multiplet {
    fn antiparticles(&self) -> Vec<Species> {
        let mut letters = self.name.chars();
        let name = format!("{}{BAR}{}", letters.next().unwrap_or(' '), letters.as_str());
        self.members
            .iter()
            .map(|member| antiparticle(member, named(&name, -member.charges[2], self.members.len() > 1)))
            .collect()
    }
}

/// The square of ⟨j₁ m₁ j₂ m₂ | j m₁ + m₂⟩, by Racah's formula. All arguments are doubled.
fn clebsch_gordan_squared([j1, j2, j]: [i32; 3], [m1, m2]: [i32; 2]) -> f64 {
    let factorials = |doubled: &[i32]| -> Option<f64> {
        doubled.iter().map(|&n| (n >= 0 && n % 2 == 0).then(|| (1..=n / 2).map(f64::from).product::<f64>())).product()
    };
    let m = m1 + m2;
    let term = |k: i32| {
        let denominator =
            factorials(&[k, j1 + j2 - j - k, j1 - m1 - k, j2 + m2 - k, j - j2 + m1 + k, j - j1 - m2 + k])?;
        Some(f64::from(1 - k % 4) / denominator)
    };
    let sum: f64 = (0..=j1 + j2).step_by(2).filter_map(term).sum();
    let above = factorials(&[j + j1 - j2, j - j1 + j2, j1 + j2 - j, j + m, j - m, j1 - m1, j1 + m1, j2 - m2, j2 + m2]);
    above.zip(factorials(&[j1 + j2 + j + 2])).map_or(0.0, |(above, below)| f64::from(j + 1) * above / below * sum * sum)
}

/// The ways in which `parent`, one of `siblings`, can turn into one state of each daughter, each with its share.
fn charge_states(parent: &Species, siblings: usize, daughters: &[(Vec<Species>, bool)]) -> Vec<(f64, Vec<i64>)> {
    let mut combinations: Vec<Vec<&Species>> = vec![vec![]];
    for (states, _) in daughters {
        combinations = combinations
            .iter()
            .flat_map(|first| states.iter().map(move |state| [&first[..], &[state]].concat()))
            .collect();
    }
    combinations
        .retain(|states| [0, 1, 2].map(|k| states.iter().map(|state| state.charges[k]).sum::<i8>()) == parent.charges);
    let third = |state: &Species| i32::from(2 * state.charges[2] - state.charges[0] - state.charges[1]);
    let coupling = |states: &Vec<&Species>| match daughters {
        [(one, true), (two, true)] => clebsch_gordan_squared(
            [one.len(), two.len(), siblings].map(|count| count as i32 - 1),
            [third(states[0]), third(states[1])],
        ),
        _ => 1.0,
    };
    let mut shares: Vec<f64> = combinations.iter().map(coupling).collect();
    if shares.iter().all(|&share| share < 1e-12) {
        // The decay breaks isospin, as one with a photon does.
        shares.fill(1.0);
    }
    let sum: f64 = shares.iter().sum();
    let codes = |states: &Vec<&Species>| states.iter().filter_map(|state| state.pdg).collect();
    shares
        .iter()
        .zip(&combinations)
        .filter(|(share, _)| **share > 1e-12)
        .map(|(share, states)| (share / sum, codes(states)))
        .collect()
}

fn add_decays(multiplets: &mut [Multiplet], (text, path): (&str, &Path)) -> Result<()> {
    let mut parent = None;
    let lines = lines(text, path).skip_while(|(words, _)| words.len() > 1 && number(words[0]).is_err());
    for (words, error) in lines {
        let find = |word: &str| {
            let name = split_charge(word).0.replace(BAR, "");
            multiplets
                .iter()
                .position(|one| one.name == name)
                .ok_or_else(|| error(format!("`{word}` is not in the list of particles")))
        };
        let (branching, names, parent) = match (&words[..], parent) {
            ([name], _) => {
                parent = Some(find(name)?);
                continue;
            }
            ([branching, _, names @ ..], Some(parent)) if (2..=5).contains(&names.len()) => {
                (number(branching).map_err(&error)?, names, parent)
            }
            _ => {
                return Err(error(
                    "expected a parent's name, or under one a branching ratio, L and 2 to 5 daughters".into(),
                ));
            }
        };
        let daughter = |word: &&str| {
            let (multiplet, charge) = (&multiplets[find(word)?], split_charge(word).1);
            let mut states = if word.contains(BAR) { multiplet.antiparticles() } else { multiplet.members.clone() };
            states.retain(|state| charge.is_none_or(|charge| state.charges[2] == charge));
            Ok((states, charge.is_none()))
        };
        let daughters: Vec<_> = names.iter().map(daughter).collect::<Result<_>>()?;
        let Multiplet { members, decays, .. } = &mut multiplets[parent];
        let mut is_possible = members.is_empty() || daughters.iter().any(|(states, _)| states.is_empty());
        for (member, decays) in members.iter().zip(decays) {
            let states = charge_states(member, members.len(), &daughters);
            is_possible |= !states.is_empty();
            decays.extend(states.into_iter().map(|(share, codes)| (branching * share, codes)));
        }
        if branching < 0.0 || !(is_possible || multiplets[parent].width < STABLE) {
            return Err(error("this decay has a negative branching ratio, or cannot conserve the charges".into()));
        }
    }
    Ok(())
}

/// The hadrons of u, d and s quarks in a list, with their antiparticles.
pub(super) fn parse((text, path): (&str, &Path), decay_modes: Option<(&str, &Path)>) -> Result<Vec<Entry>> {
    let mut multiplets: Vec<Multiplet> = vec![];
    for (words, error) in lines(text, path).skip_while(|(words, _)| is_title(words)) {
        let new = multiplet(&words).map_err(&error)?;
        let repeats =
            |old: &Multiplet| old.members.iter().any(|one| new.members.iter().any(|other| one.pdg == other.pdg));
        if multiplets.iter().any(repeats) {
            return Err(error(format!("a code of {} is in the list twice", new.name)));
        }
        multiplets.push(new);
    }
    if let Some(file) = decay_modes {
        add_decays(&mut multiplets, file)?;
        let lacks_decays = |one: &&Multiplet| one.width > STABLE && one.decays.iter().any(Vec::is_empty);
        if let Some(one) = multiplets.iter().find(lacks_decays) {
            return Err(job::Error::reading(file.1, format!("it has no decays for {}, which has a width", one.name)));
        }
    }
    let is_neutral = |code: i64| from_code(code, 0.0).is_some_and(|species| species.charges == [0; 3]);
    let conjugate = |decays: &[(f64, Vec<i64>)]| -> Vec<(f64, Vec<i64>)> {
        let codes = |codes: &[i64]| codes.iter().map(|&code| if is_neutral(code) { code } else { -code }).collect();
        decays.iter().map(|(branching, daughters)| (*branching, codes(daughters))).collect()
    };
    let mut entries = vec![];
    for multiplet @ Multiplet { width, members, decays, .. } in &multiplets {
        let mut add = |species: Species, decays| {
            entries.push(Entry { species, width: *width, decays: if *width < STABLE { vec![] } else { decays } })
        };
        for ((member, own), opposite) in members.iter().zip(decays).zip(multiplet.antiparticles()) {
            // A decay that is listed stands for its conjugate too.
            let mirror =
                members.iter().position(|other| multiplet.is_own_conjugate && other.charges == opposite.charges);
            add(member.clone(), [own.clone(), mirror.map_or(vec![], |n| conjugate(&decays[n]))].concat());
            if !multiplet.is_own_conjugate {
                add(opposite, conjugate(own));
            }
        }
    }
    entries.retain(|entry| entry.species.pdg != Some(PHOTON));
    Ok(entries)
}
