//! The HTML of a report. Every text goes through the template, which escapes it.

use job::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::Value;

use crate::plot::{ColourKey, Curve, Figure, short};
use crate::run::Run;

/// A list that is longer than this is data, and is left to the files.
const LONGEST_LIST: usize = 4;

/// The most rows of a table.
const MOST_ROWS: usize = 40;

/// A summary's keys that say how good it is have one of these in them.
const ACCURACY: [&str; 8] =
    ["error", "constraints", "converged", "clipped_share", "sample.clipped", "overcorrected", "tolerance", "mismatch"];

/// The keys that the page shows elsewhere, and those that list files.
const ELSEWHERE: [&str; 12] = [
    "problem",
    "version",
    "format",
    "device",
    "threads",
    "timings",
    "ranks",
    "snapshots",
    "power_spectra",
    "catalogues",
    "profiles",
    "images",
];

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
        Value::Array(items) if !(1..=LONGEST_LIST).contains(&items.len()) => vec![],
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
                    @for (key, value) in rows.iter().take(MOST_ROWS) {
                        tr {
                            // Lines break after dots, and never inside a number.
                            th { @for part in key.split_inclusive('.') { (part) wbr; } }
                            td { @for word in value.split(' ') { span { (word) } " " } }
                        }
                    }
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

/// How evenly several ranks have shared the work.
fn ranks(summary: &Value) -> Markup {
    let ranks = summary["ranks"].as_array().map_or(&[][..], |ranks| ranks);
    let range = |key: &str, factor: f64, unit: &str| {
        let all = || ranks.iter().filter_map(|rank| rank[key].as_f64());
        let [least, most] = [f64::min, f64::max].map(|pick| all().reduce(pick).map(|x| short(x * factor, 3)));
        Some((key.to_owned(), format!("{} to {} {unit}", least?, most?)))
    };
    let rows = [range("idle_share", 100.0, "%"), range("peak_memory", 1e-9, "GB"), range("bytes_sent", 1e-9, "GB")];
    table(&format!("The {} ranks", ranks.len()), rows.into_iter().flatten().filter(|_| ranks.len() > 1).collect())
}

fn colour_bar(ColourKey { colours, label, ends: [low, high] }: &ColourKey) -> Markup {
    let stops: Vec<String> = (0..=8).map(|n| format!("#{:x}", colours.eval_rational(n, 9))).collect();
    html! {
        .bar { (short(*low, 2)) i style={ "background: linear-gradient(90deg, " (stops.join(", ")) ")" } {} (short(*high, 2)) }
        .scale { (label) }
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
                @if let Some(image) = &figure.image { (colour_bar(&image.key)) }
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
                .tables { (table("Results", results)) div { (table("Accuracy", accuracy)) (timings(summary)) (ranks(summary)) } }
                h2 { "Settings" }
                pre { (run.run_file) }
            }
        }
    })
}
