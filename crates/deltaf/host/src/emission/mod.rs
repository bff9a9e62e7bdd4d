//! What a surface emits: the distribution f + δf of every hadron in every cell.
//!
//! | Module | Holds |
//! |---|---|
//! | `table` | χ over the temperatures and chemical potentials of surfaces |
//! | `medium` | the gas in the states of a surface, on a device |
//! | `cooper_frye` | the sum over cells at given momenta |
//! | `pairwise` | the order of that sum |

mod cooper_frye;
mod medium;
mod pairwise;
mod table;

use std::array::from_fn;

pub use cooper_frye::Density;
use deltaf_cpu::CATALOGUE;
pub use deltaf_kernels::distribution::Form;
use deltaf_kernels::distribution::{self, CELL_WORDS};
use deltaf_kernels::matching::Response;
use deltaf_kernels::spectra::{self, EachCell, Source};
use device::{Buffer, Device, Host, Kernel};
use job::{Error, Result};
use medium::Medium;
pub use table::{ChiTable, States};

use crate::HBAR_C;
use crate::gas::Species;
use crate::hadrons::List;
use crate::surface::{Cell, Element, Surface};

/// A gas whose e + P differs from the surface's by more than this factor gets no viscous correction. The gas must carry
/// all of the stress, so δf/f is wrong by the same factor.
const MOST_MISMATCH: f64 = 1.5;

/// The rescaling stretches no momentum by more than e to this power for shear, and as much again for bulk.
const MOST_STRETCH: f64 = 0.7;

/// The viscous corrections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Corrections {
    /// For π.
    pub shear: Form,
    /// For Π.
    pub bulk: Form,
    /// Whether the baryon current gets a relaxation-time correction.
    pub diffusion: bool,
    /// Whether Grad's shear correction is p p π/2T²(e + P) with the surface's e + P, as in MUSIC and iSS. That gives
    /// back π only for a classical gas with the surface's equation of state.
    pub surface_enthalpy: bool,
}

impl Corrections {
    /// None.
    pub const IDEAL: Self = Self { shear: Form::Ideal, bulk: Form::Ideal, diffusion: false, surface_enthalpy: false };

    /// One form for shear and for bulk, with diffusion.
    pub fn all(form: Form) -> Self {
        Self { shear: form, bulk: form, diffusion: form != Form::Ideal, surface_enthalpy: false }
    }

    /// Whether shear and whether bulk needs χ.
    pub fn channels(self) -> [bool; 2] {
        [self.shear, self.bulk].map(|form| form == Form::SelfConsistent)
    }

    /// Whether there is any.
    pub fn is_viscous(self) -> bool {
        self.shear != Form::Ideal || self.bulk != Form::Ideal || self.diffusion
    }
}

/// n in fm⁻³, and e and P in GeV/fm³, of an ideal gas in each of this rank's cells.
pub fn equilibrium(device: &Device, species: &[Species], surface: &Surface) -> Result<Vec<[f64; 3]>> {
    let medium = Medium::new(device, species, surface, Corrections::IDEAL, None)?;
    Ok(medium.equilibrium(surface, &medium.respond([0, species.len()])?))
}

/// The same at one temperature and three chemical potentials, in GeV.
pub fn equation_of_state(
    device: &Device,
    species: &[Species],
    temperature: f64,
    potentials: [f64; 3],
) -> Result<[f64; 3]> {
    let at_rest = [1.0, 0.0, 0.0, 0.0];
    let element = Element { place: at_rest, velocity: at_rest, temperature, potentials, ..Element::default() };
    Ok(equilibrium(device, species, &Surface::new(&[element], false, |_, flaw| Error::input(flaw))?)?[0])
}

impl Surface {
    /// Gives the e and P of the built-in hadron gas to cells that lack their own, and says whether any did.
    pub fn assume_hadron_gas(&mut self, device: &Device) -> Result<bool> {
        let lacks = self.count_where(|_, cell| cell.enthalpy().is_none()) > 0;
        if lacks {
            let densities = equilibrium(device, &List::built_in().species, self)?;
            for (cell, [_, energy, pressure]) in self.cells.iter_mut().zip(densities) {
                cell.assume([Some(energy), Some(pressure)]);
            }
        }
        Ok(lacks)
    }
}

/// The hadrons that a surface emits.
pub struct Emission<'a> {
    /// The gas's e + P over the surface's, where that is known.
    pub enthalpy_ratio: f64,
    pub(crate) surface: &'a Surface,
    /// The surface's mean, which sets the scale of grids.
    pub(crate) temperature: f64,
    /// The largest T Λ.
    hottest: f64,
    pub(crate) species: &'a [Species],
    pub(crate) table: Option<&'a ChiTable>,
    pub(crate) medium: Medium,
    pub(crate) cells: Buffer<f64>,
    /// For each cell: its Λ, and the five factors of its bulk correction.
    pub(crate) matched: Vec<([f64; 3], [f64; 5])>,
    /// The cells whose rescaling was cut down.
    limited: Vec<bool>,
}

/// A cell with its corrections, its Λ, and whether that was cut down.
fn matched(
    cell: &Cell,
    state: usize,
    response: &Response<f64>,
    corrections: Corrections,
) -> (distribution::Cell<f64>, [f64; 3], bool) {
    let Cell { temperature, frame, normal, .. } = *cell;
    let density = (temperature / HBAR_C).powi(3);
    let factor = match (corrections.shear, cell.enthalpy()) {
        (Form::Ideal, _) => 0.0,
        (Form::Grad, Some(enthalpy)) if corrections.surface_enthalpy => 0.5 / enthalpy,
        _ => response.shear / (temperature * density),
    };
    let mut shear = cell.shear.map(|stress| stress * factor);
    let mut bulk = response.bulk.map(|factor| factor * cell.bulk / (temperature * density));
    let (mut logs, mut excess) = ([0.0; 3], 1.0);
    if corrections.shear == Form::Rescaling {
        excess = shear.iter().fold(1.0, |most, log| (log.abs() / MOST_STRETCH).max(most));
        (logs, shear) = (shear.map(|log| log / excess), [0.0; 3]);
    }
    if corrections.bulk == Form::Rescaling {
        let own = (bulk[4].abs() / MOST_STRETCH).max(1.0);
        bulk = bulk.map(|factor| factor / own);
        (logs, excess) = (logs.map(|log| log + bulk[4]), own.max(excess));
    }
    let (stretches, current) = (logs.map(f64::exp), if corrections.diffusion { cell.current } else { [0.0; 3] });
    let stretch = |k: usize| temperature * if k == 0 { 1.0 } else { stretches[k - 1] };
    let record = distribution::Cell {
        frame: from_fn(|k| frame[k].map(|part| part / stretch(k))),
        normal: from_fn(|k| normal[k] * stretch(k)),
        shear,
        current: current.map(|part| part / density),
        bulk,
        diffusion: response.diffusion,
        coldness: 1.0 / temperature,
        potentials: cell.potentials.map(|potential| potential / temperature),
        state: state as f64,
    };
    (record, stretches, excess > 1.0)
}

/// The gas's e + P over the surface's, given the gas's densities in each cell. It is an error if the two are too far
/// apart for a `viscous` correction.
pub fn enthalpy_ratio(surface: &Surface, densities: &[[f64; 3]], viscous: bool) -> Result<f64> {
    let gas = |n: usize| densities[n][1] + densities[n][2];
    let ratio = surface.mean(|n, _| gas(n)) / surface.mean(|n, cell| cell.enthalpy().unwrap_or(gas(n)));
    if viscous && !(1.0 / MOST_MISMATCH..=MOST_MISMATCH).contains(&ratio) {
        return Err(Error::input(format!(
            "the gas's e + P is {ratio:.3} times the surface's, so it cannot carry the surface's viscous stress"
        ))
        .fix("use a full list of hadrons, or set the corrections to \"none\""));
    }
    Ok(ratio)
}

impl<'a> Emission<'a> {
    /// Matches the corrections to every cell. Self-consistent ones need the `table` of a gas of these species.
    pub fn new(
        device: &Device,
        surface: &'a Surface,
        species: &'a [Species],
        corrections: Corrections,
        table: Option<&'a ChiTable>,
    ) -> Result<Self> {
        let needs_table = corrections.channels().contains(&true);
        if needs_table && !table.is_some_and(|table| table.covers(species.len(), corrections.channels())) {
            return Err(Error::input("a self-consistent correction needs a table of χ for its gas and its channel"));
        }
        let table = table.filter(|_| needs_table);
        let medium = Medium::new(device, species, surface, corrections, table)?;
        let responses = medium.respond([0, species.len()])?;
        let enthalpy_ratio =
            enthalpy_ratio(surface, &medium.equilibrium(surface, &responses), corrections.is_viscous())?;
        let cells = || surface.cells.iter().zip(&medium.state_of);
        let unfit = cells().find(|&(cell, &state)| cell.bulk != 0.0 && !responses[state].bulk[4].is_normal());
        let refusal = unfit.filter(|_| corrections.bulk != Form::Ideal).map(|(cell, _)| {
            Error::input(format!("the gas cannot carry a bulk pressure at T = {} GeV", cell.temperature))
                .fix("a massless gas has none; set bulk = \"none\" in [correction]")
        });
        job::agreed(&surface.cluster, refusal.map_or(Ok(()), Err))?;
        let count = surface.cells.len();
        let (mut records, mut all, mut limited) =
            (device.zeros(count * CELL_WORDS)?, Vec::with_capacity(count), vec![]);
        records.fill(count * CELL_WORDS, |words| {
            for ((cell, &state), words) in cells().zip(words.chunks_mut(CELL_WORDS)) {
                let (record, stretches, is_limited) = matched(cell, state, &responses[state], corrections);
                words.iter_mut().zip(record.words()).for_each(|(place, word)| *place = word);
                all.push((stretches, record.bulk));
                limited.push(is_limited);
            }
        })?;
        let hottest = surface.most(|n, cell| cell.temperature * all[n].0.into_iter().fold(0.0, f64::max));
        let temperature = surface.temperature();
        Ok(Self {
            enthalpy_ratio,
            hottest,
            temperature,
            surface,
            species,
            table,
            cells: records,
            medium,
            matched: all,
            limited,
        })
    }

    pub(crate) fn source(&self, hadron: usize, first: usize) -> Source<Host<'_>> {
        Source { medium: self.medium.arguments(), hadron: hadron as i64, cells: &self.cells, first: first as i64 }
    }

    /// Σ n u·dΣ of a hadron without corrections or decays. It is dN/dy on a boost-invariant surface, and else N.
    pub fn ideal_yield(&self, hadron: usize) -> Result<f64> {
        let densities = self.medium.equilibrium(self.surface, &self.medium.respond([hadron, hadron + 1])?);
        Ok(self.surface.sum(|n, cell| cell.volume() * densities[n][0]))
    }

    /// The number of cells in which δf exceeds f for the lightest hadron at momenta up to 5 T, or whose rescaling was cut down.
    pub fn overcorrected_cells(&self) -> Result<usize> {
        let lightest = (0..self.species.len()).min_by(|&a, &b| self.species[a].mass.total_cmp(&self.species[b].mass));
        let (device, count) = (&self.medium.device, self.surface.cells.len());
        let mut sizes = device.zeros(count)?;
        let arguments = EachCell { source: self.source(lightest.unwrap_or(0), 0), results: sizes.writable() };
        device.launch(&Kernel::new(&CATALOGUE, spectra::audit()), count, arguments)?;
        let sizes = sizes.read()?;
        Ok(self.surface.count_where(|n, _| sizes[n] > 1.0 || self.limited[n]))
    }

    /// For each hadron, the first whose distribution is the same but for the degeneracy.
    pub(crate) fn representatives(&self) -> Vec<usize> {
        let flows = |cell: &Cell| self.medium.corrections.diffusion && cell.current != [0.0; 3];
        let tilts = |(_, bulk): &(_, [f64; 5])| bulk[..3].iter().any(|factor| factor.abs() > 1e-10 * bulk[4].abs());
        let is_charged = |n: usize, cell: &Cell| cell.potentials != [0.0; 3] || flows(cell) || tilts(&self.matched[n]);
        let charges_matter = self.surface.count_where(is_charged) > 0;
        let are_alike = |i: usize, j: usize| {
            let (a, b) = (&self.species[i], &self.species[j]);
            (a.mass, a.statistics, a.chemical_potential) == (b.mass, b.statistics, b.chemical_potential)
                && (!charges_matter || a.charges == b.charges)
                && self.table.is_none_or(|table| {
                    table.series(i).zip(table.series(j)).all(|(a, b)| (a - b).abs() <= 1e-10 * (1.0 + a.abs()))
                })
        };
        (0..self.species.len()).map(|i| (0..i).find(|&j| are_alike(i, j)).unwrap_or(i)).collect()
    }
}
