//! `triskele devices` and `triskele bench`.

use device::{Choice, Device, Survey};
use job::{Error, Result};
use serde_json::json;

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
    // Some sizes are for cards only, unless they are asked for.
    let is_card = |name: &str| name.ends_with("/card");
    benchmarks.retain(|benchmark| !is_card(&benchmark.name) || device.is_card() || wanted.is_some_and(is_card));
    if let Some(wanted) = wanted {
        benchmarks
            .retain(|benchmark| format!("/{}/", benchmark.name).contains(&format!("/{}/", wanted.trim_matches('/'))));
        if benchmarks.is_empty() {
            return Err(
                Error::input(format!("no benchmark has `{wanted}` in its name")).fix("try nbody, relativity or deltaf")
            );
        }
    }
    let peaks = conformance::Peaks::measure(device)?;
    let [bytes, single, double] = [peaks.bytes, peaks.single, peaks.double];
    terminal.line(&format!("{}, threads: {}", device.name(), device.workers()));
    terminal.line(&format!("measured peaks: {bytes:.2e} bytes/s, {single:.2e} f32 and {double:.2e} f64 operations/s"));
    terminal.line(&format!(
        "{:<36}{:>10}{:>11}{:<17}{:>8}  share of the peak",
        "benchmark", "seconds", "rate", "", "error"
    ));
    let mut results = json!({ "peaks": { "bytes": bytes, "f32": single, "f64": double } });
    for benchmark in benchmarks {
        let measured = (benchmark.measure)(device)?;
        let error = measured.error.map_or(String::new(), |error| format!("{error:.1e}"));
        let limit = benchmark.effort.map(|count| count()).map(|effort| {
            let (memory, arithmetic) = (effort.bytes / bytes, effort.single / single + effort.double / double);
            (measured.rate * memory.max(arithmetic), if memory > arithmetic { "bandwidth" } else { "arithmetic" })
        });
        let share = limit.map_or(String::new(), |(share, bound)| format!("{:.0}% of {bound}", 100.0 * share));
        let row = format!(
            "{:<36}{:>10.3e}{:>11.3e} {:<16}{error:>8}  {share}",
            benchmark.name, measured.seconds, measured.rate, measured.unit
        );
        terminal.line(row.trim_end());
        results[&benchmark.name] = json!(measured);
        limit.inspect(|(share, bound)| results[&benchmark.name]["limit"] = json!({ "share": share, "of": bound }));
    }
    terminal.json(&results);
    Ok(())
}
