//! From AMSS-NCKU's `input.par` to a run file.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use job::{Error, Result, read_text};
use serde::Serialize;

use super::joined;

/// The most levels, holes or spheres that a file may claim.
const MOST: f64 = 1000.0;

/// A run file that was made from another code's.
#[derive(Clone, Debug, Serialize)]
pub struct Imported {
    /// Its text.
    pub run_file: String,
    /// The settings that it does not honour, each with the reason.
    pub not_honoured: Vec<String>,
}

struct Entry<'a> {
    key: &'a str,
    value: &'a str,
    line: (usize, &'a str),
    is_used: bool,
}

/// The `group::key = value` lines of a file, by their keys in lower case. A later line replaces an earlier one.
struct Parameters<'a> {
    path: &'a Path,
    entries: BTreeMap<String, Entry<'a>>,
}

fn normal(key: &str) -> String {
    key.split_whitespace().collect::<String>().to_lowercase()
}

impl<'a> Parameters<'a> {
    fn parse(path: &'a Path, text: &'a str) -> Result<Self> {
        let mut entries = BTreeMap::new();
        for (number, line) in (1..).zip(job::table::lines(text)) {
            let contents = line.split('#').next().unwrap_or("").trim();
            match contents.split_once('=') {
                Some((key, value)) => {
                    _ = entries.insert(
                        normal(key),
                        Entry { key: key.trim(), value: value.trim(), line: (number, line), is_used: false },
                    )
                }
                None if contents.contains("::") => {
                    return Err(Error::input("this setting has no value").at_line(path, number, line));
                }
                None => {}
            }
        }
        Ok(Self { path, entries })
    }

    fn error(&self, key: &str, message: impl std::fmt::Display) -> Error {
        match self.entries.get(&normal(key)) {
            Some(Entry { line: (number, line), .. }) => Error::input(message).at_line(self.path, *number, line),
            None => Error::input(message).at(self.path.display()),
        }
    }

    fn optional(&mut self, key: &str) -> Result<Option<f64>> {
        let Some(entry) = self.entries.get_mut(&normal(key)) else { return Ok(None) };
        entry.is_used = true;
        let number = job::table::number(entry.value).filter(|number| number.is_finite());
        number.map(Some).ok_or_else(|| self.error(key, format!("`{key}` is not a number")))
    }

    fn number(&mut self, key: &str) -> Result<f64> {
        self.optional(key)?
            .ok_or_else(|| self.error(key, format!("`{key}` is missing")).fix("name an input.par of AMSS-NCKU's ABE"))
    }

    fn count(&mut self, key: &str) -> Result<usize> {
        match self.number(key)? {
            count if (0.0..=MOST).contains(&count) && count.fract() == 0.0 => Ok(count as usize),
            _ => Err(self.error(key, format!("`{key}` must be a whole number from 0 to {MOST}"))),
        }
    }

    fn vector(&mut self, key: impl Fn(usize) -> String) -> Result<[f64; 3]> {
        Ok([self.number(&key(0))?, self.number(&key(1))?, self.number(&key(2))?])
    }

    /// Refuses a setting that would change the physics, unless it is 0.
    fn forbid(&mut self, key: &str, reason: &str) -> Result<()> {
        if self.optional(key)?.unwrap_or(0.0) == 0.0 {
            Ok(())
        } else {
            Err(self.error(key, format!("`{key}` cannot be honoured: {reason}")))
        }
    }

    /// A box's half-widths about the origin if it is `fixed`, and else about its own centre, with its points along x.
    fn half_widths(&mut self, level: usize, n: usize, fixed: bool) -> Result<([f64; 3], f64)> {
        let low = self.vector(|i| format!("cgh::bbox[{level}][{n}][{i}]"))?;
        let high = self.vector(|i| format!("cgh::bbox[{level}][{n}][{}]", i + 3))?;
        let points = self.vector(|i| format!("cgh::shape[{level}][{n}][{i}]"))?;
        let half_width =
            |i: usize| if fixed || low[i] == 0.0 { high[i].max(-low[i]) } else { 0.5 * (high[i] - low[i]) };
        Ok(([0, 1, 2].map(half_width), (high[0] - low[0]) / points[0]))
    }
}

/// Why a setting that nothing has used is not honoured.
fn reason(key: &str) -> &'static str {
    let reasons = [
        ("shell", "there are no spherical shells"),
        ("check", "checkpoints are timed by the clock on the wall"),
        ("part", "choose a device with --device"),
        ("outputdir", "choose a folder with --out"),
        ("ahf::", "horizons are sought at every coarsest step"),
        ("analysis", "waves are measured at every coarsest step, on the finest level there"),
        ("surfaceintegral", "the points on a sphere follow from l_max"),
        ("chitiny", "W has a fixed floor where it divides"),
        ("bigdissipation", "all levels have the small dissipation"),
        ("abe::steps", "the run ends at TotalTime"),
    ];
    reasons.into_iter().find(|(part, _)| key.contains(part)).map_or("it has no counterpart", |(_, reason)| reason)
}

fn holes(given: &mut Parameters, count: usize) -> Result<String> {
    let mut text = String::new();
    for n in 0..count {
        given.forbid(&format!("BSSN::Qchar[{n}]"), "holes have no charge")?;
        _ = writeln!(text, "\n[[hole]]\nbare_mass = {:?}", given.number(&format!("BSSN::Mass[{n}]"))?);
        for (name, key) in [("position", "Porg"), ("momentum", "Pmom"), ("spin", "Spin")] {
            _ = writeln!(
                text,
                "{name} = [{}]",
                joined(given.vector(|i| format!("BSSN::{key}{}[{n}]", ["x", "y", "z"][i]))?, ", ")
            );
        }
    }
    Ok(text)
}

/// `[grid]`, and the coarsest spacing.
fn grid(given: &mut Parameters, holes: usize) -> Result<(String, f64)> {
    let mirrors = match given.count("ABE::Symmetry")? {
        0 => "",
        1 => r#""z""#,
        2 => r#""x", "y", "z""#,
        _ => return Err(given.error("ABE::Symmetry", "the symmetry must be 0, 1 or 2")),
    };
    let (first_moving, (outermost, spacing)) =
        (given.count("cgh::moving levels start from")?, given.half_widths(0, 0, true)?);
    if !spacing.is_normal() || spacing < 0.0 {
        return Err(given.error("cgh::shape[0][0][0]", "the coarsest level has no points or no width"));
    }
    let points = outermost.map(|half_width| (2.0 * half_width / spacing).round().to_string()).join(", ");
    let mut text = format!("\n[grid]\npoints = [{points}]\nspacing = {spacing:?}\nmirrors = [{mirrors}]\n");
    for level in 0..given.count("cgh::levels")? {
        let (key, is_fixed) = (format!("cgh::grids[{level}]"), level < first_moving.max(1));
        let boxes = given.count(&key)?;
        if boxes != 1 && (is_fixed || boxes != holes) {
            return Err(
                given.error(&key, "a fixed level must have one box, and a moving level one, or one for each hole")
            );
        }
        let boxes = (0..boxes).map(|n| given.half_widths(level, n, is_fixed)).collect::<Result<Vec<_>>>()?;
        if boxes.iter().any(|(_, found)| (found * (level as f64).exp2() / spacing - 1.0).abs() > 1e-3) {
            return Err(given.error(&key, "this level does not have half the spacing of the one before"));
        }
        let widest = |n: usize| boxes[n % boxes.len()].0.into_iter().fold(0.0, f64::max);
        match level {
            0 => {}
            _ if is_fixed => _ = writeln!(text, "\n[[grid.level]]\nfixed = [{}]", joined(boxes[0].0, ", ")),
            _ => {
                _ = writeln!(
                    text,
                    "\n[[grid.level]]\nholes = [{}]",
                    joined((0..holes).map(|n| (widest(n) * 1e9).round() / 1e9), ", ")
                )
            }
        }
    }
    Ok((text, spacing))
}

/// Turns an `input.par` into a run file.
pub fn import_amss(path: &Path) -> Result<Imported> {
    let source = read_text(path)?;
    let mut given = Parameters::parse(path, &source)?;
    given.forbid("ABE::checkrun", "AMSS-NCKU's checkpoints cannot be read")?;
    given.forbid("ABE::StartTime", "a run starts at time 0")?;
    given.forbid("ABE::ID Type", "the initial data is that of two punctures")?;
    let count = given.count("BSSN::BH_num")?;
    let (holes, (grid, spacing)) = (holes(&mut given, count)?, grid(&mut given, count)?);
    let (end, courant) = (given.number("ABE::TotalTime")?, given.number("ABE::Courant")?);
    let step = courant * spacing / (given.count("BSSN::time refinement start from level")? as f64).exp2();
    let dissipation = given.number("ABE::small dissipation")?;
    if let Some(entry) = given.entries.get_mut("abe::bigdissipation") {
        entry.is_used = job::table::number(entry.value) == Some(dissipation);
    }
    let (farthest, apart) = (given.number("ABE::farest detector position")?, given.number("ABE::detector distance")?);
    let radii = joined((0..given.count("ABE::detector number")?).rev().map(|n| farthest - n as f64 * apart), ", ");
    let l_max = given.count("ABE::Max mode l")?;
    let mut pictures = String::new();
    for (name, key) in [("slices", "ABE::d2DumpTime"), ("volumes", "ABE::DumpTime")] {
        if let Some(interval) = given.optional(key)?.filter(|&interval| interval > 0.0 && interval <= end) {
            _ = writeln!(pictures, "{name} = {interval:?}");
        }
    }

    let mut unused: Vec<(&String, &Entry)> = given.entries.iter().filter(|(_, entry)| !entry.is_used).collect();
    unused.sort_by_key(|(_, entry)| entry.line.0);
    let not_honoured: Vec<String> =
        unused.iter().map(|(key, entry)| format!("{}: {}", entry.key.escape_debug(), reason(key))).collect();
    let remarks: String = not_honoured.iter().map(|remark| format!("#   {remark}\n")).collect();
    let run_file = format!(
        "# Imported from AMSS-NCKU, whose equations, order and gauge are chosen when it is compiled. These are its usual ones.\n\
         # Dissipation here falls with W towards a puncture, and there it does not.\n\
         # Not honoured:\n{remarks}problem = \"relativity\"\n{holes}\n\
         [evolution]\nformulation = \"bssn\"\norder = 4\ndissipation = {dissipation:?}\nslow_start = 0\neta = 2\neta_at_holes = 0\n\n\
         [time]\nend = {end:?}\ncourant = {courant:?}\nstep = {step:?}\n\n\
         [waves]\nradii = [{radii}]\nl_max = {l_max}\n\n[output]\n{pictures}{grid}"
    );
    Ok(Imported { run_file, not_honoured })
}
