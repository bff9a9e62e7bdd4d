//! The run files that are built into the program.

/// A run file that opens with what it shows and what it costs.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    /// Its name.
    pub name: &'static str,
    /// Its text.
    pub text: &'static str,
    /// The `--set` options, separated by spaces, that cut it down to a second or so.
    pub reduced: &'static str,
}

impl Example {
    /// What it shows.
    pub fn description(&self) -> &'static str {
        self.text.lines().next().unwrap_or("").trim_start_matches("# ")
    }
}

/// Builds files of `examples/` into a solver's host crate, as `"name" => "the settings that reduce it"`.
#[macro_export]
macro_rules! examples {
    ($($name:literal => $reduced:literal),* $(,)?) => {
        &[$($crate::Example {
            name: $name,
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../../examples/", $name, ".toml")),
            reduced: $reduced,
        }),*]
    };
}
