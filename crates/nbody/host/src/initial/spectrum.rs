//! The linear power spectrum. Wavenumbers are in h/Mpc, and powers in (Mpc/h)³.

use std::f64::consts::{E, PI};
use std::path::Path;

use job::table::Numbers;
use job::{Error, Result};

/// The logarithms of wavenumbers in rising order, each with that of its power.
#[derive(Clone, Debug)]
pub struct Spectrum(Vec<[f64; 2]>);

/// The temperature of the microwave background over 2.7 K.
const THETA: f64 = 2.7255 / 2.7;

/// The transfer function of Eisenstein and Hu (1998), equations 2 to 24, with k in 1/Mpc.
fn eisenstein_hu(matter: f64, baryons: f64) -> impl Fn(f64) -> f64 {
    let (fb, fc) = (baryons / matter, 1.0 - baryons / matter);
    let (z_equality, k_equality) = (2.5e4 * matter / THETA.powi(4), 7.46e-2 * matter / THETA.powi(2));
    let (b1, b2) = (0.313 * matter.powf(-0.419) * (1.0 + 0.607 * matter.powf(0.674)), 0.238 * matter.powf(0.223));
    let z_drag = 1291.0 * matter.powf(0.251) / (1.0 + 0.659 * matter.powf(0.828)) * (1.0 + b1 * baryons.powf(b2));
    let [r_drag, r_equality] = [z_drag, z_equality].map(|z| 31.5 * baryons / THETA.powi(4) * 1e3 / z);
    let horizon = 2.0 / (3.0 * k_equality)
        * (6.0 / r_equality).sqrt()
        * (((1.0 + r_drag).sqrt() + (r_drag + r_equality).sqrt()) / (1.0 + r_equality.sqrt())).ln();
    let k_silk = 1.6 * baryons.powf(0.52) * matter.powf(0.73) * (1.0 + (10.4 * matter).powf(-0.95));

    let a1 = (46.9 * matter).powf(0.670) * (1.0 + (32.1 * matter).powf(-0.532));
    let a2 = (12.0 * matter).powf(0.424) * (1.0 + (45.0 * matter).powf(-0.582));
    let alpha_c = a1.powf(-fb) * a2.powf(-fb.powi(3));
    let beta_c =
        1.0 / (1.0 + 0.944 / (1.0 + (458.0 * matter).powf(-0.708)) * (fc.powf((0.395 * matter).powf(-0.0266)) - 1.0));
    let y = (1.0 + z_equality) / (1.0 + z_drag);
    let root = (1.0 + y).sqrt();
    let g = y * (-6.0 * root + (2.0 + 3.0 * y) * ((root + 1.0) / (root - 1.0)).ln());
    let alpha_b = 2.07 * k_equality * horizon * (1.0 + r_drag).powf(-0.75) * g;
    let (beta_b, beta_node) = (0.5 + fb + (3.0 - 2.0 * fb) * (17.2 * matter).hypot(1.0), 8.41 * matter.powf(0.435));

    move |k| {
        let (q, ks) = (k / (13.41 * k_equality), k * horizon);
        let pressureless = |alpha: f64, beta: f64| {
            let log = (E + 1.8 * beta * q).ln();
            log / (log + (14.2 / alpha + 386.0 / (1.0 + 69.9 * q.powf(1.08))) * q * q)
        };
        let f = 1.0 / (1.0 + (ks / 5.4).powi(4));
        let cold = f * pressureless(1.0, beta_c) + (1.0 - f) * pressureless(alpha_c, beta_c);
        let phase = ks / (1.0 + (beta_node / ks).powi(3)).cbrt();
        let acoustic = alpha_b / (1.0 + (beta_b / ks).powi(3)) * (-(k / k_silk).powf(1.4)).exp();
        fb * (pressureless(1.0, 1.0) / (1.0 + (ks / 5.2).powi(2)) + acoustic) * phase.sin() / phase + fc * cold
    }
}

/// The column of the total matter in a table of transfer functions, and the power of k that it still has to be divided
/// by. CLASS names its columns; in CAMB's layout, which CLASS also writes, it is the seventh.
fn transfer_column(table: &Numbers) -> Option<(usize, i32)> {
    let words = || table.preamble.iter().flat_map(|line| line.split_whitespace());
    let numbered =
        |name: &str| words().find_map(|word| word.strip_suffix(name)?.strip_suffix(':')?.parse::<usize>().ok());
    let of_class = ["d_m", "d_tot"].into_iter().find_map(numbered).filter(|column| (2..=table.width).contains(column));
    of_class.map(|column| (column - 1, 2)).or((table.width >= 7).then_some((6, 0)))
}

impl Spectrum {
    /// The fit of Eisenstein and Hu, with any amplitude.
    pub fn eisenstein_hu(omega_matter: f64, omega_baryon: f64, h: f64, n_s: f64) -> Self {
        let transfer = eisenstein_hu(omega_matter * h * h, omega_baryon * h * h);
        let row = |ln_k: f64| [ln_k, n_s * ln_k + 2.0 * transfer(h * ln_k.exp()).abs().ln()];
        Self((-2800..2800).map(|n| row(0.005 * f64::from(n))).collect())
    }

    /// Reads a table of k and the power, or one of transfer functions, which needs `n_s`. Returns whether it has an
    /// amplitude too.
    pub fn read(path: &Path, n_s: Option<f64>) -> Result<(Self, bool)> {
        let (table, mut rows) = (Numbers::read(path)?, Vec::<[f64; 2]>::new());
        if table.width < 2 || table.rows().len() < 2 {
            return Err(Error::reading(path, "a spectrum has at least two rows, with k and the power in each"));
        }
        let transfer = transfer_column(&table);
        if transfer.is_some() && n_s.is_none() {
            return Err(Error::reading(path, "it has transfer functions, which need a spectral index")
                .fix("set n_s in [cosmology]"));
        }
        // A name may have a unit or an argument after it, as in `k [h/Mpc]` or `P(k)`.
        let named = |known: &[&str]| {
            table.names.iter().position(|name| known.contains(&name.split(['[', '(', '/']).next().unwrap_or("").trim()))
        };
        let k_column = named(&["k", "kh"]).unwrap_or(0);
        let power_column = named(&["p", "pk", "power"]).unwrap_or(usize::from(k_column == 0));
        for (n, row) in table.rows().enumerate() {
            let k = row[k_column];
            let power = transfer.zip(n_s).map_or(row[power_column], |((column, divisor), n_s)| {
                k.powf(n_s) * (row[column] / k.powi(divisor)).powi(2)
            });
            if k <= 0.0 || power <= 0.0 {
                return Err(table
                    .error(n, "k and the power must be above 0")
                    .fix("give them as they are, not as logarithms"));
            }
            if rows.last().is_some_and(|last| last[0] >= k.ln()) {
                return Err(table.error(n, "k must rise from row to row"));
            }
            rows.push([k.ln(), power.ln()]);
        }
        Ok((Self(rows), transfer.is_none()))
    }

    /// The first and the last wavenumber.
    pub fn range(&self) -> [f64; 2] {
        [0, self.0.len() - 1].map(|row| self.0[row][0].exp())
    }

    /// The power, from the cubic through the four nearest rows.
    pub fn at(&self, k: f64) -> f64 {
        let (x, count) = (k.ln(), self.0.len().min(4));
        let near =
            &self.0[self.0.partition_point(|row| row[0] < x).saturating_sub(2).min(self.0.len() - count)..][..count];
        let weight = |own: f64| {
            near.iter().filter(|row| row[0] != own).map(|row| (x - row[0]) / (own - row[0])).product::<f64>()
        };
        near.iter().map(|row| row[1] * weight(row[0])).sum::<f64>().exp()
    }

    /// The rms of the density in spheres of 8 Mpc/h.
    pub fn sigma8(&self) -> f64 {
        const STEPS: usize = 4000;
        let [first, last] = self.range().map(|k| k.clamp(1e-4, 1e2).ln());
        let step = (last - first) / STEPS as f64;
        let term = |n: usize| {
            let k = (first + (n as f64 + 0.5) * step).exp();
            let x = 8.0 * k;
            k.powi(3) * self.at(k) * (3.0 * (x.sin() - x * x.cos()) / x.powi(3)).powi(2)
        };
        ((0..STEPS).map(term).sum::<f64>() * step / (2.0 * PI * PI)).sqrt()
    }

    /// The spectrum of a field that is `factor` times as large.
    pub fn amplified(mut self, factor: f64) -> Self {
        self.0.iter_mut().for_each(|row| row[1] += 2.0 * factor.ln());
        self
    }
}
