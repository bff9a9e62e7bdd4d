//! Which device a run should use. Nothing is assumed of a card: it must agree with the CPU, and be timed faster.

use cluster::Cluster;
use device::{Choice, Device, Error, cache};
use job::{Observer, Result, RunFile, Stage, VERSION};

/// A run that takes the CPU fewer seconds than this would gain less from a card than it takes to start one.
const WORTH_A_CARD: f64 = 10.0;

/// The device that `choice` means for this rank of a run.
pub fn device_for(file: &RunFile, choice: Choice, cluster: &Cluster, observer: &dyn Observer) -> Result<Device> {
    let (place, _) = cluster.place_on_machine();
    match (choice == Choice::Auto).then(|| Choice::cards().get(place).copied()).flatten() {
        Some(card) => weigh(file, card, cluster.size() > 1, observer),
        None => Ok(choice.open_for(place)?),
    }
}

/// `card` if it is sound and pays for this run, and else the CPU. A run that has no forecast is taken to be large.
pub fn weigh(file: &RunFile, card: Choice, is_large: bool, observer: &dyn Observer) -> Result<Device> {
    let cpu = Device::cpu();
    let forecast = |device: &Device| crate::check(file, 1, Stage::alone(device));
    // Bad input is for the run to report. One that goes on from a checkpoint may no longer have its input.
    let on_cpu = if is_large { None } else { forecast(&cpu).ok().and_then(|found| found["seconds"].as_f64()) };
    if on_cpu.is_some_and(|seconds| seconds < WORTH_A_CARD) {
        return Ok(cpu);
    }
    let trial = || -> Result<Device> {
        let card = card.open()?;
        verify(&card, &file.problem()?)?;
        let Some(on_cpu) = on_cpu else { return Ok(card) };
        let on_card = forecast(&card)?;
        match on_card["seconds"].as_f64() {
            _ if on_card["fits"] == false => Err(job::Error::failure("the run does not fit it")),
            Some(seconds) if seconds > on_cpu => Err(job::Error::failure("it would be slower")),
            _ => Ok(card),
        }
    };
    Ok(trial().unwrap_or_else(|error| {
        observer.note(&format!("the run uses the CPU and not the GPU: {error}"));
        cpu
    }))
}

/// Runs a solver's checks on a card, once for each version and kind of card.
fn verify(card: &Device, problem: &str) -> device::Result<()> {
    let checks = match problem {
        "nbody" => nbody::checks(),
        "relativity" => relativity::checks(),
        _ => deltaf::checks(),
    };
    let run = || match checks.iter().find(|check| !check.run(card).is_ok_and(|verdict| verdict.passed())) {
        Some(check) => {
            Err(Error::Driver(format!("it fails the check \"{}\" of `triskele devices --verify`", check.name)))
        }
        None => Ok(vec![]),
    };
    let recipe = format!("{problem} {VERSION} passes on {} {}", card.name(), card.description());
    cache::folder().map_or_else(run, |folder| cache::remembered(&folder, &recipe, run)).map(drop)
}
