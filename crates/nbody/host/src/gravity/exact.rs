//! Exact forces in `f64`: all pairs, and in a periodic box Ewald's sum.

use std::f64::consts::PI;
use std::ops::Range;
use std::sync::Mutex;

use device::{Buffer, Device, Kernel};
use job::Result;
use nbody_cpu::CATALOGUE;
use nbody_kernels::exact::{self, EWALD_SIZES, ExactPairs, Structure, WaveField, Waves};
use nbody_kernels::pair::SOURCE_TILE;

use super::split::Cloud;
use super::{Bodies, Force, Forces, Options, Request, Targets};
use crate::ranks::Together;

/// The bodies whose waves are tabulated at a time.
const CHUNK: usize = 512;

/// The amplitudes are added up in this many fixed parts, which threads share.
const PARTS: usize = 32;

fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}

fn ends(range: &Range<usize>) -> [i64; 2] {
    [range.start as i64, range.end as i64]
}

/// The long range of a periodic box, as a sum over waves.
struct Ewald<'a> {
    side: f64,
    functions: usize,
    cloud: &'a Cloud,
    waves: Kernel<Waves>,
}

impl Ewald<'_> {
    fn tabulate(
        &self,
        device: &Device,
        bodies: &Bodies,
        chunk: &Range<usize>,
        values: &mut Buffer<f64>,
    ) -> device::Result<()> {
        let arguments = Waves {
            bodies: bodies.arguments(),
            first: chunk.start as i64,
            side: self.side,
            functions: self.functions as i64,
            values: values.writable(),
        };
        device.launch(&self.waves, [chunk.len(), 3], arguments)
    }

    /// The amplitude of each wave in −φ.
    fn amplitudes(&self, device: &Device, sources: &Bodies, g: f64) -> Result<Vec<f64>> {
        let (size, kernel) = (self.functions, Kernel::new(&CATALOGUE, exact::structure(self.functions)));
        let parts: Vec<_> = pieces(0..sources.len(), sources.len().div_ceil(PARTS).max(CHUNK)).collect();
        let sums = Mutex::new(vec![vec![]; parts.len()]);
        let mut tables =
            (0..device.workers()).map(|_| device.zeros(3 * size * CHUNK)).collect::<device::Result<Vec<_>>>()?;
        device.for_each_task(parts.len(), &mut tables, |device, values, part| {
            let mut sum = device.zeros(size.pow(3))?;
            for chunk in pieces(parts[part].clone(), CHUNK) {
                self.tabulate(device, sources, &chunk, values)?;
                let (bodies, amplitudes) = (sources.arguments(), sum.writable());
                device.launch(&kernel, [size, size], Structure { bodies, range: ends(&chunk), values, amplitudes })?;
            }
            sums.lock().expect("no task panics")[part] = sum.read()?.into();
            Ok(())
        })?;
        let sums = sums.into_inner().expect("no task panics");
        let mut sums: Vec<f64> = (0..size.pow(3)).map(|wave| sums.iter().map(|sum| sum[wave]).sum()).collect();
        sources.cluster.add_up(&mut sums);

        let amplitude = |wave: usize| {
            let numbers = [wave % size, wave / size % size, wave / size / size].map(|function| function.div_ceil(2));
            let squared = numbers.iter().map(|n| n * n).sum::<usize>() as f64;
            // The waves ±n along an axis are one cosine and one sine.
            let copies = f64::from(1 << numbers.iter().filter(|&&n| n > 0).count());
            let green = copies * g * self.cloud.transform(PI * squared.sqrt()) / (PI * squared * self.side);
            if wave == 0 {
                -g * sources.total_mass / self.side * self.cloud.short_range_integral() / 4.0
            } else {
                green * sums[wave]
            }
        };
        Ok((0..size.pow(3)).map(amplitude).collect())
    }

    fn write(&self, device: &Device, amplitudes: &[f64], targets: &Bodies, forces: &mut Forces) -> Result<()> {
        let (kernel, amplitudes) = (Kernel::new(&CATALOGUE, exact::wave_field()), &device.upload(amplitudes)?);
        let mut values = device.zeros(3 * self.functions * CHUNK)?;
        for chunk in pieces(0..targets.len(), CHUNK) {
            self.tabulate(device, targets, &chunk, &mut values)?;
            let arguments = WaveField {
                first: chunk.start as i64,
                side: self.side,
                functions: self.functions as i64,
                values: &values,
                amplitudes,
                forces: forces.delivery().arguments(),
            };
            device.launch(&kernel, chunk.len(), arguments)?;
        }
        Ok(())
    }
}

/// The force on each target, in the order in which the targets are named.
pub(super) fn forces(device: &Device, options: &Options, request: Request) -> Result<Vec<Force>> {
    let (sources, g, subset) = (request.sources, options.g.get(), std::cell::OnceCell::new());
    let (targets, identities) = match request.targets {
        Targets::All => (sources, (0..sources.len() as i32).collect()),
        Targets::Points(points) => (points, vec![-1; points.len()]),
        Targets::Active(indices) => {
            let bodies = sources.subset(device, indices)?;
            (subset.get_or_init(|| bodies), bytemuck::cast_slice(indices).to_vec())
        }
    };
    let mut forces = Forces::zeros(device, targets.len(), true)?;
    let (degree, functions) = EWALD_SIZES[usize::from(options.tolerance.get() < 2e-5)];
    // The cloud's transform is negligible from the first wave that is left out.
    let cloud = Cloud::kaiser_bessel(degree, PI * (functions / 2 + 1) as f64 - 2.0);
    let side = match options.box_size {
        Some(side) => {
            let waves = Kernel::new(&CATALOGUE, exact::waves());
            let ewald = Ewald { side: side.get(), functions, cloud: &cloud, waves };
            ewald.write(device, &ewald.amplitudes(device, sources, g)?, targets, &mut forces)?;
            side.get()
        }
        None => super::isolated::power_of_two_above(sources.span()?.extent().max(sources.largest_softening)),
    };

    let kernel = Kernel::new(&CATALOGUE, exact::exact_pairs(options.box_size.map(|_| degree)));
    let cloud = &device.upload(&cloud.pull())?;
    let add_pairs = |targets: &Bodies, identities: &[i32], mut forces: Forces| {
        let identities = &device.upload(identities)?;
        for tile in pieces(0..sources.len(), SOURCE_TILE) {
            let arguments = ExactPairs {
                sources: sources.arguments(),
                range: ends(&tile),
                targets: targets.arguments(),
                identities,
                side,
                cloud,
                law: options.pair_law() as i32,
                g,
                forces: forces.delivery().arguments(),
            };
            device.launch(&kernel, targets.len(), arguments)?;
        }
        forces.read()
    };
    let (mut forces, cluster) = (add_pairs(targets, &identities, forces)?, &sources.cluster);
    // The targets visit each other rank's sources in turn.
    for steps in 1..cluster.size() {
        let positions = cluster.pass_on(steps, &targets.positions()?);
        let guests = Bodies::new(device, &positions, &[0.0], &cluster.pass_on(steps, &targets.softening()?))?;
        let theirs = add_pairs(&guests, &vec![-1; guests.len()], Forces::zeros(device, guests.len(), true)?)?;
        let more = cluster.pass_on(cluster.size() - steps, &theirs);
        forces.iter_mut().zip(more).for_each(|(force, more)| *force = force.plus(1.0, more));
    }
    Ok(forces)
}
