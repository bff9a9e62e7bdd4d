//! The steps and the output times that a run file asks for.

use job::number::{Finite, Positive};
use job::{Result, RunFile};

use crate::settings::{Settings, Time};
use crate::simulation::Stepping;
use crate::snapshot::Header;

/// The most snapshots of one run.
const MOST_SNAPSHOTS: f64 = 1e6;

pub(crate) fn stepping(file: &RunFile, time: &mut Time) -> Result<Stepping> {
    match (time.step, time.accuracy.or(time.longest_step)) {
        (Some(_), Some(_)) => {
            Err(file.error("time.step", "a fixed `step` has no `accuracy` or `longest_step`").fix("remove one"))
        }
        (Some(step), None) => Ok(Stepping::fixed(step.get())),
        (None, _) => {
            let accuracy = Some(*time.accuracy.get_or_insert(Positive::of(Stepping::ACCURACY)));
            Ok(Stepping { accuracy, longest: time.longest_step, is_shared: time.shared })
        }
    }
}

/// The output times, from `start` to the end.
pub(super) fn stops(file: &RunFile, settings: &Settings, header: &Header, start: f64) -> Result<Vec<f64>> {
    let (end, output) = (settings.time.end.get(), &settings.output);
    if end < start {
        let error = file.error("time.end", format!("the run would end at {end}, before its start at {start}"));
        return Err(if header.cosmology.is_some() {
            error.fix("give the end as a scale factor: z = 0 is end = 1")
        } else {
            error
        });
    }
    if let Some(cosmology) = header.cosmology {
        let on_the_way = (0..=1000).map(|n| start * (end / start).powf(f64::from(n) / 1000.0));
        if let Some(a) = on_the_way.into_iter().find(|&a| !cosmology.hubble(a).is_normal()) {
            return Err(file.error("cosmology", format!("this universe does not expand through a = {a:.3}")));
        }
    } else if !output.redshifts.is_empty() {
        return Err(file.error("output.redshifts", "only a cosmological run has redshifts"));
    }
    let mut stops = vec![start, end];
    let mut add = |time: f64| {
        let is_new =
            stops.iter().take(1000).all(|stop| (stop - time).abs() > 1e-9 * (end - start).max(1e-3 * end.abs()));
        stops.extend(is_new.then_some(time));
        !is_new || (start..=end).contains(&time)
    };
    if let Some(time) = output.times.iter().map(|time| time.get()).find(|&time| !add(time)) {
        return Err(file.error("output.times", format!("the time {time} is outside the run, from {start} to {end}")));
    }
    if let Some(z) = output.redshifts.iter().copied().map(Finite::get).find(|z| !add(1.0 / (1.0 + z))) {
        return Err(
            file.error("output.redshifts", format!("the redshift {z} is outside the run, from a = {start} to {end}"))
        );
    }
    if let Some(interval) = output.interval.map(Positive::get) {
        let count = (end - start) / interval;
        if count > MOST_SNAPSHOTS {
            return Err(file
                .error("output.interval", format!("this makes {count:.0} snapshots; the limit is {MOST_SNAPSHOTS}")));
        }
        (1..=count as usize).for_each(|n| _ = add(start + n as f64 * interval));
    }
    stops.sort_by(f64::total_cmp);
    stops.dedup();
    Ok(stops)
}
