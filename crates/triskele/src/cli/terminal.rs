//! Results go to standard output. Notes and progress go to standard error.

use std::cell::{Cell, OnceCell};
use std::io::Write;
use std::time::Duration;

use indicatif::{FormattedDuration, ProgressBar, ProgressFinish, ProgressStyle};
use job::{Observer, Outcome, Pace, Signal};
use serde_json::Value;

use super::signals::Signals;

/// The steps of the progress bar.
const STEPS: f64 = 1e6;

/// Where there is no terminal, as in a batch job, progress is a line this often.
const LOG_INTERVAL: Duration = Duration::from_secs(30);

pub struct Terminal {
    pub pace: Pace,
    /// Signals are caught only once a solver can stop at them. Before that, there is nothing to lose.
    signals: OnceCell<Signals>,
    json: bool,
    /// Of several ranks, only the root speaks.
    speaks: bool,
    bar: OnceCell<ProgressBar>,
    last_logged: Cell<Duration>,
}

impl Terminal {
    pub fn new(json: bool, speaks: bool) -> Self {
        Self {
            pace: Pace::default(),
            signals: OnceCell::new(),
            json,
            speaks,
            bar: OnceCell::new(),
            last_logged: Cell::new(Duration::ZERO),
        }
    }

    fn print(&self, text: &str) {
        if !self.speaks {
            return;
        }
        self.bar.get().inspect(|bar| bar.finish_and_clear());
        // A reader that has gone away, such as `head`, is no failure.
        let _ = writeln!(std::io::stdout(), "{text}");
    }

    /// A line for people, unless JSON is asked for.
    pub fn line(&self, text: &str) {
        if !self.json {
            self.print(text);
        }
    }

    /// The result for programs, if JSON is asked for.
    pub fn json(&self, value: &Value) {
        if self.json {
            self.print(&format!("{value:#}"));
        }
    }

    /// A summary, in either form.
    pub fn summary(&self, summary: &Value) {
        self.json(summary);
        self.lines("", summary);
    }

    /// A finished run's summary, and where its results are.
    pub fn outcome(&self, outcome: &Outcome) {
        self.summary(&outcome.summary);
        self.note(&format!("the results are in {}", outcome.folder.display()));
    }

    fn lines(&self, key: &str, value: &Value) {
        match value {
            Value::Object(fields) => {
                fields.iter().for_each(|(name, value)| self.lines(&format!("{key}.{name}"), value))
            }
            Value::Array(items) if items.len() <= 5 && items.first().is_some_and(Value::is_object) => {
                items.iter().enumerate().for_each(|(n, value)| self.lines(&format!("{key}.{n}"), value))
            }
            _ => self.line(&format!("{:<33} {}", key.trim_start_matches('.'), readable(value))),
        }
    }
}

/// A value with its numbers cut to ten digits, and a long list to its ends.
fn readable(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) if items.len() > 5 => {
            format!("{}, …, {}", readable(&items[0]), readable(&items[items.len() - 1]))
        }
        Value::Array(items) => items.iter().map(readable).collect::<Vec<_>>().join(", "),
        Value::Number(number) if number.is_f64() => {
            let rounded = number.as_f64().and_then(|x| format!("{x:.9e}").parse::<f64>().ok());
            format!("{:?}", rounded.unwrap_or(f64::NAN))
        }
        other => other.to_string(),
    }
}

impl Observer for Terminal {
    fn note(&self, text: &str) {
        let print = || _ = self.speaks.then(|| writeln!(std::io::stderr(), "{text}"));
        self.bar.get().map_or_else(print, |bar| bar.suspend(print));
    }

    fn pace(&self) -> Pace {
        self.pace
    }

    fn signal(&self) -> Option<Signal> {
        self.signals.get_or_init(Signals::catch).take()
    }

    fn progress(&self, done: f64, status: &str) {
        if !self.speaks {
            return;
        }
        let bar = self.bar.get_or_init(|| {
            let style = ProgressStyle::with_template("{bar:24} {percent:>3}%  {eta} left  {wide_msg}")
                .expect("the template is valid");
            ProgressBar::new(STEPS as u64).with_style(style).with_finish(ProgressFinish::AndClear)
        });
        bar.set_message(status.to_owned());
        bar.set_position((done * STEPS) as u64);
        let elapsed = bar.elapsed();
        if bar.is_hidden() && done > 0.0 && elapsed > self.last_logged.get() + LOG_INTERVAL {
            self.last_logged.set(elapsed);
            let left = Duration::try_from_secs_f64(elapsed.as_secs_f64() * (1.0 / done - 1.0)).unwrap_or_default();
            self.note(&format!("{:3.0}%  {} left  {status}", 100.0 * done, FormattedDuration(left)));
        }
    }
}
