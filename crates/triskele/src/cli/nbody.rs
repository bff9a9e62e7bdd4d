//! The commands on N-body snapshots.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use device::Choice;
use job::number::{Count, Finite, Positive, Tolerance};
use job::{Error, Observer, Result, RunFile, write_text};
use nbody::analysis::{Assignment, Axis, HaloSettings, ImageSettings, PowerSettings, ProfileSettings};
use nbody::gravity::{External, Method, SofteningLaw};
use nbody::settings::{CosmologySettings, GravitySettings, Softening, UnitSettings};
use nbody::snapshot::{Format, Unit};
use nbody::tools::{self, ForceTask, Source};
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde_json::json;

use super::terminal::Terminal;

#[derive(Subcommand)]
pub enum Command {
    /// Copy a snapshot to GADGET HDF5, with accelerations and potentials.
    Forces(Forces),
    /// Say what a snapshot holds.
    Info(Box<Input>),
    /// Write a snapshot in another format.
    Convert(Convert),
    /// Measure the power spectrum of a periodic box.
    Power(Power),
    /// Find friends-of-friends groups.
    Halos(Halos),
    /// Measure a radial profile.
    Profile(Profile),
    /// Make an image of the projected density.
    Image(Image),
    /// Turn a GADGET parameter file into a run file.
    Import {
        /// The parameter file.
        #[arg(value_name = "PARAM.txt")]
        file: PathBuf,
        /// A new run file to write. The default is standard output.
        #[arg(long, value_name = "RUN.toml")]
        out: Option<PathBuf>,
    },
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Input {
    /// A GADGET, SWIFT or tipsy snapshot, or a table of particles.
    snapshot: PathBuf,
    /// Its unit of length, as in kpc or "300 Mpc/h". The default is the file's.
    #[arg(long, value_name = "UNIT", help_heading = FILE)]
    length_unit: Option<String>,
    /// Its unit of mass, as in "1e10 Msun".
    #[arg(long, value_name = "UNIT", help_heading = FILE)]
    mass_unit: Option<String>,
    /// Its unit of velocity, as in km/s.
    #[arg(long, value_name = "UNIT", help_heading = FILE)]
    velocity_unit: Option<String>,
    /// The constant of gravity. The default follows from the units.
    #[arg(long = "G", help_heading = FILE)]
    g: Option<Positive>,
    /// The side of its periodic box.
    #[arg(long, value_name = "LENGTH", help_heading = FILE)]
    box_size: Option<Positive>,
    /// Ω_Λ, which makes the box an expanding one.
    #[arg(long, value_name = "NUMBER", help_heading = FILE)]
    omega_lambda: Option<Finite>,
    /// H₀ over 100 km/s/Mpc, which does so too.
    #[arg(long, value_name = "h", help_heading = FILE)]
    hubble: Option<Positive>,
    /// Treat a snapshot that looks cosmological as an isolated system.
    #[arg(long, help_heading = FILE)]
    isolated: bool,
}

const FILE: &str = "What the file does not say";

#[derive(Args)]
pub struct Forces {
    #[command(flatten)]
    input: Box<Input>,
    /// The file to write.
    #[arg(long, value_name = "F.hdf5")]
    out: PathBuf,
    /// direct, tree, pm, p3m or treepm. The default is treepm in a periodic box, and otherwise tree.
    #[arg(long, value_parser = by_name::<Method>)]
    method: Option<Method>,
    /// The 99th percentile of the relative force error. The default is 1e-3.
    #[arg(long)]
    tolerance: Option<Tolerance>,
    /// Plummer-equivalent lengths: one number, or type1=1.0,type2=0.4. The default is the file's.
    #[arg(long)]
    softening: Option<Softening>,
    /// spline (the default) or plummer.
    #[arg(long, value_name = "LAW", value_parser = by_name::<SofteningLaw>)]
    softening_law: Option<SofteningLaw>,
    /// The cells along a side of the mesh. The default follows from the tolerance.
    #[arg(long, value_name = "CELLS")]
    mesh: Option<usize>,
    /// A table or snapshot of points at which to compute the forces instead.
    #[arg(long, value_name = "POINTS")]
    at: Option<PathBuf>,
    /// A run file whose external potentials are added.
    #[arg(long, value_name = "RUN.toml")]
    external: Option<PathBuf>,
}

#[derive(Args)]
pub struct Convert {
    #[command(flatten)]
    input: Box<Input>,
    /// The file to write.
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// hdf5, gadget or tipsy. The default follows from the name: .hdf5, .dat or .std.
    #[arg(long, value_parser = by_name::<Format>)]
    format: Option<Format>,
    /// The number of files.
    #[arg(long, default_value_t = 1)]
    files: usize,
}

#[derive(Args)]
pub struct Power {
    #[command(flatten)]
    input: Box<Input>,
    /// A file for the spectrum.
    #[arg(long, value_name = "P.csv")]
    out: Option<PathBuf>,
    /// The cells along a side. The default is two for each particle along it.
    #[arg(long, value_name = "CELLS")]
    mesh: Option<usize>,
    /// cic, tsc or pcs (the default).
    #[arg(long, value_parser = by_name::<Assignment>)]
    assignment: Option<Assignment>,
    /// Use one mesh, and not two that are half a cell apart.
    #[arg(long)]
    no_interlacing: bool,
    /// Subtract the shot noise.
    #[arg(long)]
    subtract_shot_noise: bool,
}

#[derive(Args)]
pub struct Halos {
    #[command(flatten)]
    input: Box<Input>,
    /// A file for the catalogue, with the members' IDs.
    #[arg(long, value_name = "fof_subhalo_tab_NNN.hdf5")]
    out: Option<PathBuf>,
    /// A file for the particles in the order of their groups, which pynbody needs.
    #[arg(long, value_name = "snapshot_NNN.hdf5")]
    sorted: Option<PathBuf>,
    /// The linking length over the mean spacing. The default is 0.2.
    #[arg(long, value_name = "B")]
    linking_length: Option<Positive>,
    /// The linking length itself.
    #[arg(long, value_name = "LENGTH", conflicts_with = "linking_length")]
    linking_distance: Option<Positive>,
    /// The fewest members of a group. The default is 20.
    #[arg(long, value_name = "N")]
    min_members: Option<usize>,
    /// The types that are linked, as in 1,4. The default is type 1.
    #[arg(long, value_delimiter = ',')]
    types: Vec<usize>,
}

/// Where to look, and at what.
#[derive(Args)]
pub struct View {
    /// The centre. The default is found from the particles.
    #[arg(long, alias = "center", value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true)]
    centre: Option<[Finite; 3]>,
    /// The types that count, as in 1,4. The default is all.
    #[arg(long, value_delimiter = ',')]
    types: Vec<usize>,
}

#[derive(Args)]
pub struct Profile {
    #[command(flatten)]
    input: Box<Input>,
    #[command(flatten)]
    view: View,
    /// A file for the profile.
    #[arg(long, value_name = "P.csv")]
    out: Option<PathBuf>,
    /// The number of shells. The default is 30.
    #[arg(long, value_name = "N")]
    shells: Option<usize>,
    /// The radius of the first.
    #[arg(long, value_name = "LENGTH")]
    inner_radius: Option<Positive>,
    /// The radius of the last.
    #[arg(long, value_name = "LENGTH")]
    outer_radius: Option<Positive>,
}

#[derive(Args)]
pub struct Image {
    #[command(flatten)]
    input: Box<Input>,
    #[command(flatten)]
    view: View,
    /// The picture to write. Its numbers go to an HDF5 file beside it.
    #[arg(long, value_name = "I.png")]
    out: PathBuf,
    /// The line of sight: x, y or z (the default).
    #[arg(long, value_parser = by_name::<Axis>)]
    axis: Option<Axis>,
    /// The pixels along a side. The default is 512.
    #[arg(long, value_name = "N")]
    pixels: Option<usize>,
    /// The side of the image.
    #[arg(long, value_name = "LENGTH")]
    width: Option<Positive>,
    /// The thickness of the slab that is seen.
    #[arg(long, value_name = "LENGTH")]
    depth: Option<Positive>,
}

/// Reads a choice by the name that it has in run files.
fn by_name<T: DeserializeOwned>(name: &str) -> std::result::Result<T, serde::de::value::Error> {
    T::deserialize(name.into_deserializer())
}

fn point(text: &str) -> std::result::Result<[Finite; 3], String> {
    let numbers =
        text.split(',').map(|number| number.trim().parse()).collect::<std::result::Result<Vec<Finite>, _>>()?;
    numbers.try_into().map_err(|_| "write three numbers, as in 0,1.5,-2".into())
}

fn counts(numbers: Vec<usize>) -> Vec<Count> {
    numbers.into_iter().map(Count).collect()
}

impl Input {
    fn source(self) -> Source {
        let [length, mass, velocity] =
            [self.length_unit, self.mass_unit, self.velocity_unit].map(|name| name.map(Unit));
        let cosmology = CosmologySettings { omega_lambda: self.omega_lambda, h: self.hubble, ..Default::default() };
        Source {
            path: self.snapshot,
            units: UnitSettings { length, mass, velocity, g: self.g },
            cosmology: (self.omega_lambda.is_some() || self.hubble.is_some()).then_some(cosmology),
            box_size: self.box_size,
            isolated: self.isolated,
        }
    }
}

fn externals(path: PathBuf) -> Result<Vec<External>> {
    #[derive(serde::Deserialize)]
    struct Part {
        external: Vec<External>,
    }
    Ok(RunFile::read(&path, &[])?.parse::<Part>()?.external)
}

fn import(file: PathBuf, out: Option<PathBuf>, terminal: &Terminal) -> Result<()> {
    let import = tools::import(&file)?;
    match out {
        Some(out) if out.exists() => {
            return Err(Error::input(format!("{} exists", out.display())).fix("name a new file with --out"));
        }
        Some(out) => write_text(&out, &import.text)?,
        None => terminal.line(import.text.trim_end()),
    }
    import.not_honoured.iter().for_each(|line| terminal.note(&format!("not honoured: {line}")));
    terminal.json(&json!({ "text": import.text, "not_honoured": import.not_honoured }));
    Ok(())
}

pub fn execute(command: Command, device: Choice, terminal: &Terminal) -> Result<()> {
    let summary = match command {
        Command::Forces(Forces { input, out, method, tolerance, softening, softening_law, mesh, at, external }) => {
            let usual = GravitySettings::default();
            let gravity = GravitySettings {
                method,
                tolerance: tolerance.unwrap_or(usual.tolerance),
                softening_law: softening_law.unwrap_or(usual.softening_law),
                softening: softening.unwrap_or(usual.softening),
                mesh: mesh.map(Count),
                ..usual
            };
            let external = external.map(externals).transpose()?.unwrap_or_default();
            input.source().forces(
                ForceTask { gravity, external, points: at, output: out },
                &device.open()?,
                terminal,
            )?
        }
        Command::Info(input) => input.source().info(terminal)?,
        Command::Convert(Convert { input, out, format, files }) => {
            let unknown = || {
                Error::input(format!("the name {} tells no format", out.display()))
                    .fix("pass --format hdf5, gadget or tipsy")
            };
            input.source().convert(&out, format.or(Format::of_name(&out)).ok_or_else(unknown)?, files, terminal)?
        }
        Command::Power(Power { input, out, mesh, assignment, no_interlacing, subtract_shot_noise }) => {
            let assignment = assignment.unwrap_or(PowerSettings::default().assignment);
            let settings =
                PowerSettings { mesh: mesh.map(Count), assignment, interlacing: !no_interlacing, subtract_shot_noise };
            input.source().power(&settings, out.as_deref(), &device.open()?, terminal)?
        }
        Command::Halos(Halos { input, out, sorted, linking_length, linking_distance, min_members, types }) => {
            let usual = HaloSettings::default();
            let (linking_length, min_members) =
                (linking_length.unwrap_or(usual.linking_length), min_members.map_or(usual.min_members, Count));
            let settings = HaloSettings { linking_length, linking_distance, min_members, types: counts(types) };
            input.source().halos(&settings, out.as_deref(), sorted.as_deref(), terminal)?
        }
        Command::Profile(Profile { input, view: View { centre, types }, out, shells, inner_radius, outer_radius }) => {
            let shells = shells.map_or(ProfileSettings::default().shells, Count);
            let settings = ProfileSettings { centre, shells, inner_radius, outer_radius, types: counts(types) };
            input.source().profile(&settings, out.as_deref(), terminal)?
        }
        Command::Image(Image { input, view: View { centre, types }, out, axis, pixels, width, depth }) => {
            let usual = ImageSettings::default();
            let (axis, pixels) = (axis.unwrap_or(usual.axis), pixels.map_or(usual.pixels, Count));
            input.source().image(
                &ImageSettings { axis, pixels, centre, width, depth, types: counts(types) },
                &out,
                terminal,
            )?
        }
        Command::Import { file, out } => return import(file, out, terminal),
    };
    terminal.summary(&summary);
    Ok(())
}
