//! The built-in run files.

use job::{Error, Result};

/// A run file that opens with what it shows and what it costs.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    /// Its name.
    pub name: &'static str,
    /// Its text.
    pub text: &'static str,
}

impl Example {
    /// What it shows.
    pub fn description(&self) -> &'static str {
        self.text.lines().next().unwrap_or("").trim_start_matches("# ")
    }
}

macro_rules! examples {
    ($($name:literal),*) => {
        [$(Example { name: $name, text: include_str!(concat!("../../../examples/", $name, ".toml")) }),*]
    };
}

/// All the examples.
pub const ALL: &[Example] = &examples!["plummer", "gauge-wave", "head-on", "pions-and-nucleons"];

/// The example with this name.
pub fn find(name: &str) -> Result<Example> {
    ALL.iter().copied().find(|example| example.name == name.trim_end_matches(".toml")).ok_or_else(|| {
        let names: Vec<&str> = ALL.iter().map(|example| example.name).collect();
        Error::input(format!("there is no example `{name}`")).fix(format!("use one of {}", names.join(", ")))
    })
}
