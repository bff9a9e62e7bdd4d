//! The tables that lead from surfaces to particles.

use std::path::PathBuf;

use job::number::{Count, Finite, NonNegative, Positive, Tolerance};
use serde::{Deserialize, Serialize};

use crate::emission::Form;
use crate::spectra::Resolution;
use crate::surface::BlastWave;
use crate::{sample, surface};

/// `[surface]`. It has either `file` or `blast_wave`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SurfaceSettings {
    /// A file, or a pattern with `*`, `?` or `[…]` for one file of each event.
    pub file: Option<PathBuf>,
    /// The code that wrote it. It can be left out where the file leaves no doubt.
    pub format: Option<surface::Format>,
    /// e in GeV/fm³, for files that do not hold it. The default is the built-in hadron gas's.
    pub energy_density: Option<Positive>,
    /// The same for P.
    pub pressure: Option<Positive>,
    /// Which of the file's are used.
    pub chemical_potentials: UsedPotentials,
    /// What becomes of cells with u·dΣ < 0.
    pub negative_cells: NegativeCells,
    /// A surface that is made up.
    pub blast_wave: Option<BlastWave>,
}

/// Which chemical potentials are used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UsedPotentials {
    /// μ_B, μ_S and μ_Q.
    #[default]
    All,
    /// Only μ_B, as in MUSIC.
    Baryon,
    /// None.
    None,
}

/// What becomes of cells with u·dΣ < 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NegativeCells {
    /// They count with their sign, which conserves energy.
    #[default]
    Keep,
    /// They are left out, as in iS3D.
    Drop,
}

/// A form of the correction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FormSetting {
    /// From the linearised Boltzmann equation.
    SelfConsistent,
    /// The fourteen-moment form.
    Grad,
    /// From one relaxation time.
    RelaxationTime,
    /// A stretch of the momenta, which keeps f positive.
    Rescaling,
    /// None.
    None,
}

impl FormSetting {
    /// The form, and its name in run files.
    pub fn get(self) -> (Form, &'static str) {
        match self {
            Self::SelfConsistent => (Form::SelfConsistent, "self-consistent"),
            Self::Grad => (Form::Grad, "grad"),
            Self::RelaxationTime => (Form::RelaxationTime, "relaxation-time"),
            Self::Rescaling => (Form::Rescaling, "rescaling"),
            Self::None => (Form::Ideal, "none"),
        }
    }
}

/// The correction for baryon diffusion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Diffusion {
    /// From one relaxation time.
    RelaxationTime,
    /// None.
    None,
}

/// Whose e + P is in Grad's shear correction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Normalisation {
    /// What makes the gas give back π.
    Gas,
    /// The surface's, as in MUSIC and iSS.
    Surface,
}

/// `[correction]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct CorrectionSettings {
    /// For π.
    pub shear: FormSetting,
    /// For Π. The default is the relaxation time, since the self-consistent form exceeds f on typical surfaces.
    pub bulk: FormSetting,
    /// For the baryon current. The default is the relaxation time, unless the other two are `"none"`.
    pub diffusion: Option<Diffusion>,
    /// Further forms. Each in turn takes the place of those of `shear` and `bulk` that are not `"none"`.
    pub compare: Vec<FormSetting>,
    /// Whether the main results have |δf| cut down to f. The others are reported too.
    pub clip: bool,
    /// Whose e + P is in Grad's shear correction.
    pub normalisation: Normalisation,
    /// The relative error of a self-consistent δf between the states at which it is solved for.
    pub tolerance: Tolerance,
}

impl Default for CorrectionSettings {
    fn default() -> Self {
        Self {
            shear: FormSetting::SelfConsistent,
            bulk: FormSetting::RelaxationTime,
            diffusion: None,
            compare: vec![],
            clip: true,
            normalisation: Normalisation::Gas,
            tolerance: Tolerance::of(1e-3),
        }
    }
}

/// `[spectra]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SpectraSettings {
    /// The hadrons' codes.
    pub pdg: Vec<i64>,
    /// The transverse momenta in GeV.
    pub pt: Vec<NonNegative>,
    /// The rapidity.
    pub rapidity: Finite,
    /// Whether resonance decays are included.
    pub decays: bool,
    /// The points of the Cooper-Frye sum in the transverse momentum.
    pub momenta: Count,
    /// Those in the azimuth.
    pub angles: Count,
    /// Those in the boosts of a boost-invariant cell.
    pub boosts: Count,
}

impl Default for SpectraSettings {
    fn default() -> Self {
        let Resolution { momenta, angles, boosts } = Resolution::default();
        Self {
            pdg: vec![211, 321, 2212],
            pt: (1..=30).map(|n| NonNegative::of(f64::from(n) / 10.0)).collect(),
            rapidity: Finite::of(0.0),
            decays: true,
            momenta: Count(momenta),
            angles: Count(angles),
            boosts: Count(boosts),
        }
    }
}

/// `[flow]`: the reference hadrons and their cuts.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct FlowSettings {
    /// Their codes. The default is all that are charged and stable.
    pub pdg: Option<Vec<i64>>,
    /// Their range of transverse momentum in GeV.
    pub pt: [NonNegative; 2],
    /// Their range of pseudorapidity. The default is −0.8 to 0.8.
    pub pseudorapidity: Option<[Finite; 2]>,
    /// Or else their range of rapidity.
    pub rapidity: Option<[Finite; 2]>,
}

impl Default for FlowSettings {
    fn default() -> Self {
        Self { pdg: None, pt: [0.2, 3.0].map(NonNegative::of), pseudorapidity: None, rapidity: None }
    }
}

/// A hadronic cascade that takes the events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Afterburner {
    /// SMASH.
    #[serde(alias = "SMASH")]
    Smash,
    /// UrQMD.
    #[serde(alias = "UrQMD")]
    Urqmd,
}

/// What becomes of hadrons that fly into the fluid, which the Cooper-Frye formula counts as negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Inflow {
    /// As many of the others with the same momentum are taken away.
    Subtract,
    /// They do not count.
    Ignore,
}

/// `[sample]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SampleSettings {
    /// The events from each surface.
    pub events: Count,
    /// The seed.
    pub seed: Count,
    /// Whether resonances decay. The default is that they do, unless there is an afterburner.
    pub decays: Option<bool>,
    /// Whether resonances get masses from their Breit-Wigner shapes.
    pub widths: bool,
    /// The range of rapidity that is kept. For a boost-invariant surface the default is −0.5 to 0.5, or −3 to 3 with
    /// an afterburner.
    pub rapidity: Option<[Finite; 2]>,
    /// What becomes of hadrons that fly into the fluid.
    pub inflow: Inflow,
    /// The default is OSCAR2013, or the afterburner's.
    pub format: Option<sample::Format>,
    /// The cascade that takes the events.
    pub afterburner: Option<Afterburner>,
}

impl Default for SampleSettings {
    fn default() -> Self {
        Self {
            events: Count(1),
            seed: Count(0),
            decays: None,
            widths: false,
            rapidity: None,
            inflow: Inflow::Subtract,
            format: None,
            afterburner: None,
        }
    }
}
