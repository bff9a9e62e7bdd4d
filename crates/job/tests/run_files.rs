//! Run files, overrides and saved states.

use serde::{Deserialize, Serialize};
use triskele_job::RunFile;
use triskele_job::number::{Count, Positive};
use triskele_job::state::{self, State};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    name: String,
    count: Count,
    hole: Vec<Hole>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Hole {
    mass: Positive,
}

impl State for Settings {
    const KIND: &'static str = "test";
    const FORMAT: u32 = 1;
}

impl State for Hole {
    const KIND: &'static str = "test";
    const FORMAT: u32 = 2;
}

const TEXT: &str = "name = 'é'\ncount = 1e3\n[[hole]]\nmass = 1\n[[hole]]\nmass = 0.1\n";

fn file(text: &str, overrides: &[&str]) -> RunFile {
    RunFile::new("run.toml".as_ref(), text.into(), &overrides.iter().map(ToString::to_string).collect::<Vec<_>>())
        .unwrap()
}

#[test]
fn overrides_reach_into_arrays_and_need_no_quotes() {
    let settings: Settings = file(TEXT, &["hole.1.mass=3", "name=two words", "count=5", "count=6"]).parse().unwrap();
    assert_eq!((settings.name.as_str(), settings.count), ("two words", Count(6)));
    assert_eq!(settings.hole.iter().map(|hole| hole.mass.get()).collect::<Vec<_>>(), [1.0, 3.0]);
}

#[test]
fn fortrans_numbers_are_numbers_outside_strings() {
    let text = TEXT.replace("'é'", "'1d0'").replace("1e3", "1.0D+03").replace("0.1", "1.d-1 # é");
    let settings: Settings = file(&text, &["hole.0.mass=2D0"]).parse().unwrap();
    assert_eq!((settings.name.as_str(), settings.count), ("1d0", Count(1000)));
    assert_eq!(settings.hole.iter().map(|hole| hole.mass.get()).collect::<Vec<_>>(), [2.0, 0.1]);
}

#[test]
fn errors_name_the_line_and_the_fix() {
    let cases: [(&str, &[&str], [&str; 2]); 6] = [
        (&TEXT.replace("mass = 0.1", "mas = 0.1"), &[], ["run.toml:6", "did you mean `mass`?"]),
        (&TEXT.replace("0.1", "-0.1").replace('\n', "\r\n"), &[], ["run.toml:6", "above 0, found -0.1"]),
        (&TEXT.replace("1e3", "nan"), &[], ["run.toml:2", "whole number"]),
        (&TEXT.replace("1e3", "'many'"), &[], ["run.toml:2", "expected a number"]),
        (&TEXT.replace("'é'", "'é"), &[], ["run.toml:1", "name = 'é"]),
        (TEXT, &["count=2", "hole.0.mass=0"], ["--set hole.0.mass = 0", "above 0"]),
    ];
    for (text, overrides, expected) in cases {
        let message = file(text, overrides).parse::<Settings>().unwrap_err().to_string();
        assert!(expected.iter().all(|part| message.contains(part)), "{message}");
    }
    assert!(file(TEXT, &[]).error("hole.1.spin", "no").to_string().contains("run.toml:5"));
}

#[test]
fn a_state_comes_back_whole_or_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (path, settings) = (folder.path().join("state"), file(TEXT, &[]).parse::<Settings>().unwrap());
    state::save(&path, &settings).unwrap();
    assert_eq!(state::load::<Settings>(&path).unwrap(), settings);
    assert!(state::load::<Hole>(&path).unwrap_err().to_string().contains("format 1"));
    let bytes = std::fs::read(&path).unwrap();
    for length in 0..bytes.len() {
        std::fs::write(&path, &bytes[..length]).unwrap();
        assert!(state::load::<Settings>(&path).is_err());
    }
}

#[test]
fn random_settings_come_back_from_a_run_file_from_overrides_and_from_a_state_that_no_changed_bit_gets_past() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("état");
    for seed in 0..200 {
        let mut random = triskele_job::random::Stream::new(seed, 0);
        let mut below = |end: usize| (random.uniform() * end as f64) as usize;
        let name: String = (0..below(9)).map(|_| ['a', ' ', '=', '#', '"', '\\', 'é', '∂', '.'][below(9)]).collect();
        let hole =
            (0..1 + below(4)).map(|_| Hole { mass: Positive::of((below(1 << 50) as f64 * 1e-12 - 500.0).exp()) });
        let settings = Settings { hole: hole.collect(), name: format!("x{name}"), count: Count(below(1 << 50)) };

        let text = toml::to_string(&settings).unwrap();
        std::fs::write(&path, format!("\u{feff}# ∂\n\n{text}").replace('\n', ["\n", "\r\n"][below(2)])).unwrap();
        assert_eq!(RunFile::read(&path, &[]).unwrap().parse::<Settings>().unwrap(), settings);
        let mut overrides = vec![format!("name={}", settings.name), format!("count={}", settings.count.0)];
        overrides
            .extend(settings.hole.iter().enumerate().map(|(n, hole)| format!("hole.{n}.mass={:e}", hole.mass.get())));
        let others = format!("name = ''\ncount = 0\n{}", "[[hole]]\nmass = 1\n".repeat(settings.hole.len()));
        assert_eq!(RunFile::new(&path, others, &overrides).unwrap().parse::<Settings>().unwrap(), settings);

        state::save(&path, &settings).unwrap();
        assert_eq!(state::load::<Settings>(&path).unwrap(), settings);
        let mut bytes = std::fs::read(&path).unwrap();
        let place = below(bytes.len());
        bytes[place] ^= 1 << below(8);
        std::fs::write(&path, bytes).unwrap();
        assert!(state::load::<Settings>(&path).is_err(), "seed {seed}");
    }
}
