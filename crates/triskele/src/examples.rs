//! The built-in run files.

use job::{Error, Example, Result};

/// All the examples.
pub fn all() -> Vec<Example> {
    [nbody::EXAMPLES, relativity::EXAMPLES, deltaf::EXAMPLES].concat()
}

/// The example with this name.
pub fn find(name: &str) -> Result<Example> {
    all().into_iter().find(|example| example.name == name.trim_end_matches(".toml")).ok_or_else(|| {
        let names: Vec<&str> = all().iter().map(|example| example.name).collect();
        Error::input(format!("there is no example `{name}`")).fix(format!("use one of {}", names.join(", ")))
    })
}
