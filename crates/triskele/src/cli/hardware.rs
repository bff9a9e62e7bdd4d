//! `triskele devices` and `triskele bench`.

use device::{Choice, Device, Survey};
use job::{Error, Result};
use serde_json::{Value, json};

use super::terminal::Terminal;

/// Lists the devices, or the one chosen, and compares each with the CPU if asked to.
pub fn devices(choice: Choice, verify: bool, terminal: &Terminal) -> Result<()> {
    let survey =
        if choice == Choice::Auto { Survey::take() } else { Survey { devices: vec![choice.open()?], missing: vec![] } };
    let (mut entries, mut failures) = (vec![], 0);
    for device in &survey.devices {
        terminal.line(&format!("{:<14}{}", device.name(), device.description()));
        let mut entry = json!({ "name": device.name(), "description": device.description() });
        for check in if verify { crate::checks() } else { vec![] } {
            let (passed, finding) = match check.run(device) {
                Ok(verdict) if verdict.difference == 0.0 => (true, "identical".into()),
                Ok(verdict) => (
                    verdict.passed(),
                    format!("differs by {:.1e}; {:.0e} is allowed", verdict.difference, verdict.tolerance),
                ),
                Err(error) => (false, error.to_string()),
            };
            failures += usize::from(!passed);
            terminal.line(&format!("  {:<7}{:<44}{finding}", if passed { "ok" } else { "FAILED" }, check.name));
            entry["checks"][&check.name] = json!({ "passed": passed, "finding": finding });
        }
        entries.push(entry);
    }
    let missing: Vec<String> = survey.missing.iter().map(ToString::to_string).collect();
    missing.iter().for_each(|reason| terminal.line(reason));
    terminal.json(&json!({ "devices": entries, "unavailable": missing }));
    if failures == 0 { Ok(()) } else { Err(Error::failure(format!("{failures} checks failed"))) }
}

/// Runs the benchmarks whose names have `wanted` as a run of their parts.
pub fn bench(device: &Device, wanted: Option<&str>, terminal: &Terminal) -> Result<()> {
    let mut benchmarks = crate::benchmarks();
    if let Some(wanted) = wanted {
        benchmarks
            .retain(|benchmark| format!("/{}/", benchmark.name).contains(&format!("/{}/", wanted.trim_matches('/'))));
        if benchmarks.is_empty() {
            return Err(
                Error::input(format!("no benchmark has `{wanted}` in its name")).fix("try nbody, relativity or deltaf")
            );
        }
    }
    terminal.line(&format!("{}, threads: {}", device.name(), device.workers()));
    terminal.line(&format!("{:<36}{:>10}{:>11}{:<17}{:>8}", "benchmark", "seconds", "rate", "", "error"));
    let mut results = Value::Null;
    for benchmark in benchmarks {
        let measured = (benchmark.measure)(device)?;
        let error = measured.error.map_or(String::new(), |error| format!("{error:.1e}"));
        let row = format!(
            "{:<36}{:>10.3e}{:>11.3e} {:<16}{error:>8}",
            benchmark.name, measured.seconds, measured.rate, measured.unit
        );
        terminal.line(row.trim_end());
        results[&benchmark.name] = json!(measured);
    }
    terminal.json(&results);
    Ok(())
}
