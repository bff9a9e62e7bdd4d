//! The meetings at which ranks report on their surfaces.
//!
//! Ranks that share each surface meet at every pause. Ranks that have whole surfaces to themselves meet every few
//! seconds. At a meeting the root lists the finished surfaces in their order, and a checkpoint may be written.

use std::cell::Cell;
use std::time::{Duration, Instant};

use job::{Result, Table};

use super::conversion::Outcome;
use super::course::{Course, Saved};
use super::particles::Particles;
use super::report::Rows;
use crate::journal::{Journal, Secure};

/// The time between the meetings of ranks that work on their own. A signal may wait this long.
const APART: Duration = Duration::from_secs(2);

pub(super) struct Ledger<'a, 'b> {
    particles: &'a Particles,
    course: &'a mut Course<'b>,
    listing: Table,
    rows: Option<Rows<'a>>,
    /// The surfaces that no rank has reported.
    left: usize,
    /// Those that this rank has finished since the last meeting, and whether the checkpoint has one of them as begun.
    news: Vec<(usize, std::result::Result<Outcome, String>)>,
    is_stale: bool,
    /// Whether the checkpoint has this rank's present surface as begun.
    is_saved: Cell<bool>,
    met: Instant,
}

impl<'a, 'b> Ledger<'a, 'b> {
    /// Gives each surface that is not finished to `convert`, on the ranks whose turn it is.
    pub fn keep(
        particles: &'a Particles,
        course: &'a mut Course<'b>,
        convert: impl Fn(usize, &mut Journal) -> Result<Outcome>,
    ) -> Result<()> {
        let (surfaces, cluster, folder) = (&particles.surfaces, course.cluster, course.folder);
        let waiting: Vec<usize> =
            (0..surfaces.files.len()).filter(|n| !course.saved.finished.contains_key(n)).collect();
        let own: Vec<usize> = surfaces.turns(cluster, waiting.len()).map(|k| waiting[k]).collect();
        let mut begun = std::mem::take(&mut course.saved.begun);
        begun.retain(|n, _| own.contains(n));
        let speaks = surfaces.team.is_root();
        course.saved.begun = if speaks { begun.clone() } else { Default::default() };
        course.saved.finished.retain(|_, _| cluster.is_root());

        let columns =
            "surface file cells negative_cells cold_cells overcorrected_cells volume temperature enthalpy_ratio fault";
        let listing = folder.table("surfaces.csv", &columns.split(' ').collect::<Vec<_>>())?;
        let rows = particles
            .observables
            .as_ref()
            .map(|observables| Rows::new(folder, observables, particles.names()))
            .transpose()?;
        let (left, met) = (waiting.len(), Instant::now());
        let mut ledger =
            Self { particles, course, listing, rows, left, news: vec![], is_stale: false, is_saved: false.into(), met };
        for n in own {
            ledger.is_saved.set(ledger.course.saved.begun.remove(&n).is_some());
            let mut pause = |done: f64, secure: Secure| ledger.pause(done, speaks.then_some((n, secure)));
            let fate = match convert(n, &mut Journal::new(begun.remove(&n).unwrap_or_default(), &mut pause)) {
                Err(error) if surfaces.are_many && error.kind == job::Kind::Input => Err(error.to_string()),
                outcome => Ok(outcome?),
            };
            ledger.news.extend(speaks.then_some((n, fate)));
            ledger.is_stale |= ledger.is_saved.get();
            ledger.pause(0.0, None)?;
        }
        while ledger.left > 0 {
            ledger.meet(None)?;
        }
        Ok(())
    }

    fn pause(&mut self, done: f64, present: Option<(usize, Secure)>) -> Result<()> {
        let (Course { observer, cluster, .. }, surfaces) = (&self.course, &self.particles.surfaces);
        let (all, teams) = (surfaces.files.len(), cluster.size() / surfaces.team.size());
        let done = (all - self.left + self.news.len()) as f64 + done * teams.min(self.left) as f64;
        observer.progress(
            (done / all as f64).min(1.0),
            &format!("surface {}", present.map_or(all - self.left, |(n, _)| n + 1)),
        );
        if teams == 1 || self.met.elapsed() >= APART.min(observer.pace().interval) {
            self.meet(present)
        } else {
            Ok(())
        }
    }

    fn meet(&mut self, present: Option<(usize, Secure)>) -> Result<()> {
        let cluster = self.course.cluster;
        let reports = cluster.gather((std::mem::take(&mut self.news), std::mem::take(&mut self.is_stale)));
        let is_stale = reports.iter().any(|report| report.1);
        for (n, fate) in reports.into_iter().flat_map(|report| report.0) {
            self.left -= 1;
            self.course.saved.finished.extend(cluster.is_root().then_some((n, fate)));
        }
        self.list()?;
        let complete = |part: &mut Saved| {
            self.is_saved.set(present.is_some());
            present.map_or(Ok(()), |(n, secure)| secure().map(|record| _ = part.begun.insert(n, record)))
        };
        // A finished file of events has lost the name that the checkpoint knows it by, and would be drawn again.
        if is_stale {
            self.course.save(complete)?;
        }
        self.course.offer(complete).map(|()| self.met = Instant::now())
    }

    /// Adds the next surfaces to the tables, as far as they are finished.
    fn list(&mut self) -> Result<()> {
        let Course { observer, saved: Saved { finished, listed, .. }, .. } = self.course;
        while let Some((&n, fate)) = finished.get_key_value(listed) {
            let path = &self.particles.surfaces.files[n].0;
            let name = job::inert_text(&path.to_string_lossy());
            match fate {
                Ok(outcome @ Outcome { facts, .. }) => {
                    let counts = [facts.cells, facts.negative_cells, facts.cold_cells, facts.overcorrected_cells];
                    self.listing.row((n, name, counts, facts.volume, facts.temperature, facts.enthalpy_ratio, ""))?;
                    self.rows.iter_mut().try_for_each(|rows| rows.add(n, outcome))?;
                }
                Err(fault) => {
                    observer.note(&format!("left out {}: {fault}", path.display()));
                    self.listing.row((n, name, [""; 7], job::inert_text(fault)))?;
                }
            }
            self.listing.flush()?;
            *listed += 1;
        }
        Ok(())
    }
}
