//! The HTML of a report. Every text goes through the template, which escapes it.

use job::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::Value;

use crate::plot::{Curve, Figure, short};
use crate::run::Run;

/// A list that is longer than this is data, and is left to the files.
const LONGEST_LIST: usize = 4;

/// The most rows of a table.
const MOST_ROWS: usize = 40;

/// A summary's keys that say how good it is have one of these in them.
const ACCURACY: [&str; 6] = ["error", "constraints", "converged", "clipped_share", "tolerance", "mismatch"];

/// The keys that the page shows elsewhere.
const ELSEWHERE: [&str; 6] = ["problem", "version", "format", "device", "threads", "timings"];

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => short(number.as_f64().unwrap_or(f64::NAN), 6),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// The leaves of a value, by their dotted keys.
fn leaves(key: String, value: &Value) -> Vec<(String, String)> {
    let inner = |name: &dyn std::fmt::Display, value| leaves(format!("{key}.{name}"), value);
    match value {
        Value::Object(fields) => fields.iter().flat_map(|(name, value)| inner(name, value)).collect(),
        Value::Array(items) if items.len() > LONGEST_LIST => vec![],
        Value::Array(items) if items.iter().any(Value::is_object) => {
            items.iter().enumerate().flat_map(|(n, item)| inner(&n, item)).collect()
        }
        _ => vec![(key, text(value))],
    }
}

fn table(title: &str, mut rows: Vec<(String, String)>) -> Markup {
    let left_out = rows.len().saturating_sub(MOST_ROWS);
    // What is nested least matters most.
    if left_out > 0 {
        rows.sort_by_key(|(key, _)| key.matches('.').count());
    }
    html! {
        @if !rows.is_empty() {
            section {
                h2 { (title) }
                table {
                    @for (key, value) in rows.iter().take(MOST_ROWS) { tr { th { (key) } td { (value) } } }
                    @if left_out > 0 { tr { th { (left_out) " more" } td { "in summary.json" } } }
                }
            }
        }
    }
}

fn timings(summary: &Value) -> Markup {
    let seconds = |value: &Value| value.as_f64().unwrap_or(0.0);
    html! {
        @if let Some(timings) = summary["timings"].as_object() {
            section {
                h2 { "Where the time went" }
                table {
                    @for (name, value) in timings {
                        tr { th { (name) } td { meter value=(seconds(value)) max=(seconds(&summary["timings"]["total"])) {} (short(seconds(value), 3)) " s" } }
                    }
                }
            }
        }
    }
}

fn figure(figure: &Figure) -> Result<Markup> {
    let style = |Curve { colour: [r, g, b], is_dashed, .. }: &Curve| {
        format!("color: rgb({r} {g} {b}); border-top-style: {}", if *is_dashed { "dashed" } else { "solid" })
    };
    Ok(html! {
        figure {
            h3 { (figure.title) }
            (PreEscaped(figure.svg()?))
            figcaption {
                @for curve in figure.curves.iter().filter(|curve| !curve.name.is_empty()) {
                    span.key { i style=(style(curve)) {} (curve.name) }
                }
                div { (figure.caption) }
            }
        }
    })
}

pub(crate) fn page(run: &Run, solver: &str, figures: &[Figure]) -> Result<Markup> {
    let (folder, summary) = (std::path::absolute(&run.folder).unwrap_or(run.folder.clone()), &run.summary);
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let results = summary.as_object().into_iter().flatten().filter(|(key, _)| !ELSEWHERE.contains(&key.as_str()));
    let rows = results.flat_map(|(key, value)| leaves(key.clone(), value));
    let (accuracy, results) = rows.partition(|(key, _)| ACCURACY.iter().any(|word| key.contains(word)));
    Ok(html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (name) " · Triskele" }
                link rel="icon" href="data:,";
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header {
                    h1 { (name) }
                    p {
                        (solver) " · "
                        @if summary.is_null() { "this run has not finished" } @else {
                            "Triskele " (text(&summary["version"])) " · " (text(&summary["device"])) " · threads: " (text(&summary["threads"]))
                        }
                    }
                }
                h2 { "Pictures" }
                .figures { @for shown in figures.iter().filter(|figure| !figure.is_empty()) { (figure(shown)?) } }
                .tables { (table("Results", results)) div { (table("Accuracy", accuracy)) (timings(summary)) } }
                h2 { "Settings" }
                pre { (run.run_file) }
            }
        }
    })
}
